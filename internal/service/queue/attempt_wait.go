package queue

import (
	"context"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

const (
	// crowdedAfter is how long a run that waits for approval keeps its browser while other jobs want one.
	crowdedAfter = time.Second
	// lookEvery is how often a waiting attempt looks at what no signal tells it of.
	lookEvery = 500 * time.Millisecond
)

// awaitDecision returns when what is held has been decided, or has been let go of for the job to wait with no browser.
func (j *jobAttempt) awaitDecision(ctx context.Context, held op.Approval) (parked bool, err error) {
	q := j.q
	if decided, err := j.approveBeforehand(ctx, held, j.batch); decided || err != nil {
		return false, err
	}
	if err := q.Store.AwaitsPerson(ctx, j.lease, held.ID); err != nil {
		return false, err
	}
	began, asked := time.Now(), j.batch.ID
	err = j.until(ctx, held, func() bool {
		// The file may have been submitted again, with --approve. An error is met by the next look.
		if batch, err := q.Store.BatchOfJob(ctx, j.job.ID); err == nil && batch.ID != asked {
			asked = batch.ID
			if decided, _ := j.approveBeforehand(ctx, held, batch); decided {
				return true
			}
		}
		waited, rules := time.Since(began), q.Policy.CurrentOrDefault()
		switch {
		case held.HandsOver(): // the person needs this very page
			return false
		case wake.Closed(j.draining), waited >= rules.Queue.ParkAfter:
		case waited < crowdedAfter:
			return false
		default:
			if crowded, _ := q.Store.HasDueJobs(ctx); !crowded { // an error is met by the next look
				return false
			}
		}
		parked = q.Approvals.LetGo(held.ID)
		return parked
	})
	if err != nil || parked {
		return parked, err
	}
	return false, q.Store.AwaitsPerson(ctx, j.lease, "")
}

// approvalCovers reports whether a batch was approved beforehand, and with the task that r runs.
func approvalCovers(batch store.Batch, r *run.Run) bool {
	return batch.ApprovedBy != "" && r.Task.Hash == batch.TaskHash
}

// approveBeforehand applies the approval that a batch was given to a write that its task foresees.
// Any other needs a person.
func (j *jobAttempt) approveBeforehand(
	ctx context.Context, held op.Approval, batch store.Batch,
) (decided bool, err error) {
	if batch.ApprovedBy == "" || !held.Foreseen {
		return false, nil
	}
	r, err := j.q.Runs.Load(ctx, held.Tenant, held.Run)
	if err != nil || !approvalCovers(batch, r) {
		return false, err
	}
	waiting, cancel := context.WithTimeout(ctx, j.waitFor(held).Timeout)
	defer cancel()
	outcome, err := j.q.Approvals.Approve(waiting, held.ID, batch.ApprovedBy)
	if err != nil { // as when it is frozen, or has been decided meanwhile
		return false, ctx.Err()
	}
	call := j.call.With("approve", op.Args{"reason": "batch " + batch.ID + " was approved beforehand"})
	j.q.Decisions.Record(ctx, auth.Caller{Principal: batch.ApprovedBy}, call, outcome.Approval, outcome.Result)
	return true, nil
}

// until waits while an approval is pending, unless enough says that it need not.
func (j *jobAttempt) until(ctx context.Context, held op.Approval, enough func() bool) error {
	ticker := time.NewTicker(lookEvery)
	defer ticker.Stop()
	for {
		changed := j.q.Approvals.Changed()
		outcome, err := j.q.Approvals.Outcome(ctx, held.ID)
		if err == nil && (outcome.Stage != approval.Pending || outcome.Approval.ID != held.ID || enough()) {
			return nil
		}
		if err == nil && j.q.Pool.Live(j.call) == nil {
			return op.Failed(op.CodeSessionLost, "its browser ended while it waited for %s", held.ID)
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
