package daemon

import (
	"cmp"
	"context"
	"time"

	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/session"
	"belay/internal/state/store"
)

const (
	// crowdedAfter is how long a run that waits for approval keeps its browser while other jobs want one.
	crowdedAfter = time.Second
	// lookEvery is how often a waiting turn looks at what no signal tells it of.
	lookEvery = 500 * time.Millisecond
)

// awaitDecision returns when what is held has been decided, or has been let go of for the job to wait with no browser.
func (t *turn) awaitDecision(ctx context.Context, held op.Approval) (parked bool, err error) {
	d := t.d
	if decided, err := t.approveBeforehand(ctx, held, t.batch); decided || err != nil {
		return false, err
	}
	if err := d.Store.AwaitsPerson(ctx, t.lease, held.ID); err != nil {
		return false, err
	}
	began, asked := time.Now(), t.batch.ID
	err = t.until(ctx, held, func() bool {
		// The file may have been submitted again, with --approve. An error is met by the next look.
		if batch, err := d.Store.BatchOfJob(ctx, t.job.ID); err == nil && batch.ID != asked {
			asked = batch.ID
			if decided, _ := t.approveBeforehand(ctx, held, batch); decided {
				return true
			}
		}
		waited, rules := time.Since(began), cmp.Or(d.policy.current(), policy.Default())
		switch {
		case session.IsHandoff(held): // the person needs this very page
			return false
		case wake.Closed(t.draining), waited >= rules.Queue.ParkAfter:
		case waited < crowdedAfter:
			return false
		default:
			if crowded, _ := d.Store.HasJobs(ctx, true); !crowded { // an error is met by the next look
				return false
			}
		}
		parked = d.Desk.LetGo(held.ID)
		return parked
	})
	if err != nil || parked {
		return parked, err
	}
	return false, d.Store.AwaitsPerson(ctx, t.lease, "")
}

// approveBeforehand applies the approval that a batch was given to a write that its task foresees.
// Any other needs a person.
func (t *turn) approveBeforehand(ctx context.Context, held op.Approval, batch store.Batch) (decided bool, err error) {
	if batch.ApprovedBy == "" || !held.Foreseen {
		return false, nil
	}
	r, err := t.d.runs.Load(ctx, held.Tenant, held.Run)
	if err != nil || r.Task.Hash != batch.TaskHash {
		return false, err
	}
	waiting, cancel := context.WithTimeout(ctx, t.waitFor(held).Timeout)
	defer cancel()
	outcome, err := t.d.Desk.Approve(waiting, held.ID, batch.ApprovedBy)
	if err != nil { // as when it is frozen, or has been decided meanwhile
		return false, ctx.Err()
	}
	call := t.call.With("approve", op.Args{"reason": "batch " + batch.ID + " was approved beforehand"})
	t.d.recordDecision(ctx, caller{principal: batch.ApprovedBy}, call, outcome.Approval, outcome.Result)
	return true, nil
}

// until waits while an approval is pending, unless enough says that it need not.
func (t *turn) until(ctx context.Context, held op.Approval, enough func() bool) error {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		changed := t.d.Desk.Changed()
		outcome, err := t.d.Desk.Outcome(ctx, held.ID)
		if err == nil && (outcome.Stage != gate.Pending || outcome.Approval.ID != held.ID || enough()) {
			return nil
		}
		if err == nil && t.d.live(t.call) == nil {
			return op.Failed("session_lost", "its browser ended while it waited for %s", held.ID)
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
