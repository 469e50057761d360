package browser

import (
	"context"
	"slices"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

const (
	// settleTimeout caps one wait for the work that an action started. Progress earns another.
	settleTimeout = 3 * time.Second
	// maxSettleTime caps them all, for a caller with no deadline.
	maxSettleTime = 20 * time.Second
	// lookTime is what settling leaves of a deadline, for looking at the page afterwards.
	lookTime = 3 * time.Second
	// maxFrameLoadTime is how long a frame may load before nothing more is expected of it.
	maxFrameLoadTime = 10 * time.Second
	// changePoll bounds a wait for a change that no observer reports, such as one in another frame.
	changePoll = 100 * time.Millisecond
)

// Watch follows what an action sets off in a tab.
type Watch struct {
	tab       *Tab
	worlds    []*world // where the action is, and the frames around that
	lastWorld int64
	lastLoad  int
	popups    int
	choosers  int
	lastTab   int
	// Since is the id of the last request from before the action.
	Since int
	// Unfinished says what settling gave up on: "working", "busy" or "".
	Unfinished string
	// Objection, once the watch has ended, is why Chrome would not submit a form, or "".
	Objection string
}

// Watch begins to follow an action on element, which is nil for one on the page as a whole.
func (t *Tab) Watch(element *Element) *Watch { return t.watch(element, "beginAction") }

// Continue follows a page that may still be at work on the latest action.
func (t *Tab) Continue() *Watch { return t.watch(nil, "observePage") }

func (t *Tab) watch(element *Element, method string) *Watch {
	c := t.context
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	w := &Watch{
		tab:       t,
		lastWorld: c.lastWorld,
		lastLoad:  t.lastLoad,
		popups:    t.popups,
		choosers:  t.choosers,
		lastTab:   c.lastTab,
		Since:     c.network.lastID,
	}
	f := t.main
	if element != nil {
		f = element.world.frame
	}
	for ; f != nil; f = f.parent {
		if f.world != nil {
			w.worlds = append(w.worlds, f.world)
		}
	}
	for _, world := range w.worlds {
		if len(w.worlds) == 1 && element != nil { // an action on it begins with a call
			world.batch(method)
		} else {
			t.watchBegun = world.send(method, nil)
		}
	}
	return w
}

// awaitWatch waits until the page knows of the action that is beginning. Input reaches a page by another way
// than calls do, and if it came first, what it set off would be put down to the action before.
func (t *Tab) awaitWatch(ctx context.Context) error {
	reply := t.watchBegun
	if reply == nil {
		return nil
	}
	t.watchBegun = nil
	err := gone(t.await(ctx, reply, hangTimeout, nil))
	if op.HasCode(err, op.CodePageChanged) {
		return nil
	}
	return err
}

// Settle waits for the navigations, timers and requests that the action started, and for the page to stop
// showing that it is busy. It goes on while those make progress. It never waits for what was going on before.
func (w *Watch) Settle(ctx context.Context) error {
	t, b := w.tab, w.tab.context.browser
	var page *world
	var clock settleClock
	scripts := 0
	for {
		if err := t.AwaitDocument(ctx); err != nil {
			return err
		}
		top, err := t.worldOf(ctx, t.main)
		if op.HasCode(err, op.CodePageChanged) {
			continue
		} else if err != nil {
			return err
		}
		if top != page {
			page, clock = top, newSettleClock(ctx)
		}
		loads := t.loadCount()
		progressing, err := w.settleScripts(ctx, clock)
		if err != nil && !op.HasCode(err, op.CodePageChanged) {
			return err
		}
		calm := locked(b, func() bool { return t.loadsLocked() == loads && !w.loading() })
		leaving := locked(b, func() bool {
			return t.main.phase == requested || t.main.phase == fetching || t.main.world != page
		})
		if leaving || progressing && clock.extend() {
			continue
		}
		if calm {
			return nil
		}
		// An application may load its code piece by piece, for longer than any one wait.
		if count := locked(b, func() int { return t.context.network.scriptCount(t, w.Since) }); count > scripts {
			scripts = count
			clock.progressAt = time.Now()
			clock.extend()
		}
		if time.Now().After(clock.end) {
			return nil
		}
		loading, cancel := context.WithDeadline(ctx, clock.end)
		_ = t.until(loading, func() bool { return !w.loading() || t.obstacle() != nil }) // the cap is no failure
		cancel()
	}
}

// settleClock times the settling of one document.
type settleClock struct {
	progressAt time.Time // when it began, or last loaded new code
	end        time.Time // of the present wait
	limit      time.Time // of all waits
}

func newSettleClock(ctx context.Context) settleClock {
	total := maxSettleTime
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		total = left - min(left/3, lookTime)
	}
	now := time.Now()
	return settleClock{progressAt: now, end: now.Add(min(settleTimeout, total)), limit: now.Add(total)}
}

// extend begins another wait, and reports whether there is time for one.
func (c *settleClock) extend() bool {
	left := time.Until(c.limit)
	c.end = time.Now().Add(min(settleTimeout, left))
	return left > 0
}

// loading reports whether a frame, a popup or a script that the action asked for is still on its way.
func (w *Watch) loading() bool {
	t, c := w.tab, w.tab.context
	for _, f := range t.frames {
		if f != t.main && f.phase != idle && f.load > w.lastLoad {
			return true
		}
	}
	if t.popups > w.popups && c.lastTab == w.lastTab && t.ID != 0 {
		return true
	}
	opening := func(popup *Tab) bool {
		return popup.ID > w.lastTab && popup.dialog == nil &&
			(popup.main.phase != idle || popup.main.loads == 0 && popup.link.url != "about:blank")
	}
	return slices.ContainsFunc(c.tabs, opening) || c.network.loadsCode(t, w.Since)
}

