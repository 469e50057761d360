package approval

import (
	"context"
	"errors"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/faults"
	"belay/internal/state/store"
)

// Approve sends what is held, at once, and returns the outcome. If nothing is
// held any more, the approval stays as a grant for the same content. The error
// is for an approval that this call did not decide.
func (a *Approvals) Approve(ctx context.Context, id, by string) (Outcome, error) {
	h, err := a.decide(ctx, id, true, by, "")
	if err != nil {
		return Outcome{}, err
	}
	faults.Crash("after-approve")
	if h != nil {
		go a.carryOut(h) // it must end properly even if the approver hangs up
	}
	outcome, err := a.await(ctx, id, false)
	if outcome.Stage == Granted {
		outcome.Result = op.OK("approved " + id +
			", but nothing is held any more: it will be sent when the same action is done again")
		outcome.Result.Approval = &outcome.Approval
	}
	return outcome, err
}

// Reject refuses what is held. It is never sent.
func (a *Approvals) Reject(ctx context.Context, id, by, reason string) error {
	_, err := a.decide(ctx, id, false, by, reason)
	return err
}

// decide records a decision. It returns the hold, taken, if there is one to carry out.
func (a *Approvals) decide(ctx context.Context, id string, approve bool, by, reason string) (*Hold, error) {
	row, err := a.load(ctx, id)
	if err != nil {
		return nil, err
	}
	locked := a.Lock(row.Owner)
	defer locked.Unlock()
	h := locked.Hold(id)
	if h != nil && approve {
		if err := h.Held.Check(); err != nil {
			return nil, err
		}
	}
	defer a.Notify()
	err = a.store.Decide(ctx, id, approve, by, reason)
	switch {
	case errors.Is(err, store.ErrNotPending):
		return nil, a.whyNotPending(ctx, id)
	case err != nil, h == nil:
		return nil, err
	case !approve:
		locked.Drop(h, RejectedError(store.Approval{ID: id, By: by, Reason: reason}))
		return nil, nil
	}
	h.take()
	return h, nil
}

func (a *Approvals) whyNotPending(ctx context.Context, id string) error {
	row, err := a.load(ctx, id)
	if err != nil {
		return err
	}
	return notPending(row)
}

// take ends a hold's waiting, for it to be carried out. Its owner must be locked.
func (h *Hold) take() {
	h.Held.Take()
	h.taken.Store(true)
}

func (a *Approvals) carryOut(h *Hold) {
	// This stands only after a panic.
	why := op.Unknown(op.CodeInternal, "belay failed while it carried out %s", h.View.ID).
		WithHint("Look at the site before you repeat it")
	outcome := Outcome{Stage: Refused, Result: op.Failure(why)}
	contain.Run("carrying out an approval", func() { outcome = h.Held.CarryOut() })
	locked := a.Lock(h.owner)
	defer locked.Unlock()
	if outcome.Stage != "" {
		a.Remember(h.View.ID, outcome)
	}
	locked.Drop(h, nil)
}

// WithdrawAll ends an owner's pending and unused approvals, as when a run ends.
func (a *Approvals) WithdrawAll(ctx context.Context, owner store.Owner, reason string) error {
	locked := a.Lock(owner)
	defer locked.Unlock()
	rows, err := a.store.Approvals(ctx, owner)
	for _, row := range rows {
		if row.State == store.Pending || row.State == store.Approved {
			err = errors.Join(err, locked.Withdraw(ctx, row.ID, reason))
		}
	}
	return err
}

// Forget deletes a session that was closed on purpose, after its gate has closed.
// Its approvals outside a run end with it.
func (a *Approvals) Forget(ctx context.Context, tenant, session string) error {
	defer a.Notify()
	return a.store.DeleteSession(ctx, tenant, session)
}
