package gate

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/state/store"
)

// redirectWait is how long the browser has to follow a 307 or 308.
const redirectWait = 5 * time.Second

// Pending lists what waits for a decision, oldest first. An empty tenant means all.
func (d *Desk) Pending(ctx context.Context, tenant string) ([]op.Approval, error) {
	stored, err := d.store.PendingApprovals(ctx, tenant)
	views := make([]op.Approval, len(stored))
	for i, a := range stored {
		views[i] = viewOf(a)
	}
	return views, err
}

// Approve sends what is held, at once, and returns the outcome. If nothing is
// held any more, the approval stays as a grant for the same content. The error
// is for an approval that this call did not decide.
func (d *Desk) Approve(ctx context.Context, id, by string) (Outcome, error) {
	h, err := d.decide(ctx, id, true, by, "")
	if err != nil {
		return Outcome{}, err
	}
	faults.Crash("after-approve")
	if h != nil {
		go h.carryOut() // it must end properly even if the approver hangs up
	}
	outcome, err := d.await(ctx, id, false)
	if outcome.Stage == Granted {
		outcome.Result = op.OK(
			"approved " + id + ", but nothing is held any more: it will be sent when the same action is done again",
		)
		outcome.Result.Approval = &outcome.Approval
	}
	return outcome, err
}

// Reject refuses what is held. It is never sent.
func (d *Desk) Reject(ctx context.Context, id, by, reason string) error {
	_, err := d.decide(ctx, id, false, by, reason)
	return err
}

// decide records a decision. It returns the hold, taken, if there is one to carry out.
func (d *Desk) decide(ctx context.Context, id string, approve bool, by, reason string) (*hold, error) {
	d.deciding.Lock()
	defer d.deciding.Unlock()
	h := d.holds[id]
	if h != nil && approve {
		if err := h.gate.checkFrozen(h.origin); err != nil {
			return nil, err
		}
	}
	decideErr := d.store.Decide(ctx, id, approve, by, reason)
	if decideErr != nil && !errors.Is(decideErr, store.ErrNotPending) {
		return nil, decideErr
	}
	defer d.changes.Notify()
	if decideErr != nil {
		a, err := d.approval(ctx, id)
		if err != nil {
			return nil, err
		}
		return nil, notPending(a)
	}
	if h == nil {
		return nil, nil
	}
	if !approve {
		d.drop(h, rejected(store.Approval{ID: id, By: by, Reason: reason}))
		return nil, nil
	}
	h.take()
	return h, nil
}

// take ends a hold's waiting, for it to be carried out. It needs the desk's lock.
func (h *hold) take() {
	for _, w := range h.writes {
		h.gate.countDeciding(w.step, +1) // a step that is still open must not report ok meanwhile
	}
	h.taken.Store(true)
}

// WithdrawAll ends an owner's pending and unused approvals, as when a run ends.
func (d *Desk) WithdrawAll(ctx context.Context, owner store.Owner, reason string) error {
	d.deciding.Lock()
	defer d.deciding.Unlock()
	defer d.changes.Notify()
	approvals, err := d.store.Approvals(ctx, owner)
	for _, a := range approvals {
		if a.State != store.Pending && a.State != store.Approved {
			continue
		}
		err = errors.Join(err, d.store.Withdraw(ctx, a.ID, reason))
		if h := d.holds[a.ID]; h != nil && h.waits() {
			d.drop(h, nil)
		}
	}
	return err
}

// Forget deletes a session that was closed on purpose, after its gate's Close.
// Its approvals outside a run end with it.
func (d *Desk) Forget(ctx context.Context, tenant, session string) error {
	defer d.changes.Notify()
	return d.store.DeleteSession(ctx, tenant, session)
}

