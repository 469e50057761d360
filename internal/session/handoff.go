package session

import (
	"context"
	"strings"

	"belay/internal/guard/approval"
	"belay/internal/op"
)

// The kinds of approval that hand a session to a person.
const (
	HandoffKind = op.HandoffKind
	LoginKind   = op.LoginKind
)

// IsHandoff reports whether an approval hands a session to a person, and holds nothing to send.
func IsHandoff(a op.Approval) bool { return a.HandsOver() }

func (st *step) handoff(ctx context.Context) error {
	if err := st.needTab(); err != nil {
		return err
	}
	st.result = st.HandOver(ctx, HandoffKind, st.args.String("reason"), st.tab.URL())
	return st.result.Err()
}

// HandOver gives the session to a person until the operator approves or rejects. It sends
// nothing, so it is stored like any approval but neither a freeze nor --read-only refuses it.
func (s *Session) HandOver(ctx context.Context, kind, reason, pageURL string) op.Result {
	rules := s.Scope().Policy
	if rules == nil {
		return op.Failure(op.Invalid(op.CodeBadPolicy, "there is no policy in force").WithHint("Mend policy.yaml"))
	}
	view := op.Approval{
		Kind:    kind,
		Summary: kind + " " + op.Quote(op.Clip(s.redactor.Text(reason), 300)),
		PageURL: s.redactor.Text(pageURL),
		Reason:  "a person must do this in the session's window, and then approve",
	}
	if task := s.config.Task; task != nil {
		view.Task = task.Name
	}
	if !s.hasWindow {
		view.Reason = "a person must do this, and then approve. The session has no window: the operator can take it over in belay console, work its page with belay screenshot, click and fill --session " +
			s.Name() + ", or confirm on another device. For anything else, reject, and save a login with belay login or begin again with --headed"
	}
	stored, err := s.approvals.Create(ctx, approval.Request{
		Owner: s.Owner(), Target: kind, Digest: kind, View: view, Lifetime: rules.Approvals.Expire,
	})
	if err != nil {
		return op.Failure(err)
	}
	s.handedOver.Store(&stored.ID)
	outcome, err := s.approvals.Outcome(ctx, stored.ID)
	if err != nil {
		return op.Failure(err)
	}
	return AsHandoff(outcome).Result
}

// HandedOver is the waiting result of a session that a person has, or nil.
func (s *Session) HandedOver(ctx context.Context) *op.Result {
	id := s.handedOver.Load()
	if id == nil {
		return nil
	}
	outcome, err := s.approvals.Outcome(ctx, *id)
	switch {
	case err != nil:
		return new(op.Failure(err))
	case outcome.Stage == approval.Pending:
		return new(AsHandoff(outcome).Result)
	}
	s.live.EndTyping()
	s.handedOver.CompareAndSwap(id, nil)
	return nil
}

// unlessHandedOver checks in the step's own turn, as a call may have queued up behind the handoff.
func unlessHandedOver(handle func(*step, context.Context) error) func(*step, context.Context) error {
	return func(st *step, ctx context.Context) error {
		waiting := st.HandedOver(ctx)
		if waiting != nil && st.call.ByAgent {
			st.result, st.tab = *waiting, nil
			return waiting.Err()
		}
		if text := st.args.String("text"); waiting != nil && text != "" { // the agent can read the trace
			st.hidesText = true
			if strings.Trim(text, "0123456789 ") == "" {
				st.redactor.Add("typed:code", text)
			}
		}
		return handle(st, ctx)
	}
}

// AsHandoff words the outcome of a handoff. That of any other approval is left as it is.
func AsHandoff(outcome approval.Outcome) approval.Outcome {
	view := outcome.Approval
	switch {
	case !IsHandoff(view):
		return outcome
	case outcome.Stage == approval.Pending:
		outcome.Result = op.Failure(
			op.Waiting("handoff", "%s: %s", view.Summary, view.Reason).
				WithHint("belay wait --approval %s", view.ID),
		)
	case outcome.Stage == approval.Granted:
		outcome.Result = op.OK("ok " + view.ID + ": the session is handed back")
	default:
		return outcome
	}
	outcome.Result.Approval, outcome.Result.Run = &view, view.Run
	return outcome
}
