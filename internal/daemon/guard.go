package daemon

import (
	"context"

	"belay/internal/op"
)

// usesSession reports whether a call works or reads a session's pages. A wait for an approval does not.
func usesSession(spec op.Spec, call op.Call) bool {
	return spec.Has(op.UsesSession) && !call.Args.Has("approval")
}

// guarded keeps a call from a session that is revoked or with a person, and keeps a run signed in around it.
func (d *Daemon) guarded(spec op.Spec, handle handler) handler {
	return func(ctx context.Context, who caller, call op.Call) (op.Result, error) {
		if !usesSession(spec, call) {
			return handle(ctx, who, call)
		}
		if f, tripped := d.tripped(call); tripped {
			return op.Result{}, errRevoked(f)
		}
		s := d.live(call)
		if s == nil {
			return handle(ctx, who, call)
		}
		call.ByAgent = !who.operator
		if waiting := s.HandedOver(ctx); waiting != nil && who.operator && spec.Name != "handoff" {
			return handle(ctx, who, call) // the operator is the person
		} else if waiting != nil {
			return *waiting, nil
		}
		return d.keepSignedIn(ctx, who, s, spec, call, handle)
	}
}
