package session

import (
	"context"
	"slices"

	"belay/internal/guard/approval"
	"belay/internal/op"
)

// maxHeldActions is as many as a session may have approvals waiting.
const maxHeldActions = 50

// heldAction is an action whose expectations a hold has cut short. They are judged when its write has left.
type heldAction struct {
	approval string
	call     op.Call
	since    int // the last request from before it

	judged  bool
	verdict error
}

func hasExpectations(args op.Args) bool {
	return args.Has("expect_text") || args.Has("expect_url") || args.Has("expect_response")
}

// keepExpectations remembers those of a step that waits for an approval.
func (st *step) keepExpectations() {
	waits := st.result.Approval
	if st.result.Status != op.StatusWaiting || waits == nil || st.watch == nil || !hasExpectations(st.args) {
		return
	}
	st.heldActions = append(st.heldActions, &heldAction{approval: waits.ID, call: st.call, since: st.since})
	st.heldActions = slices.Delete(st.heldActions, 0, max(0, len(st.heldActions)-maxHeldActions))
}

// heldActionOf finds the latest action that waited for an approval, or for one that it has replaced.
func (s *Session) heldActionOf(ctx context.Context, id string) *heldAction {
	for _, held := range slices.Backward(s.heldActions) {
		for held.approval != id {
			outcome, err := s.approvals.Outcome(ctx, held.approval)
			if err != nil || outcome.Approval.ID == held.approval {
				break
			}
			held.approval = outcome.Approval.ID
		}
		if held.approval == id {
			return held
		}
	}
	return nil
}

// awaitHeldExpectations judges what the action behind an approved write expected.
// If the page has gone on to another write that is held, they wait for that one.
func (st *step) awaitHeldExpectations(ctx context.Context, id string) error {
	held := st.heldActionOf(ctx, id)
	if held == nil {
		return nil
	}
	if held.judged {
		return held.verdict
	}
	st.since = held.since
	if held.call.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, held.call.Timeout)
		defer cancel()
	}
	err := st.awaitExpectations(ctx, held.call)
	if next := st.gated.Report().Held; op.HasCode(err, op.CodeExpectation) && len(next) > 0 {
		last := next[len(next)-1]
		held.approval, st.result.Approval = last.ID, &last
		return approval.WaitingError(last)
	}
	held.judged, held.verdict = true, err
	return err
}
