package decisions

import (
	"context"
	"errors"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// Find gives an approval of the caller's tenant. Another's is as one that does not exist.
func (dc *Decisions) Find(ctx context.Context, who auth.Caller, id string) (store.Approval, error) {
	a, err := dc.Store.Approval(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && !who.Reaches(a.Tenant) {
		return store.Approval{}, op.Invalid(op.CodeNoApproval, "there is no approval %s", op.Quote(id)).
			WithHint("A person can list them with: belay approvals")
	}
	return a, err
}

// mayApprove keeps a token to its tenant's approvals, and from those of its own work.
// Handing a session back sends nothing, so anyone may.
func (dc *Decisions) mayApprove(ctx context.Context, who auth.Caller, id string) error {
	a, err := dc.Find(ctx, who, id)
	if err != nil || who.Principal == "" {
		return err
	}
	outcome, err := dc.Approvals.Outcome(ctx, id)
	if err != nil || outcome.Approval.HandsOver() {
		return err
	}
	own, err := dc.Starters.Includes(ctx, a.Owner, who.Principal)
	if own {
		return op.Denied("own_run", "%s started or took part in what %s is for, and nobody approves their own work", op.Quote(who.Principal), id).
			WithHint("Ask another approver. You may reject it")
	}
	return err
}