// current lists the watched documents that are still there, and those that have loaded since.
func (w *Watch) current() (worlds []*world) {
	w.tab.context.browser.mu.Lock()
	defer w.tab.context.browser.mu.Unlock()
	for _, f := range w.tab.frames {
		if f.world != nil && f.phase != fetching &&
			(f.world.serial > w.lastWorld || slices.Contains(w.worlds, f.world)) {
			worlds = append(worlds, f.world)
		}
	}
	return worlds
}

// settleScripts waits in each document, and reports whether one was still making progress when the wait ended.
func (w *Watch) settleScripts(ctx context.Context, clock settleClock) (progressing bool, err error) {
	limit := max(time.Until(clock.end), 0)
	replies := map[*world]*cdp.Reply{}
	for _, world := range w.current() {
		replies[world] = world.send("settle", args{
			"limit":  limit.Milliseconds(),
			"quiet":  time.Since(clock.progressAt).Milliseconds(),
			"loaded": world.serial > w.lastWorld,
		})
	}
	w.Unfinished = ""
	for world, reply := range replies {
		var outcome struct {
			Unfinished  string
			Progressing bool
		}
		receive := func(ctx context.Context) error {
			a, err := world.receive(ctx, reply, limit+hangTimeout)
			if err != nil {
				return err
			}
			return world.decode(a, &outcome)
		}
		if world.frame.parent == nil {
			if err := receive(ctx); err != nil {
				return false, err
			}
		} else { // a frame that has gone or hung holds nothing up
			limited, cancel := context.WithCancel(ctx)
			timer := time.AfterFunc(limit+changePoll, cancel)
			_ = receive(limited)
			timer.Stop()
			cancel()
		}
		w.Unfinished = max(w.Unfinished, outcome.Unfinished)
		progressing = progressing || outcome.Progressing
	}
	return progressing, nil
}

// End asks for the text that showed meanwhile. The caller may look at the page before it collects that.
func (w *Watch) End() (collect func(context.Context) []snapshot.Glimpse) {
	batched := map[*world]*batchedCall{}
	worlds := slices.DeleteFunc(w.current(),
		func(world *world) bool { return !slices.Contains(w.worlds, world) && world.frame.parent != nil })
	for _, world := range worlds {
		batched[world] = world.batch("endAction")
	}
	return func(ctx context.Context) (glimpses []snapshot.Glimpse) {
		for _, world := range worlds {
			var own struct {
				Glimpses []snapshot.Glimpse
				Refusal  *struct {
					Subject snapshot.Line
					Text    string
				}
			}
			if batched[world].receive(ctx, &own) == nil { // a document that has gone shows nothing
				glimpses = append(glimpses, own.Glimpses...)
			}
			if own.Refusal != nil {
				w.Objection = world.element(own.Refusal.Subject).Handle() + " says " + op.Quote(own.Refusal.Text)
			}
		}
		return glimpses
	}
}

// OpenedChooser reports whether the action made the page ask for a file.
func (w *Watch) OpenedChooser() bool {
	return locked(w.tab.context.browser, func() bool { return w.tab.choosers > w.choosers })
}

// ExpectsChange reports whether something that does not show yet may be about to: the page looks busy,
// or has a timer, a request, an animation, a script or a frame under way that is no mere poll.
func (t *Tab) ExpectsChange(ctx context.Context) (expects bool, err error) {
	if locked(t.context.browser, t.isLoadingPart) {
		return true, nil
	}
	err = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		err := w.call(ctx, "expectsChange", nil, &expects)
		return expects, err
	})
	// While it was asked, the page may have run one script and sent for the next.
	return expects || locked(t.context.browser, t.isLoadingPart), err
}

// isLoadingPart reports whether a frame or a script has lately begun to load, and has not finished.
func (t *Tab) isLoadingPart() bool {
	for _, f := range t.frames {
		if f.phase != idle && time.Since(f.loadBegan) < maxFrameLoadTime {
			return true
		}
	}
	return t.context.network.awaitsScript(t)
}

// NextChange returns when the page may have changed, so that the caller can look again.
func (t *Tab) NextChange(ctx context.Context) error {
	if err := t.AwaitDocument(ctx); err != nil {
		return err
	}
	return t.onPage(ctx, func(top *world) error {
		return top.callWithin(ctx, changePoll, "pageChange", args{"limit": changePoll.Milliseconds()}, nil)
	})
}

// NextFrames waits until the page has drawn twice, by when it has been told of a scroll or a resize.
func (t *Tab) NextFrames(ctx context.Context) error {
	return t.onPage(ctx, func(top *world) error { return top.call(ctx, "twoFrames", nil, nil) })
}

// Scrolled says where a scroll ended.
type Scrolled struct {
	Moved  bool
	At, Of int
}

// Scroll scrolls element, or the page if that is nil. With no direction it brings the element into view.
func (t *Tab) Scroll(ctx context.Context, element *Element, direction string, by int) (scrolled Scrolled, err error) {
	request := args{"direction": direction, "by": by}
	w, err := t.worldFor(ctx, element, request)
	if err == nil {
		err = w.call(ctx, "scrollPart", request, &scrolled)
	}
	if err == nil {
		err = w.call(ctx, "twoFrames", nil, nil)
	}
	return scrolled, err
}
