package runner

import (
	"context"
	"log/slog"

	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
)

// helperHost is the daemon as an agent's code sees it, with the rights of the caller who set it going.
type helperHost struct {
	rn  *Runner
	who auth.Caller
}

func (h helperHost) Do(ctx context.Context, call op.Call) op.Result {
	return h.rn.Do(ctx, h.who, call)
}

// placed is a call as Do would see it. A proof names sessions of its own, which for a bound agent are that agent's.
func (h helperHost) placed(call op.Call) op.Call {
	if placed, err := h.who.Place(call); err == nil {
		return placed
	}
	return call
}

func (h helperHost) URL(ctx context.Context, call op.Call) string {
	if s := h.rn.Pool.Live(h.placed(call)); s != nil {
		return s.ActiveURL(ctx)
	}
	return ""
}

func (h helperHost) Discard(ctx context.Context, approval, why string) error {
	return h.rn.Approvals.Reject(ctx, approval, "belay", why)
}

func (h helperHost) Rehearse(ctx context.Context, start op.Call) op.Result {
	h.who.Rehearsal = true
	return h.Do(ctx, start)
}

func (h helperHost) Abandon(ctx context.Context, call op.Call, id string, why *op.Error) string {
	r, err := h.rn.Runs.Load(ctx, call.Tenant, id)
	if err != nil {
		return ""
	}
	state := run.Failed
	if why.Status == op.StatusDenied {
		state = run.Rejected
	}
	// A queued run that has given up its slot to wait for an approval has no lease, and must stay open.
	if err := h.rn.Runs.End(ctx, r, state, why.Message); err != nil && !op.HasCode(err, op.CodeLeaseLost) {
		slog.Error("ending a run", "run", id, "error", err)
	}
	return r.State()
}

func (h helperHost) Browser(ctx context.Context, call op.Call) (product, protocol string, err error) {
	s, err := h.rn.Pool.Need(ctx, h.placed(call))
	if err != nil {
		return "", "", err
	}
	return s.Versions(ctx)
}

func (h helperHost) Secrets(call op.Call, text string) ([]string, error) {
	known, err := h.rn.Secrets.TenantRedactor(call.Tenant)
	return known.FindAll(text), err
}
