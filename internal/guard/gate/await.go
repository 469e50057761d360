package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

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
func (d *Desk) Await(ctx context.Context, id string) (Outcome, error) { return d.await(ctx, id, true) }

// Outcome says how an approval stands now, with no waiting.
func (d *Desk) Outcome(ctx context.Context, id string) (Outcome, error) {
	outcome, _, err := d.look(ctx, id)
	return outcome, err
}

func (d *Desk) await(ctx context.Context, id string, followSuccessor bool) (Outcome, error) {
	expiryCheck := time.NewTicker(time.Second) // an approval with no hold has no timer
	defer expiryCheck.Stop()
	for {
		changed := d.changes.Next()
		outcome, final, err := d.look(context.WithoutCancel(ctx), id)
		switch moved := err == nil && outcome.Approval.ID != id; {
		case moved && followSuccessor:
			id = outcome.Approval.ID
			continue
		case moved, final, err != nil:
			return outcome, err
		case ctx.Err() != nil:
			d.doubt(id)
			return outcome, nil
		}
		select {
		case <-changed:
		case <-expiryCheck.C:
		case <-ctx.Done():
		}
	}
}

// doubt marks an approval's write unknown if it is still in flight.
func (d *Desk) doubt(id string) {
	d.deciding.Lock()
	h := d.holds[id]
	d.deciding.Unlock()
	if h != nil {
		if f := h.flight.Load(); f != nil {
			f.doubt("no reply came in time")
		}
	}
}

// look returns the outcome so far, and whether waiting could change it.
func (d *Desk) look(ctx context.Context, id string) (outcome Outcome, final bool, err error) {
	d.deciding.Lock()
	a, err := d.approval(ctx, id)
	if err == nil {
		d.catchUp(a)
	}
	h := d.holds[id]
	outcome, known := d.outcomes[id]
	d.deciding.Unlock()
	final = true
	switch {
	case err != nil:
		return Outcome{}, true, err
	case known && outcome.Stage == Pending:
		return outcome, false, nil
	case known && outcome.row != "" && outcome.Result.Status == op.StatusUnknown: // it may have been settled since
		if row, err := d.store.Write(ctx, a.Tenant, outcome.row); err == nil {
			row.Approval = id
			outcome = sentOutcome(row)
		}
	case known:
	case h != nil && !h.waits():
		outcome, final = h.progress(), false
		outcome.InFlight = true
	default:
		if outcome, final, err = d.stored(ctx, a); err != nil {
			return Outcome{}, true, err
		}
	}
	outcome.Approval, outcome.By, outcome.Reason = viewOf(a), a.By, a.Reason
	if outcome.Result.Approval == nil {
		outcome.Result.Approval = new(outcome.Approval)
	}
	return outcome, final, nil
}

// progress is the outcome of a hold that is being carried out.
func (h *hold) progress() Outcome {
	f := h.flight.Load()
	if f == nil {
		return Outcome{
			Stage: Sent,
			Result: op.Failure(op.Unknown("in_progress", "%s is approved and is being carried out", h.view.ID).
				WithHint("Do not repeat it. Run: belay wait --approval %s", h.view.ID)),
		}
	}
	h.gate.mu.Lock()
	defer h.gate.mu.Unlock()
	row := f.row
	row.Approval = h.view.ID
	if f.redirects() {
		row.Outcome = store.Outcome{State: store.Claimed}
	}
	return sentOutcome(row)
}

// stored is the outcome as the database tells it, as after a restart.
func (d *Desk) stored(ctx context.Context, a store.Approval) (outcome Outcome, final bool, err error) {
	ended := func(stage Stage, why *op.Error) (Outcome, bool, error) {
		return Outcome{Stage: stage, Result: op.Failure(why)}, true, nil
	}
	switch a.State {
	case store.Pending:
		return pendingOutcome(viewOf(a)), false, nil
	case store.Approved:
		return ended(
			Granted,
			op.Failed("approved_not_sent", "%s is approved, but nothing is held any more, so nothing was sent", a.ID).
				WithHint("Do the same action again: the same content on the same page goes through once"),
		)
	case store.Rejected:
		return ended(Rejected, rejected(a))
	case store.Expired:
		return ended(Expired, expired(a.ID))
	case store.Withdrawn:
		return ended(Withdrawn, withdrawn(a))
	case store.Used:
	}
	row, err := d.store.WriteApprovedBy(ctx, a.ID)
	if errors.Is(err, store.ErrNotFound) {
		return ended(Performed, op.Unknown("outcome_unknown", "%s has been used, and its result was not kept", a.ID).
			WithHint("Do not repeat it. Look on the site for its effect"))
	}
	return sentOutcome(row), row.State != store.Claimed, err
}

func (d *Desk) approval(ctx context.Context, id string) (store.Approval, error) {
	a, err := d.store.Approval(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return a, noSuchApproval(id)
	}
	return a, err
}

// remember keeps an outcome for those who ask later. It needs the desk's lock.
func (d *Desk) remember(id string, outcome Outcome) {
	const most = 256
	if _, known := d.outcomes[id]; !known {
		d.finished = append(d.finished, id)
	}
	d.outcomes[id] = outcome
	if len(d.finished) > most {
		delete(d.outcomes, d.finished[0])
		d.finished = d.finished[1:]
	}
	d.changes.Notify()
}

func pendingOutcome(view op.Approval) Outcome {
	result := op.Failure(waitingFor(view))
	result.Approval = &view
	return Outcome{Stage: Pending, Approval: view, Result: result}
}

func sentOutcome(row store.Write) Outcome {
	write := Shown(row)
	result := op.Result{Status: op.StatusOK, Writes: []op.Write{write}}
	if err := writeError(row); err != nil {
		result.Fail(err)
	} else {
		result.Text = fmt.Sprintf("ok %s: %s was sent and %s", row.Approval, requestLine(row.Method, row.URL),
			fate(row))
	}
	return Outcome{Stage: Sent, Write: &write, Result: result, row: row.ID}
}

// viewOf is a stored approval as the approver sees it.
func viewOf(a store.Approval) op.Approval {
	var view op.Approval
	if err := json.Unmarshal(a.Content, &view); err != nil {
		view = op.Approval{Summary: a.Target, Warnings: []string{"its stored content cannot be read; reject it"}}
	}
	view.ID, view.State, view.PageVersion, view.Expires = a.ID, string(a.State), a.PageVersion, a.Expires
	view.Tenant, view.Session, view.Run = a.Tenant, a.Session, a.Run
	return view
}
