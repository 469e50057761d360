package browser

import (
	"context"
	"errors"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
	"belay/internal/platform/wake"
)

// hangTimeout is how long a page may leave a call unanswered before it is called hung.
const hangTimeout = 7 * time.Second

// Tab is one page. Its methods are for one caller at a time.
type Tab struct {
	// ID is stable, and never used again in its context. It is 0 for belay's own tabs.
	ID int

	context *Context
	link    *link
	ready   *cdp.Reply
	main    *frame
	frames  map[string]*frame
	opener  *Tab

	dialog   *Dialog
	closed   bool
	crashed  bool
	stuck    *cdp.Reply // a call that a hung page has not answered
	popups   int        // how many the page has asked for
	choosers int        // how many file choosers it has opened
	drag     any        // what a native drag carries, once one has begun
	document *Exchange  // the latest request for the main frame
	pointer  Point
	chooser  chooser // the latest
	blank    bool    // it is served an empty page, and asks no server
	holding  holding
	visited  visitedOrigins

	watchBegun *cdp.Reply // to the call that began the latest watch

	lastLoad    int       // counts the loads that its frames have begun
	blocking    *Exchange // a synchronous request that the page's script waits on
	unblockedAt time.Time

	steps       int // counts calls of Rest
	collectedAt int // the main frame's loads, when its garbage was last collected

	cast       screencast
	submitting submitting
}

// Dialog is an alert, confirm, prompt or beforeunload dialog that waits for an answer.
type Dialog struct {
	Type, Message, DefaultPrompt string
}

func (d *Dialog) String() string {
	if d.Type == "beforeunload" {
		return `dialog beforeunload "Leave this page? Changes may not be saved."`
	}
	return "dialog " + d.Type + " " + op.Quote(op.Clip(d.Message, 1000))
}

func (c *Context) addTab(l *link, openerID string) *Tab {
	t := &Tab{context: c, link: l, frames: map[string]*frame{}}
	t.main = t.frame(l.target, "")
	t.main.url = "about:blank"
	if opener := c.browser.owners[openerID]; opener != nil {
		t.opener = opener.tab
	}
	// Tabs that we open get their id when we know which they are.
	if isPopup := openerID != "" || c.opening == 0; isPopup && (t.opener == nil || t.opener.ID != 0) {
		c.lastTab++
		t.ID = c.lastTab
	}
	c.tabs = append(c.tabs, t)
	return t
}

func (l *link) onTabEvent(e cdp.Event) bool {
	t := l.tab
	switch e.Method {
	case "Page.javascriptDialogOpening":
		on(e, func(d *Dialog) { t.dialog = d })
	case "Page.javascriptDialogClosed":
		on(e, func(answer *struct{ Result bool }) {
			if t.dialog != nil && t.dialog.Type == "beforeunload" && !answer.Result {
				t.main.stopLoading()
			}
			t.dialog = nil
		})
	case "Page.windowOpen":
		t.popups++
	case "Page.fileChooserOpened":
		t.choosers++
		on(e, func(asked *chooser) { asked.link = l; t.chooser = *asked })
	case "Input.dragIntercepted":
		on(e, func(drag *struct{ Data any }) { t.drag = drag.Data })
	case "Inspector.targetCrashed":
		t.crashed = t.crashed || l == t.link
		l.context.browser.conn.Abandon(l.session)
	default:
		return false
	}
	return true
}

// obstacle says why the page cannot be called now, or is nil.
func (t *Tab) obstacle() error {
	switch {
	case t.context.ended != nil:
		return t.context.ended
	case t.closed:
		return op.Failed(op.CodeTabClosed, "tab %d has closed", t.ID).WithHint("Run belay tabs")
	case t.crashed:
		return op.Failed(op.CodeCrashed, "the page in tab %d has crashed",
			t.ID).WithHint("Recover it with belay reload")
	case t.dialog != nil:
		return op.Failed(op.CodeDialogOpen, "%s is open in tab %d", t.dialog, t.ID).
			WithHint("Answer it: belay dialog accept, or belay dialog dismiss")
	case t.isStuck():
		return t.errHung()
	}
	return nil
}

func (t *Tab) isStuck() bool {
	if t.stuck != nil && wake.Closed(t.stuck.Done()) {
		t.stuck = nil
	}
	return t.stuck != nil
}

func (t *Tab) errHung() error {
	for _, other := range t.context.tabs {
		if other.dialog != nil {
			return op.Failed(op.CodeDialogOpen, "%s in tab %d blocks this tab too", other.dialog, other.ID).
				WithHint("Switch to that tab and answer it")
		}
	}
	return op.Failed(op.CodeHung, "the page in tab %d does not answer: a script may be in an endless loop", t.ID).
		WithHint("Recover it with belay reload")
}

// Obstacle says why the page cannot be used now: a dialog, a crash or a hang. It is nil otherwise.
func (t *Tab) Obstacle() error { return locked(t.context.browser, t.obstacle) }

// Dialog is the dialog that is open, or nil.
func (t *Tab) Dialog() *Dialog { return locked(t.context.browser, func() *Dialog { return t.dialog }) }

