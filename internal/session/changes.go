package session

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

const (
	// noteRoom is the part of a budget that is kept for the lines on writes, blocks and tabs.
	noteRoom      = 500
	meanwhileRoom = 700
	failureRoom   = 2500

	noChange = "no change in the page's text or controls"
)

// look views the active tab and gives the view its version. It does not count as shown.
func (st *step) look(ctx context.Context) (*snapshot.View, error) {
	view, err := st.tab.View(ctx, browser.ViewOptions{Budget: op.Budget, Remember: true})
	st.lastLook = view
	if err != nil {
		return nil, err
	}
	view.Version = 1
	if last := st.shown[st.tab]; last != nil {
		view.Version = last.Version
		view.Follow(last)
		if last.Document != view.Document || last.URL != view.URL || !sameLines(last, view) {
			view.Version++
		}
	}
	return view, nil
}

func sameLines(a, b *snapshot.View) bool {
	if a.CutAbove || a.CutBelow { // a window moves with the scroll, and the page is no other for it
		return a.ScrollY != b.ScrollY || !snapshot.Diff(a, b, nil, 0).Any()
	}
	return slices.EqualFunc(a.Lines, b.Lines, func(x, y snapshot.Line) bool {
		return x.Ref == y.Ref && x.Name == y.Name && x.Held() == y.Held() && slices.Equal(x.States, y.States)
	})
}

// note makes view what the caller knows of the tab.
func (st *step) note(view *snapshot.View) {
	st.shown[st.tab], st.result.Page = view, view.Page()
	if !st.call.Unread {
		st.reader.view = view
	}
}

// show prints a page that is new to the caller.
func (st *step) show(view *snapshot.View, budget int) { st.showNext(nil, view, budget) }

func (st *step) roomIn(budget int) int { return max(budget-len(st.result.Text)-noteRoom, 1000) }

// showNext prints the page that an action has led to. What a site repeats on each page is not spelled out again.
func (st *step) showNext(before, after *snapshot.View, budget int) {
	st.note(after)
	if st.call.Unread {
		st.result.Say(snapshot.RenderForCode(after, st.roomIn(budget)))
		return
	}
	// A page that is loaded again is wanted for its content.
	if before != nil && before.URL == after.URL && st.element == nil {
		before = nil
	}
	st.result.Say(st.headerOf(after))
	st.result.Say(snapshot.Brief(after, before, st.memoryOf(after), st.roomIn(budget)))
}

// targetKey is the key of the step's target, or 0.
func (st *step) targetKey() int64 {
	if st.element == nil {
		return 0
	}
	return st.element.Key
}

// meanwhile words what changed between the last result and now, which the action must not be credited with.
func (st *step) meanwhile(now *snapshot.View) string {
	last := st.shown[st.tab]
	if last == nil || now == nil || last == now {
		return ""
	}
	st.shown[st.tab] = now
	if st.isQuiet() {
		return st.urgentSince(last, now)
	}
	if last.Document != now.Document {
		return "before this action, the tab had loaded " + snapshot.Address(now.URL)
	}
	changes := snapshot.Diff(last, now, nil, 0)
	if len(changes.Lines) == 0 || movedWindow(last, now) {
		return ""
	}
	return "changed before this action:\n  " +
		strings.ReplaceAll(changes.Tell(st.targetKey(), meanwhileRoom), "\n", "\n  ")
}

// movedWindow reports whether two views of a large page show different parts of it.
func movedWindow(a, b *snapshot.View) bool {
	return (a.CutAbove || a.CutBelow || b.CutAbove || b.CutBelow) &&
		max(a.ScrollY-b.ScrollY, b.ScrollY-a.ScrollY) > a.Height/4
}

// tellChanges says how the page differs from before, after an action that ended with err.
// If the page cannot be read it says so, and gives the cause.
func (st *step) tellChanges(ctx context.Context, before *snapshot.View, err error) (unreadable error) {
	ctx, cancel := atLeast(ctx)
	defer cancel()
	changed := st.result.Changed != nil && *st.result.Changed
	defer func() { st.result.Changed = &changed }()
	waits := errors.Is(err, errHeld) || st.gated.Report().Status == op.StatusWaiting
	if err != nil || st.gated.Report().Error != nil {
		st.result.Text = "" // its first line would have said ok
	}
	if waits || st.tab.Dialog() != nil || st.tab.Fetching() {
		st.suspended = &suspension{tab: st.tab, watch: st.watch, approval: st.gated.Report().Approval}
	}
	if st.tab.Closed() {
		changed = true
		st.leaveClosedTab(ctx)
		return nil
	}
	if dialog := st.tab.Dialog(); dialog != nil {
		changed = true
		st.result.Say(dialog.String() + " is open. Answer it: belay dialog accept, or belay dialog dismiss")
	}
	if st.isBlocked() || st.showsErrorPage() {
		return nil
	}
	glimpses := func(context.Context) []snapshot.Glimpse { return nil }
	if !waits {
		glimpses = st.watch.End()
	}
	after, lookErr := st.look(ctx)
	if lookErr != nil {
		st.result.Say("the page could not be read afterwards: " + op.AsError(lookErr).Error())
		return lookErr
	}
	told := len(st.result.Text)
	changed = st.tellDifference(before, after, glimpses(ctx)) || changed || st.hasNewTab()
	st.ofPage += st.result.Text[told:]
	if !changed && err == nil && st.told == 0 && st.call.Op != "wait" {
		if what := st.tab.ChangedLook(ctx); what != "" {
			changed = true
			st.result.Say("only the look changed, of " + what + ". A screenshot shows it")
		}
	}
	st.tellLeftovers(changed, err == nil && st.gated.Report().Error == nil)
	return nil
}