// carryOut does what was approved, if the page is still as the approver saw it.
func (h *hold) carryOut() {
	g, d := h.gate, h.gate.desk
	writes := h.writes
	ctx, cancel := context.WithTimeout(g.ctx, 2*siteCheckTimeout)
	defer cancel()

	var outcome Outcome
	var err error
	var sent *flight
	h.writes = slices.DeleteFunc(slices.Clone(writes), func(w *write) bool { return w.isGone() })
	if len(h.writes) == 0 && h.effect == nil {
		err = errGone
	} else if now := g.readPage(ctx, h.page.tab); h.outdatedBy(now) {
		outcome, err = h.askAgain(ctx, now)
	} else if h.effect != nil {
		outcome, err = h.effect.run(ctx, h.view.ID)
	} else {
		sent, err = h.sendNewest(ctx)
	}

	if err != nil && !errors.Is(err, errGone) && g.ctx.Err() == nil {
		why := g.redactError(op.AsError(err))
		outcome = Outcome{Stage: Refused, Result: op.Failure(why)}
		if withdrawErr := d.store.Withdraw(context.WithoutCancel(ctx), h.view.ID, why.Message); withdrawErr != nil {
			outcome.Result.Say("The approval could not be withdrawn: " + withdrawErr.Error())
		}
		for _, w := range h.writes {
			g.tell(event{step: w.step, denial: why})
		}
	}
	for _, w := range writes {
		if (sent == nil || w != sent.write) && (outcome.Stage != Pending || !slices.Contains(h.writes, w)) {
			w.abort()
		}
		g.countDeciding(w.step, -1)
	}
	if sent != nil {
		outcome = h.follow(sent)
	}
	d.deciding.Lock()
	defer d.deciding.Unlock()
	if outcome.Stage != "" {
		d.remember(h.view.ID, outcome)
	}
	h.writes = nil
	d.drop(h, nil)
}

func (h *hold) outdatedBy(now page) bool {
	return now.version != "" && now.version != h.page.version && now.version != h.pageAtHold.version &&
		!faults.Off("page-version")
}

// askAgain moves what is held to a new approval, which shows the page as it is now.
func (h *hold) askAgain(ctx context.Context, now page) (Outcome, error) {
	g, d := h.gate, h.gate.desk
	d.deciding.Lock()
	defer d.deciding.Unlock()
	q := h.question
	q.page, q.pageAtHold = now, now
	q.describe = func([]store.Approval) op.Approval {
		view := h.view
		view.Foreseen = false
		view.Differences = g.pageChanges("since "+h.view.ID, h.page, now)
		return view
	}
	next, err := g.create(ctx, q, nil)
	if err == nil {
		err = d.supersede(ctx, h.view.ID, next)
	}
	if err != nil {
		return Outcome{}, err
	}
	next.effect = h.effect
	for _, w := range h.writes {
		next.attach(w)
	}
	return pendingOutcome(next.view), nil
}

func (h *hold) sendNewest(ctx context.Context) (*flight, error) {
	w := h.writes[len(h.writes)-1]
	// The policy or the session's limits may have tightened while it waited.
	if err := h.gate.judge(w.Request, w.action, false).Err(); err != nil {
		return nil, err
	}
	return w.send(ctx, grant{spend: h.view.ID})
}

// follow waits for the outcome of a write and of those that its redirects lead to.
func (h *hold) follow(f *flight) Outcome {
	for {
		h.flight.Store(f)
		<-f.landed
		h.gate.mu.Lock()
		row, redirects := f.row, f.redirects()
		h.gate.mu.Unlock()
		row.Approval = h.view.ID
		if !redirects {
			return sentOutcome(row)
		}
		select {
		case f = <-f.followed:
			if f != nil {
				continue
			}
		case <-time.After(redirectWait):
		case <-h.gate.ctx.Done():
		}
		outcome := sentOutcome(row)
		outcome.Result.Fail(op.Failed("redirect_not_followed", "%s was answered %d %s, and has not been sent on to %s",
			requestLine(row.Method, row.URL), row.Status, http.StatusText(row.Status), op.Quote(row.Location)).
			WithHint("Look at the page: the new address may be refused, or held for its own approval"))
		return outcome
	}
}
