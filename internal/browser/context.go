package browser

import (
	"context"
	"errors"
	"slices"

	"belay/internal/browser/cdp"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/redact"
)

// maxTabs bounds what a page can open. Further popups are closed as they appear.
const maxTabs = 50

// ContextOptions say how a context reaches the network.
type ContextOptions struct {
	Proxy                    string // the only way out
	ProxyUser, ProxyPassword string
	// Intercept is given every request, each on a goroutine of its own.
	Intercept func(*Request)
	// Challenged is given each server's demand for a password, likewise. If it is nil, none is answered.
	Challenged func(*Challenge)
	Emulation  Emulation
	Downloads  DownloadOptions
	// ForPerson leaves the system's clipboard to whoever is at the window.
	ForPerson bool
	// These may be nil. They are called under the browser's lock, so they must not call back.
	Met          func(Credential)
	SecretsIn    func(text string) []redact.Piece
	SecretsKnown func() int // grows when SecretsIn may find more
}

// Context is an isolated set of tabs, with its own cookies, storage and cache.
type Context struct {
	browser *Browser
	id      string
	options ContextOptions

	changed   wake.Signal
	ended     error
	tabs      []*Tab
	spareTab  *spareTab
	lastTab   int
	opening   int // tabs that we have asked for, and not yet been told of
	lastWorld int64
	refs      map[int]handle
	lastRef   int
	network   networkLog
	logs      []LogEntry
	downloads downloads
	prompts   []string // worded, and not yet told
	clip      Clip
	permitted map[string][]string // by origin
	isolated  []string            // origins whose requests wait while a password is tried
	// sessionStorage is what each new tab starts with, by origin.
	sessionStorage map[string]map[string]string
}

// NewContext makes a context with no tabs.
func (b *Browser) NewContext(ctx context.Context, options ContextOptions) (*Context, error) {
	var created struct{ BrowserContextID string }
	// Disposal on detach keeps held requests from being released if the daemon dies.
	err := b.conn.Call(ctx, "", "Target.createBrowserContext",
		cdp.Params{"proxyServer": options.Proxy, "proxyBypassList": "<-loopback>", "disposeOnDetach": true}, &created)
	if err != nil {
		return nil, explain(err)
	}
	c := &Context{browser: b, id: created.BrowserContextID, options: options, refs: map[int]handle{}}
	c.permitted, c.sessionStorage = map[string][]string{}, map[string]map[string]string{}
	b.mu.Lock()
	b.contexts[c.id] = c
	b.mu.Unlock()
	c.directDownloads()
	// Granting none refuses them all.
	b.conn.Send("", "Browser.grantPermissions", cdp.Params{"permissions": []string{}, "browserContextId": c.id})
	return c, nil
}

// Close discards the context and everything in it.
func (c *Context) Close(ctx context.Context) error {
	b := c.browser
	b.mu.Lock()
	c.end(op.Failed("closed", "the session was closed").WithHint("Open the page again"))
	b.mu.Unlock()
	err := b.conn.Call(ctx, "", "Target.disposeBrowserContext", cdp.Params{"browserContextId": c.id}, nil)
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.contexts, c.id)
	for id, owner := range b.owners {
		if owner.context == c {
			delete(b.owners, id)
		}
	}
	if errors.Is(err, cdp.ErrClosed) {
		return nil
	}
	return err
}

func (c *Context) end(why error) {
	if c.ended == nil {
		c.ended = why
	}
	c.network.abandon(nil)
	c.changed.Notify()
}

// Err says why the context can no longer be used, or is nil.
func (c *Context) Err() error { return locked(c.browser, func() error { return c.ended }) }

// Changed is closed at the next change to the context's tabs, frames, dialogs or requests.
func (c *Context) Changed() <-chan struct{} { return c.changed.Next() }

// Tabs lists the open tabs in the order of their ids, without belay's own.
func (c *Context) Tabs() []*Tab {
	return locked(c.browser, func() []*Tab {
		return slices.DeleteFunc(slices.Clone(c.tabs), func(t *Tab) bool { return t.ID == 0 })
	})
}

// NewTab opens a blank tab.
func (c *Context) NewTab(ctx context.Context) (*Tab, error) {
	return c.openTab(ctx, func() int { c.lastTab++; return c.lastTab })
}

// openTab numbers the tab with id, which is nil for one of belay's own.
func (c *Context) openTab(ctx context.Context, id func() int) (*Tab, error) {
	tab, err := c.openBareTab(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := tab.fillSessionStorage(ctx); err != nil {
		tab.Discard()
		return nil, err
	}
	return tab, nil
}

func (c *Context) openBareTab(ctx context.Context, id func() int) (*Tab, error) {
	b := c.browser
	isFirst := locked(b, func() bool { c.opening++; return c.opening+len(c.tabs) == 1 })
	// A tab that another covers loses priority, and takes seconds to picture.
	params := b.windowFor(isFirst || id == nil)
	params["url"], params["browserContextId"] = "about:blank", c.id
	defer locked(b, func() int { c.opening--; return c.opening })
	var created struct{ TargetID string }
	if err := b.conn.Call(ctx, "", "Target.createTarget", params, &created); err != nil {
		return nil, explain(err)
	}
	var tab *Tab
	err := b.until(ctx, &c.changed, func() bool {
		if owner := b.owners[created.TargetID]; owner != nil {
			tab = owner.tab
			tab.ID = 0
			if id != nil {
				tab.ID = id()
			}
		}
		return tab != nil || c.ended != nil
	})
	if err != nil || tab == nil {
		return nil, errors.Join(err, c.Err())
	}
	return tab, explain(tab.ready.Wait(ctx, nil))
}

// windowFor says what window a new tab is to have. The viewport of one that nobody sees is emulated, whatever its size.
func (b *Browser) windowFor(ownWindow bool) cdp.Params {
	switch {
	case b.window:
		return cdp.Params{"newWindow": true, "width": defaultWidth, "height": defaultHeight + 140}
	case b.shell: // each pixel of a window takes memory, and time in each frame
		return cdp.Params{"width": defaultWidth, "height": 16}
	case ownWindow && !b.Attached: // or Chrome draws a toolbar
		return cdp.Params{"newWindow": true, "windowState": "fullscreen"}
	default:
		return cdp.Params{}
	}
}

// explain words an error of the transport for the user.
func explain(err error) error {
	switch {
	case errors.Is(err, cdp.ErrClosed):
		return errBrowserGone()
	case errors.Is(err, cdp.ErrDetached):
		return errPageChanged()
	}
	return err
}