// URL is the address of the page, known without asking it.
func (t *Tab) URL() string { return locked(t.context.browser, func() string { return t.main.url }) }

// Closed reports whether the tab has gone.
func (t *Tab) Closed() bool { return locked(t.context.browser, func() bool { return t.closed }) }

// Opener is the tab that opened this one, or nil.
func (t *Tab) Opener() *Tab { return t.opener }

// Title is known without asking the page, so a hung one has it too.
func (t *Tab) Title(ctx context.Context) string {
	var target struct{ TargetInfo struct{ Title string } }
	// A closed tab has none.
	_ = t.context.browser.conn.Call(ctx, "", "Target.getTargetInfo", cdp.Params{"targetId": t.link.target}, &target)
	return target.TargetInfo.Title
}

// Activate brings the tab to the front of its window.
func (t *Tab) Activate() { t.link.send("Page.bringToFront", nil) }

// AnswerDialog accepts or dismisses the open dialog.
func (t *Tab) AnswerDialog(ctx context.Context, accept bool, text string) error {
	open := t.Dialog()
	if err := t.link.send("Page.handleJavaScriptDialog", cdp.Params{"accept": accept, "promptText": text}).
		Wait(ctx, nil); err != nil {
		return explain(err)
	}
	return t.until(ctx, func() bool { return t.dialog != open || t.closed })
}

// Close closes the tab without asking its page.
func (t *Tab) Close(ctx context.Context) error {
	t.Discard()
	return t.until(ctx, func() bool { return t.closed || t.context.ended != nil })
}

// Discard closes the tab without waiting.
func (t *Tab) Discard() {
	t.context.browser.conn.Send("", "Target.closeTarget", cdp.Params{"targetId": t.link.target})
}

// ShowsError reports whether the tab shows Chrome's own page for a failed load.
func (t *Tab) ShowsError() bool {
	return locked(t.context.browser, func() bool { return t.main.failed })
}

// NeedsReplacing reports whether the tab cannot leave its page: that has hung, has crashed,
// or is stopped by a synchronous request that is held or slow.
func (t *Tab) NeedsReplacing() bool {
	request, _ := t.Awaited()
	err := t.Obstacle()
	return op.HasCode(err, op.CodeHung) || op.HasCode(err, op.CodeCrashed) || request.Synchronous && t.Fetching()
}

// Replace gives a blank tab with the same id, in place of one that has hung or crashed.
func (t *Tab) Replace(ctx context.Context) (*Tab, error) {
	t.link.send("Runtime.terminateExecution", nil) // or closing waits for the loop
	fresh, err := t.context.openTab(ctx, func() int { return t.ID })
	if err != nil {
		return nil, err
	}
	return fresh, t.Close(ctx)
}

func (t *Tab) until(ctx context.Context, holds func() bool) error {
	return t.context.browser.until(ctx, &t.context.changed, holds)
}

// await waits for a reply that the page's own thread must give, and so may never.
func (t *Tab) await(ctx context.Context, reply *cdp.Reply, timeout time.Duration, result any) error {
	b, start := t.context.browser, time.Now()
	extra := timeout - hangTimeout
	if deadline, ok := ctx.Deadline(); ok { // a caller who allows long expects a slow page
		timeout = max(timeout, time.Until(deadline)/2)
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	for {
		b.mu.Lock()
		obstacle, changed := t.obstacle(), t.context.changed.Next()
		b.mu.Unlock()
		if obstacle != nil {
			return obstacle
		}
		select {
		case <-reply.Done():
			err := reply.Decode(result)
			if errors.Is(err, cdp.ErrDetached) && t.Obstacle() != nil {
				return t.Obstacle()
			}
			return explain(err)
		case <-changed:
		case <-timer.C:
			if err := t.markStuck(reply); err != nil {
				return err
			}
			timer.Reset(timeout)
		case <-ctx.Done():
			// A short --timeout must still name the cause, if the page had a fair chance to answer.
			if errors.Is(ctx.Err(), context.DeadlineExceeded) && time.Since(start) > extra+time.Second/2 {
				if err := t.markStuck(reply); err != nil {
					return err
				}
			}
			return t.whyUnanswered(ctx)
		}
	}
}

// whyUnanswered is the error for a call that ctx has ended.
func (t *Tab) whyUnanswered(ctx context.Context) error {
	if request, ok := t.Awaited(); ok && request.Synchronous && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errUnanswered(request)
	}
	return context.Cause(ctx)
}

// markStuck notes a hang, unless the page is only waiting for a navigation or a synchronous request.
func (t *Tab) markStuck(reply *cdp.Reply) error {
	return locked(t.context.browser, func() error {
		if t.awaited() != nil || t.main.phase == fetching || time.Since(t.unblockedAt) < hangTimeout {
			return nil
		}
		t.stuck = reply
		return t.errHung()
	})
}

// do sends a command to the tab's page and waits for it.
func (t *Tab) do(ctx context.Context, method string, params cdp.Params, result any) error {
	if err := t.Obstacle(); err != nil {
		return err
	}
	return t.await(ctx, t.link.send(method, params), hangTimeout, result)
}
