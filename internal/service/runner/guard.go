package runner

import (
	"context"

	"belay/internal/op"
	"belay/internal/service/auth"
)

// Guard keeps a call from a session that is with a person, and keeps a run signed in around it.
func (rn *Runner) Guard(spec op.Spec, handle auth.Handler) auth.Handler {
	return func(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
		s := rn.Pool.Live(call)
		if s == nil {
			return handle(ctx, who, call)
		}
		call.ByAgent = !who.Operator
		if waiting := s.HandedOver(ctx); waiting != nil && who.Operator && !spec.Has(op.HandsOver) {
			return handle(ctx, who, call) // the operator is the person
		} else if waiting != nil {
			return *waiting, nil
		}
		if err := s.CheckUnmocked(); err != nil && spec.Name == "helper prove" {
			return op.Result{}, err
		}
		result, err := rn.keepSignedIn(ctx, who, s, spec, call, handle)
		if note := s.MockNote(); note != "" && !call.Unread {
			result.Mocked = true
			result.Say(note)
		}
		return result, err
	}
}