// tellDifference prints the changed lines, or a snapshot where that says it better.
// It reports whether anything differs.
func (st *step) tellDifference(before, after *snapshot.View, glimpses []snapshot.Glimpse) bool {
	if st.isQuiet() {
		return st.tellQuietly(before, after, glimpses)
	}
	if before == nil || before.Document != after.Document || st.call.Op == "open" {
		st.showNext(before, after, op.Budget)
		// A page that is being built shows scraps.
		isScrap := func(g snapshot.Glimpse) bool { return !g.Gone || len(g.Text) < 3 }
		st.result.Say(snapshot.Diff(after, after, slices.DeleteFunc(glimpses, isScrap), 0).Lines...)
		return true
	}
	changes := snapshot.Diff(before, after, glimpses, st.told)
	if changes.Sweeping || movedWindow(before, after) {
		st.show(after, op.Budget)
		return true
	}
	st.note(after)
	if before.URL != after.URL || before.Title != after.Title {
		st.result.Say(st.headerOf(after))
	}
	st.result.Say(changes.Tell(st.targetKey(), op.Budget-noteRoom-meanwhileRoom-len(st.result.Text)))
	return changes.Any() || before.URL != after.URL || before.Title != after.Title
}

// tellLeftovers says what the lines of a difference cannot.
func (st *step) tellLeftovers(changed, ok bool) {
	if st.watch.Objection != "" {
		st.result.Say("the form was not submitted: " + st.watch.Objection)
	}
	if st.watch.OpenedChooser() {
		st.result.Say("the page asked for a file. Give it one with belay upload")
	}
	switch {
	case st.watch.Unfinished == "busy":
		st.result.Say("the page still shows that it is loading. Use belay wait")
	case st.watch.Unfinished == "working" && ok:
		st.result.Say("the page is still at work on this. If what you need is missing, use belay wait")
	case !changed && ok && st.told == 0 && st.call.Op != "wait":
		st.result.Say(noChange)
	}
	if !ok && !changed && !st.isQuiet() && st.result.Page != nil && st.suspended == nil {
		unchanged := st.headerOf(st.shown[st.tab]) + "  unchanged"
		st.result.Say(unchanged)
		st.ofPage += "\n" + unchanged
	}
}

// lookAgain says what the page shows, after a failure that left it untouched.
func (st *step) lookAgain(ctx context.Context, failure error) {
	if st.inForm || st.tab == nil || st.isBlocked() || st.showsErrorPage() ||
		op.AsError(failure).Status != op.StatusFailed {
		return
	}
	ctx, cancel := atLeast(ctx)
	defer cancel()
	last := st.shown[st.tab]
	view, err := st.look(ctx)
	if err != nil {
		return
	}
	told := len(st.result.Text)
	if last == nil || last.Document != view.Document {
		st.show(view, failureRoom)
		st.ofPage += "\n" + st.result.Text[told:]
		return
	}
	st.note(view)
	if last.URL != view.URL || last.Title != view.Title {
		st.result.Say(st.headerOf(view))
	}
	if !movedWindow(last, view) {
		st.result.Say(snapshot.Diff(last, view, nil, 0).Tell(st.targetKey(), failureRoom))
	}
	st.ofPage += "\n" + st.result.Text[told:]
	if found := candidates(view, st.args.String("target")); op.HasCode(failure, op.CodeNoMatch) && len(found) > 0 {
		more := ""
		if len(found) > 12 {
			found, more = found[:12], " and "+strconv.Itoa(len(found)-12)+" more"
		}
		st.result.Say("it has " + strings.Join(found, ", ") + more)
	}
}

// atLeast gives a step that has run out of time a moment to say what it saw.
func atLeast(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() == nil && share(ctx, lastLook) == lastLook {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(context.WithoutCancel(ctx), lastLook)
}
