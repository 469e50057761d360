package browser

import (
	"context"
	"maps"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// Storage is what one origin keeps in the browser, apart from cookies: for each kind, texts by name.
type Storage map[string]map[string]string

// The kinds of storage that are told apart here. script/stores.js has all.
const (
	LocalStorage   = "local"
	SessionStorage = "session" // each tab has its own
)

func sharedKinds() []string { return []string{LocalStorage, "indexedDB", "cache", "files"} }

// storesFunction is script/stores.js as a function of the name of an export and its argument.
func storesFunction() string {
	source, _ := sources.ReadFile("script/stores.js") // it is embedded
	built := api.Transform(string(source), api.TransformOptions{Format: api.FormatIIFE, GlobalName: "stores"})
	return "(name, argument) => {" + string(built.Code) + "; return stores[name](argument)}"
}

// storesReply is the reply to a call of storesFunction.
type storesReply struct {
	Result           struct{ Value storageReading }
	ExceptionDetails *struct{ Exception struct{ Description string } }
}

type storageReading struct {
	Origin  string
	Storage Storage
}

func (r storesReply) err() error {
	if r.ExceptionDetails == nil {
		return nil
	}
	return op.Failed("storage_failed", "the site's storage could not be used: %s",
		op.Quote(op.Clip(r.ExceptionDetails.Exception.Description, 200)))
}

func (w *world) callStores(name string, argument any) *cdp.Reply {
	return w.run(w.frame.tab.context.browser.storesFunction(), cdp.Params{"returnByValue": true, "awaitPromise": true},
		cdp.Params{"value": name}, cdp.Params{"value": argument})
}

// Storage reads an origin's storage, without asking its server. Its session storage is as it was last kept.
func (c *Context) Storage(ctx context.Context, origin string) (Storage, error) {
	tab, err := c.openScratchTab(ctx)
	if err != nil {
		return nil, err
	}
	defer tab.Discard()
	storage, err := tab.onBlankPage(ctx, origin, "read", sharedKinds())
	if items := c.KeptSessionStorage()[origin]; err == nil && len(items) > 0 {
		storage[SessionStorage] = items
	}
	return storage, err
}

// SetStorage adds to an origin's storage, without asking its server. Session storage goes to the tabs to come.
func (c *Context) SetStorage(ctx context.Context, origin string, storage Storage) error {
	for _, table := range storage {
		for name, value := range table {
			c.recordCredential(Credential{Stored, name, value})
		}
	}
	shared := maps.Clone(storage)
	delete(shared, SessionStorage)
	if added := storage[SessionStorage]; len(added) > 0 {
		items := map[string]string{}
		maps.Copy(items, c.KeptSessionStorage()[origin])
		maps.Copy(items, added)
		c.KeepSessionStorage(origin, items)
	}
	if len(shared) == 0 {
		return nil
	}
	tab, err := c.openScratchTab(ctx)
	if err != nil {
		return err
	}
	defer tab.Discard()
	_, err = tab.onBlankPage(ctx, origin, "write", shared)
	return err
}

// KeepSessionStorage has each tab that is opened from now on start with these items for an origin.
func (c *Context) KeepSessionStorage(origin string, items map[string]string) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	delete(c.sessionStorage, origin)
	if len(items) > 0 {
		c.sessionStorage[origin] = maps.Clone(items)
	}
}

// KeptSessionStorage is what new tabs start with, by origin. The items must not be changed.
func (c *Context) KeptSessionStorage() map[string]map[string]string {
	return locked(c.browser, func() map[string]map[string]string { return maps.Clone(c.sessionStorage) })
}

// Storage reads some kinds of the storage of the tab's page, and names its origin.
// That is "" if the page cannot be asked just now.
func (t *Tab) Storage(ctx context.Context, kinds ...string) (origin string, storage Storage) {
	w := t.readyWorld()
	var reply storesReply
	if w == nil || w.callStores("read", kinds).Wait(ctx, &reply) != nil {
		return "", nil
	}
	return reply.Result.Value.Origin, reply.Result.Value.Storage
}

// AddSessionStorage adds to the session storage of the tab's page, if that is of origin and can be asked just now.
func (t *Tab) AddSessionStorage(ctx context.Context, origin string, items map[string]string) error {
	w := t.readyWorld()
	if w == nil || originOf(t.URL()) != origin { // a world does not outlive its document
		return nil
	}
	return t.await(ctx, w.callStores("write", Storage{SessionStorage: items}), hangTimeout, nil)
}

func (t *Tab) readyWorld() *world {
	return locked(t.context.browser, func() *world {
		if t.obstacle() != nil || t.awaited() != nil || t.main.phase == fetching {
			return nil
		}
		return t.main.world
	})
}

// fillSessionStorage gives a new tab the session storage that is kept, and leaves no sign of how.
func (t *Tab) fillSessionStorage(ctx context.Context) error {
	kept := t.context.KeptSessionStorage()
	if len(kept) == 0 {
		return nil
	}
	for origin, items := range kept {
		if _, err := t.onBlankPage(ctx, origin, "write", Storage{SessionStorage: items}); err != nil {
			return err
		}
	}
	if err := t.loadBlank(ctx, "about:blank"); err != nil {
		return err
	}
	t.link.send("Network.setBypassServiceWorker", cdp.Params{"bypass": false})
	return t.forgetHistory(ctx)
}

// forgetHistory makes a tab that has been on an empty page ready for real ones.
func (t *Tab) forgetHistory(ctx context.Context) error {
	c := t.context
	c.browser.update(func() {
		t.blank, t.document = false, nil
		c.network.recent = slices.DeleteFunc(c.network.recent, func(x *Exchange) bool { return x.tab == t })
	})
	return t.do(ctx, "Page.resetNavigationHistory", nil, nil)
}

// openScratchTab opens a tab for loadEmptyPageOf. It has no id and no session storage.
func (c *Context) openScratchTab(ctx context.Context) (*Tab, error) {
	return c.openBareTab(ctx, nil)
}

// loadEmptyPageOf loads an empty document of origin, which we serve ourselves.
func (t *Tab) loadEmptyPageOf(ctx context.Context, origin string) error {
	t.context.browser.update(func() { t.blank = true })
	t.link.send("Network.setBypassServiceWorker", cdp.Params{"bypass": true})
	return t.loadBlank(ctx, origin+blankPath)
}

// onBlankPage calls an export of script/stores.js in an empty document of origin.
func (t *Tab) onBlankPage(ctx context.Context, origin, name string, argument any) (Storage, error) {
	if err := t.loadEmptyPageOf(ctx, origin); err != nil {
		return nil, err
	}
	w, err := t.worldOf(ctx, t.main)
	if err != nil {
		return nil, err
	}
	var reply storesReply
	if err := t.await(ctx, w.callStores(name, argument), hangTimeout, &reply); err != nil {
		return nil, gone(err)
	}
	return reply.Result.Value.Storage, reply.err()
}

// blankPath is an address that no cache has.
const blankPath = "/.well-known/belay-blank"

func (t *Tab) loadBlank(ctx context.Context, url string) error {
	if err := t.Navigate(ctx, url); err != nil {
		return err
	}
	return t.until(ctx, func() bool { return t.main.phase == idle && t.main.url == url || t.obstacle() != nil })
}

func serveBlank(conn *cdp.Conn, session, request string) {
	conn.Send(session, "Fetch.fulfillRequest", cdp.Params{
		"requestId": request, "responseCode": 200, "body": []byte(`<link rel=icon href="data:,">`),
		"responseHeaders": []cdp.Params{{"name": "Content-Type", "value": "text/html"}},
	})
}
