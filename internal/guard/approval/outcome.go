package approval

import (
	"context"
	"errors"
	"fmt"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/state/store"
)

// Stage is how far something held has come.
type Stage string

// The stages. All but Pending and Granted are final.
const (
	Pending   Stage = "pending"   // undecided; Outcome.Approval is a new one if the page changed
	Granted   Stage = "granted"   // approved, but nothing is held: do the action again
	Sent      Stage = "sent"      // see Outcome.Write
	Performed Stage = "performed" // an effect was carried out
	Refused   Stage = "refused"   // approved, but a last check stopped it
	Rejected  Stage = "rejected"
	Expired   Stage = "expired"
	Withdrawn Stage = "withdrawn"
)

// Outcome is what came of something held.
type Outcome struct {
	Stage      Stage
	Approval   op.Approval
	By, Reason string    // who decided, and why
	Write      *op.Write // if it was sent
	InFlight   bool      // it is being carried out, or its reply is still awaited
	Result     op.Result // all this, as a command reports it

	row string // the write's id in the ledger
}

// Await waits until what is held under an approval has an outcome, and follows
// it to a new approval if its page changes. If ctx ends first it says how
// things stand: Pending, or Sent with an unknown write.
func (a *Approvals) Await(ctx context.Context, id string) (Outcome, error) {
	return a.await(ctx, id, true)
}

// Outcome says how an approval stands now, with no waiting.
func (a *Approvals) Outcome(ctx context.Context, id string) (Outcome, error) {
	outcome, _, err := a.look(ctx, id)
	return outcome, err
}

func (a *Approvals) await(ctx context.Context, id string, followSuccessor bool) (Outcome, error) {
	expiryCheck := time.NewTicker(time.Second) // an approval with no hold has no timer
	defer expiryCheck.Stop()
	for {
		changed := a.changes.Next()
		outcome, final, err := a.look(context.WithoutCancel(ctx), id)
		switch moved := err == nil && outcome.Approval.ID != id; {
		case moved && followSuccessor:
			id = outcome.Approval.ID
			continue
		case moved, final, err != nil:
			return outcome, err
		case ctx.Err() != nil:
			if h := a.hold(id); h != nil {
				h.Held.MarkUnknown()
			}
			return outcome, nil
		}
		select {
		case <-changed:
		case <-expiryCheck.C:
		case <-ctx.Done():
		}
	}
}

// look returns the outcome so far, and whether waiting could change it.
func (a *Approvals) look(ctx context.Context, id string) (outcome Outcome, final bool, err error) {
	stored, err := a.load(ctx, id)
	if err != nil {
		return Outcome{}, true, err
	}
	locked := a.Lock(stored.Owner)
	stored, err = a.load(ctx, id) // again, now that it cannot be decided here meanwhile
	if err == nil {
		locked.catchUp(stored)
	}
	h := locked.Hold(id)
	outcome, known := a.outcomes.Peek(id)
	locked.Unlock()
	final = true
	switch {
	case err != nil:
		return Outcome{}, true, err
	case known && outcome.Stage == Pending:
		return outcome, false, nil
	case known && outcome.row != "" && outcome.Result.Status == op.StatusUnknown: // it may have been settled since
		if row, err := a.store.Write(ctx, stored.Tenant, outcome.row); err == nil {
			row.Approval = id
			outcome = SentOutcome(row)
		}
	case known:
	case h != nil && !h.Waits():
		outcome, final = h.Held.Progress(), false
		outcome.InFlight = true
	default:
		outcome, final, err = a.fromStore(ctx, stored)
		if err != nil {
			return Outcome{}, true, err
		}
	}
	outcome.Approval, outcome.By, outcome.Reason = View(stored), stored.By, stored.Reason
	if outcome.Result.Approval == nil {
		outcome.Result.Approval = new(outcome.Approval)
	}
	return outcome, final, nil
}

// fromStore is the outcome as the database tells it, as after a restart.
func (a *Approvals) fromStore(ctx context.Context, stored store.Approval) (_ Outcome, final bool, err error) {
	ended := func(stage Stage, why *op.Error) (Outcome, bool, error) {
		return Outcome{Stage: stage, Result: op.Failure(why)}, true, nil
	}
	switch stored.State {
	case store.Pending:
		return PendingOutcome(View(stored)), false, nil
	case store.Approved:
		return ended(
			Granted,
			op.Failed(op.CodeApprovedNotSent, "%s is approved, but nothing is held any more, so nothing was sent",
				stored.ID).
				WithHint("Do the same action again: the same content on the same page goes through once"),
		)
	case store.Rejected:
		return ended(Rejected, RejectedError(stored))
	case store.Expired:
		return ended(Expired, lapsed(stored))
	case store.Withdrawn:
		return ended(Withdrawn, withdrawn(stored))
	case store.Used:
	}
	row, err := a.store.WriteApprovedBy(ctx, stored.ID)
	if errors.Is(err, store.ErrNotFound) {
		return ended(Performed,
			op.Unknown("outcome_unknown", "%s has been used, and its result was not kept", stored.ID).
				WithHint("Do not repeat it. Look on the site for its effect"))
	}
	return SentOutcome(row), row.State != store.Claimed, err
}

// PendingOutcome is that of an approval that waits.
func PendingOutcome(view op.Approval) Outcome {
	result := op.Failure(WaitingError(view))
	result.Approval = &view
	return Outcome{Stage: Pending, Approval: view, Result: result}
}

// SentOutcome is that of an approval whose write has left.
func SentOutcome(row store.Write) Outcome {
	write := ledger.Shown(row)
	result := op.Result{Status: op.StatusOK, Writes: []op.Write{write}}
	if err := ledger.Err(row); err != nil {
		result.Fail(err)
	} else {
		result.Text = fmt.Sprintf("ok %s: %s was sent and %s", row.Approval, ledger.Line(row), ledger.Fate(row))
	}
	return Outcome{Stage: Sent, Write: &write, Result: result, row: row.ID}
}
