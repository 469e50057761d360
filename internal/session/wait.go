package session

import (
	"cmp"
	"context"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/approval"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// suspension is an action that a hold, a dialog or a slow server has left unfinished.
type suspension struct {
	tab      *browser.Tab
	watch    *browser.Watch
	approval *op.Approval
}

func (st *step) wait(ctx context.Context) error {
	conditions, err := st.waitConditions()
	if err == nil {
		err = st.needTab()
	}
	if err == nil {
		err = st.heldNavigation(ctx)
	}
	if err != nil {
		return err
	}
	before := st.resumeWatch()
	for _, c := range conditions {
		if err = st.await(ctx, "timeout", c); err != nil {
			break
		}
	}
	if op.HasCode(err, op.CodeTimeout) {
		err = op.AsError(err).WithHint("See what it shows instead, or raise --timeout")
	} else if err == nil && (len(st.args) == 0 || st.args.Has("url") || st.args.Has("response")) {
		err = st.watch.Settle(ctx)
	}
	st.result.Say("ok")
	_ = st.tellChanges(ctx, before, err) // an unreadable page does not undo what was waited for
	return err
}

// resumeWatch goes on watching what an earlier action left unfinished, and gives the page as the caller last saw it.
func (st *step) resumeWatch() *snapshot.View {
	st.begin(gate.Action{Verb: "wait", Tab: st.tab.ID})
	if st.suspended != nil && st.suspended.tab == st.tab {
		st.watch = st.suspended.watch
	} else {
		st.watch = st.tab.Continue()
	}
	st.suspended = nil
	return st.shown[st.tab]
}

func (st *step) waitConditions() (conditions []condition, err error) {
	for _, name := range []string{"text", "gone", "url", "target"} {
		if st.args.Has(name) && strings.TrimSpace(st.args.String(name)) == "" {
			return nil, op.Invalid("bad_argument", "there is nothing to wait for in an empty %s", name).
				WithHint("Give it some text")
		}
	}
	if st.args.Has("response") {
		conditions = append(conditions, st.answered(st.args.String("response")))
	}
	if st.args.Has("url") {
		conditions = append(conditions, st.urlIs(st.args.String("url")))
	}
	if st.args.Has("gone") {
		conditions = append(conditions, st.isGone(st.args.String("gone")))
	}
	if st.args.Has("text") {
		conditions = append(conditions, st.textShows(st.args.String("text")))
	}
	if st.args.Has("target") {
		target, err := locator.Parse(st.args.String("target"))
		if err != nil {
			return nil, op.AsError(err).
				WithHint("Wait for a state, such as --text TEXT, --gone TEXT or --url GLOB. There is no fixed sleep")
		}
		conditions = append(conditions, st.elementShows(target))
	}
	if len(conditions) == 0 {
		conditions = append(conditions, condition{
			holds: func(ctx context.Context) (bool, error) {
				busy, err := st.tab.LooksBusy(ctx)
				return !busy && err == nil, err
			},
			instead: func() string { return "the page still shows that it is loading" },
		})
	}
	return conditions, st.checkExpectations()
}

func (st *step) elementShows(target locator.Locator) condition {
	return condition{
		holds: func(ctx context.Context) (bool, error) {
			matches, err := st.tab.Match(ctx, target, false)
			if op.HasCode(err, op.CodeStaleRef) || op.HasCode(err, op.CodeHidden) {
				return false, nil
			}
			return matches.Count > 0, err
		},
		instead: func() string { return "nothing matches " + target.String() },
	}
}

// isGone takes what as a target if it is spelled as one, and otherwise as text.
func (st *step) isGone(what string) condition {
	if target, err := locator.Parse(what); err == nil {
		return st.nowhere(st.elementShows(target), target.String()+" still shows")
	}
	return st.nowhere(
		condition{holds: func(ctx context.Context) (bool, error) { return st.tab.ShowsText(ctx, what, false) }},
		"the page still shows "+op.Quote(what))
}

// nowhere holds when shows does not, and every frame could be asked.
func (st *step) nowhere(shows condition, instead string) condition {
	hung := false
	return condition{
		holds: func(ctx context.Context) (bool, error) {
			shown, err := shows.holds(ctx)
			if err != nil {
				return false, err
			}
			if shown {
				hung = false
				return false, nil
			}
			unknown, err := st.tab.HasHungFrame(ctx)
			hung = hung || unknown
			return !unknown && err == nil, err
		},
		instead: func() string {
			if hung {
				return "a frame does not answer, so it may still be there"
			}
			return instead
		},
	}
}

// Continue reports the outcome of something held, with what the page did next.
func (s *Session) Continue(ctx context.Context, call op.Call, outcome approval.Outcome) op.Result {
	return s.run(ctx, call, func(st *step, ctx context.Context) error {
		st.record.Approval, st.record.Approver = outcome.Approval.ID, outcome.By
		err := outcome.Result.Err()
		if st.tab != nil && outcome.Stage != approval.Pending && outcome.Stage != approval.Performed {
			before := st.resumeWatch()
			settled := st.untilHeld(ctx, st.watch.Settle)
			if err == nil && settled == nil {
				err = st.checkLanding(false)
			}
			if outcome.Write != nil {
				err = st.judgeApproved(ctx, outcome, err)
			}
			_ = st.tellChanges(ctx, before, nil) // an unreadable page does not undo what was waited for
		}
		seen := st.result
		st.result = outcome.Result
		st.result.Approval = cmp.Or(seen.Approval, st.result.Approval)
		if err != nil {
			st.result.Text = withoutOK(st.result.Text)
		}
		if outcome.Stage != approval.Performed {
			st.result.Page, st.result.Changed = seen.Page, seen.Changed
			st.result.Say(seen.Text)
		}
		return err
	})
}

// judgeApproved is the verdict on an approved write that has left, given what went wrong so far.
func (st *step) judgeApproved(ctx context.Context, outcome approval.Outcome, err error) error {
	_ = st.noteRefusal(ctx) // an earlier step may have found it, too
	switch {
	case outcome.Write.ID != "" && outcome.Write.ID == st.refusals.write:
		return st.refusals.why
	case err != nil:
		return err
	}
	return st.awaitHeldExpectations(ctx, outcome.Approval.ID)
}

// catchUp lets the page finish with a write that was approved since the last
// step, so that where it led is known before the caller can go anywhere else.
func (s *Session) catchUp(ctx context.Context) {
	held := s.suspended
	if held == nil || held.approval == nil {
		return
	}
	outcome, err := s.approvals.Outcome(ctx, held.approval.ID)
	if err != nil || outcome.Stage == approval.Pending ||
		outcome.InFlight && (outcome.Write == nil || outcome.Write.Outcome == "unknown") {
		return
	}
	held.approval = nil
	if pending, _ := s.heldHere(ctx); pending == nil && held.watch.Settle(ctx) == nil && outcome.Write != nil {
		s.noteLanding(outcome.Write.URL, func(l *landing) { l.page = held.tab.URL() })
	}
}

// heldHere is this session's latest approval that waits for a person, or nil.
func (s *Session) heldHere(ctx context.Context) (held *op.Approval, err error) {
	pending, err := s.approvals.Pending(ctx, s.Tenant())
	for _, each := range pending {
		if each.Session == s.Name() && each.Run == s.Run() {
			held = &each
		}
	}
	return held, err
}

// heldNavigation is a waiting error if the tab's form or synchronous request waits for approval:
// Chrome lets nobody read the page meanwhile.
func (st *step) heldNavigation(ctx context.Context) error {
	if !st.tab.Fetching() {
		return nil
	}
	awaited, _ := st.tab.Awaited()
	held, err := st.heldHere(ctx)
	if held == nil || held.Method != awaited.Method {
		return err
	}
	st.result.Approval = held
	return op.Waiting(op.CodePageHeld, "the page cannot be used while its %s %s is held for a person", held.Method,
		st.shorten(held.URL))
}
