package queue

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/alerts"
	"belay/internal/state/store"
)

// finishWithoutBrowser ends a job that needs no browser to tell how.
func (j *jobAttempt) finishWithoutBrowser(ctx context.Context) (next store.JobOutcome, finished bool, err error) {
	q, failures := j.q, j.job.TransientFailures
	if j.job.Run == "" {
		return store.JobOutcome{EndedAs: run.Failed, Reason: j.job.Reason}, failures >= maxTransientFailures, nil
	}
	r, err := q.Runs.Load(ctx, j.job.Tenant, j.job.Run)
	if err != nil {
		return next, false, err
	}
	if j.job.Approval != "" {
		outcome, err := q.Approvals.Outcome(ctx, j.job.Approval)
		if err == nil && outcome.Stage == approval.Expired {
			err = q.Runs.End(ctx, r, run.Stopped, "nobody decided on "+j.job.Approval+" before it expired")
		}
		err = errors.Join(err, q.Decisions.EndIfRejected(ctx, outcome), q.Store.AwaitsPerson(ctx, j.lease, ""))
		if err != nil {
			return next, false, err
		}
		if r, err = q.Runs.Load(ctx, r.Tenant, r.ID); err != nil {
			return next, false, err
		}
	}
	sent, err := q.Runs.Sent(ctx, r)
	j.quietAt = sent.QuietAt
	switch state := r.State(); {
	case err != nil:
		return next, false, err
	case (state == run.Failed || state == run.LoginFailed) && failures > 0 && failures < maxTransientFailures:
		j.setRun("") // a transient failure ended it, with nothing sent
		return next, false, nil
	case r.Resumable() && (failures < maxTransientFailures || sent.Stands && failures < 2*maxTransientFailures):
		return next, false, nil
	}
	next, err = j.giveUp(ctx, r, j.job.Reason)
	return next, true, err
}

// conclude says what becomes of the job, now that its helper has ended.
func (j *jobAttempt) conclude(ctx context.Context, result op.Result) (store.JobOutcome, error) {
	q, id, reason := j.q, j.runID(), ""
	if result.Error != nil {
		reason = result.Error.Message
	}
	transient := j.isTransient(ctx, result)
	if id == "" || result.Run != "" && result.Run != id { // it never began, or another run has its key
		state := map[op.Status]string{
			op.StatusOK: run.Done, op.StatusDenied: run.Rejected, op.StatusUnknown: run.NeedsReconciliation,
		}[result.Status]
		if state != run.Done && transient {
			return retryLater(j.job, reason, time.Now()), nil
		}
		return store.JobOutcome{EndedAs: cmp.Or(state, run.Failed), Run: result.Run, Reason: reason}, nil
	}
	r, err := q.Runs.Load(ctx, j.job.Tenant, id)
	if err != nil {
		return store.JobOutcome{}, err
	}
	sent, err := q.Runs.Sent(ctx, r)
	if err != nil {
		return store.JobOutcome{}, err
	}
	outcome, action := attemptEnd{
		job: j.job, reason: reason, transient: transient, now: time.Now(),
		runState: r.State(), resumable: r.Resumable(), canAsk: r.Task.Done != nil,
		sent: sent, sentNow: !sent.QuietAt.Equal(j.quietAt),
	}.decide()
	switch action {
	case endJob:
		return j.giveUp(ctx, r, reason)
	case beginNewRun:
		j.setRun("")
	}
	return outcome, nil
}

// isTransient reports whether a failure says nothing about the row, so that another attempt may well succeed.
func (j *jobAttempt) isTransient(ctx context.Context, result op.Result) bool {
	transientCodes := []string{
		op.CodeTimeout, op.CodeBusy, op.CodeCancelled, op.CodeInternal, op.CodeSignedOut, op.CodeBadPolicy,
		op.CodeBrowserGone, op.CodeSessionLost, op.CodeCrashed, op.CodeHung, op.CodeChromeExited,
		op.CodeNoSandbox, op.CodeSandboxEnded, op.CodeApprovedNotSent, op.CodeDoneUnchecked, op.CodeNotSent,
		string(policy.ReasonNoPolicy),
	}
	if result.Error == nil || op.HasCode(result.Err(), op.CodeRejected) || op.HasCode(result.Err(), op.CodeGaveUp) {
		return false
	}
	return slices.Contains(transientCodes, result.Error.Code) || j.q.Store.Outages() != j.outages ||
		j.wasHeldBack(ctx, result) ||
		j.q.Pool.LostBrowser(j.call) ||
		j.signedOut(ctx)
}

// wasHeldBack reports whether a freeze or a bad policy may be what stopped the attempt, by whatever fault its helper
// met them.
func (j *jobAttempt) wasHeldBack(ctx context.Context, result op.Result) bool {
	q := j.q
	if slices.ContainsFunc(q.Freezes.List(), func(f store.Freeze) bool { return f.Session == j.call.Session }) {
		return false // another attempt, in another session, would get round that freeze
	}
	if op.HasCode(result.Err(), op.CodeFrozen) {
		return true
	}
	if !q.Batches.IsFrozen(j.job.Tenant, j.job.Site) && q.Policy.Lapses() == j.lapses {
		return false
	}
	r, err := q.Runs.Load(ctx, j.job.Tenant, j.runID())
	if err != nil {
		return true
	}
	sent, _ := q.Runs.Sent(ctx, r) // an outage counts as a transient failure by itself
	return !sent.Stands
}

// giveUp ends the job as its run has ended, after failing a run that is still open.
func (j *jobAttempt) giveUp(ctx context.Context, r *run.Run, reason string) (store.JobOutcome, error) {
	err := j.q.Runs.End(ctx, r, run.Failed, reason)
	j.q.Runs.KeepEvidence(ctx, r)
	if r.State() == run.Done && len(r.Checkpoint().Done.Duplicates) > 0 {
		reason = op.DuplicateReason
	}
	return store.JobOutcome{EndedAs: r.State(), Run: r.ID, Reason: reason}, err
}

// afterJob does what a job's end means for whoever is on call, and for the rest of its batch.
func (j *jobAttempt) afterJob(end store.JobOutcome) {
	q, ctx := j.q, context.Background()
	var err error
	switch end.EndedAs {
	case run.NeedsReconciliation:
		owner := store.Owner{Tenant: j.job.Tenant, Session: j.call.Session, Run: end.Run}
		q.Alerts.Raise(owner, alerts.PossibleDuplicate, "", end.Reason)
	case run.LoginFailed: // trying it for every row could lock the account
		err = q.Batches.stopJobs(ctx, j.batch, run.LoginFailed,
			"run "+end.Run+" could not sign in, so this row was not tried further")
	case run.Done:
		q.Helpers.Unpin(end.Run)
	}
	if j.job.Login != "" {
		if more, _ := q.Store.BatchUnfinished(ctx, j.job.Batch); !more { // forgetting too soon costs one sign-in
			err = errors.Join(err, q.Vault.ForgetRun(j.job.Tenant, j.job.Batch))
		}
	}
	if err != nil {
		slog.Warn("after a queued run", "run", end.Run, "error", err)
	}
}
