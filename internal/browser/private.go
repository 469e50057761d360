package browser

import (
	"context"
	"time"

	"belay/internal/browser/cdp"
)

// spareTabLife is how long a private tab is kept for another check. Its process takes memory meanwhile.
const spareTabLife = 30 * time.Second

// spareTab is a private tab between two checks. Starting a process, and compiling a site's scripts in it,
// costs more than loading most pages.
type spareTab struct {
	tab     *Tab
	origin  string
	emptied chan error // the end of its move to an empty page
}

// visitedOrigins says whether all of a tab's documents have had one origin.
type visitedOrigins struct {
	first   string
	several bool
}

func (v *visitedOrigins) add(url string) {
	origin := originOf(url)
	if v.first == "" {
		v.first = origin
	}
	v.several = v.several || origin != "" && origin != v.first
}

// NewPrivateTab opens a tab for belay's own checks. It has no id, is in no list,
// and asks the server itself, never a cache or a service worker.
func (c *Context) NewPrivateTab(ctx context.Context) (*Tab, error) {
	if spare := c.swapSpareTab(nil); spare != nil {
		if spare.reset(ctx) {
			return spare.tab, nil
		}
		spare.tab.Discard()
	}
	tab, err := c.openTab(ctx, nil)
	if err != nil {
		return nil, err
	}
	tab.link.send("Network.setCacheDisabled", cdp.Params{"cacheDisabled": true})
	return tab, explain(tab.link.send("Network.setBypassServiceWorker", cdp.Params{"bypass": true}).Wait(ctx, nil))
}

// Recycle is Discard for a private tab when another check is likely. It unloads the page and keeps the process.
func (t *Tab) Recycle() {
	c := t.context
	visited := locked(c.browser, func() visitedOrigins { return t.visited })
	// Only one origin's session storage can be cleared from one empty page.
	canClear := visited.first != "" && !visited.several && t.Obstacle() == nil && !t.Fetching()
	inPersonsWay := c.browser.window || c.browser.Attached
	if !canClear || inPersonsWay {
		t.Discard()
		return
	}
	spare := &spareTab{tab: t, origin: visited.first, emptied: make(chan error, 1)}
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), navigationStartTimeout)
		defer cancel()
		err := t.loadEmptyPageOf(ctx, spare.origin)
		if err != nil { // or its page would go on running
			t.Discard()
		}
		spare.emptied <- err
	}()
	if older := c.swapSpareTab(spare); older != nil {
		older.tab.Discard()
	}
	time.AfterFunc(spareTabLife, func() {
		c.browser.update(func() {
			if c.spareTab == spare {
				c.spareTab = nil
				t.Discard()
			}
		})
	})
}

func (c *Context) swapSpareTab(spare *spareTab) (older *spareTab) {
	c.browser.update(func() { older, c.spareTab = c.spareTab, spare })
	return older
}

// reset leaves nothing in the tab that a new one would not have, and reports whether it could.
func (s *spareTab) reset(ctx context.Context) bool {
	select {
	case err := <-s.emptied:
		if err != nil {
			return false
		}
	case <-ctx.Done():
		return false
	}
	t := s.tab
	kept := t.context.KeptSessionStorage()
	items := kept[s.origin]
	delete(kept, s.origin)
	w := t.readyWorld()
	stayed := locked(t.context.browser, func() bool { return !t.visited.several && t.main.url == s.origin+blankPath })
	if len(kept) > 0 || w == nil || !stayed {
		return false
	}
	var reply storesReply
	if t.await(ctx, w.callStores("resetTab", items), hangTimeout, &reply) != nil || reply.err() != nil {
		return false
	}
	return t.forgetHistory(ctx) == nil
}
