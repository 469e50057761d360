package daemon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/alerts"
	"belay/internal/state/store"
)

// mostMishaps is how often a job's work is begun. As many turns again may only ask the site what became of it.
const mostMishaps = 5

const (
	// maxAskDoublings bounds the pause between two questions about a write that may yet land.
	maxAskDoublings = 9
	// A site that cannot say what became of a write is asked minAsks times, and until askGrace after the write
	// could last land. Then the row is left to a person.
	minAsks  = 3
	askGrace = 10 * time.Second
)

// settleUnseen ends a job that needs no browser to tell how.
func (t *turn) settleUnseen(ctx context.Context) (next store.JobOutcome, settled bool, err error) {
	d := t.d
	if t.job.Run == "" {
		return store.JobOutcome{EndedAs: run.Failed, Reason: t.job.Reason}, t.job.TransientFailures >= mostMishaps, nil
	}
	r, err := d.runs.Load(ctx, t.job.Tenant, t.job.Run)
	if err != nil {
		return next, false, err
	}
	if t.job.Approval != "" {
		outcome, err := d.Desk.Outcome(ctx, t.job.Approval)
		if err == nil && outcome.Stage == gate.Expired {
			err = d.runs.End(ctx, r, run.Stopped, "nobody decided on "+t.job.Approval+" before it expired")
		}
		if err := errors.Join(err, d.endIfRejected(ctx, outcome), d.Store.AwaitsPerson(ctx, t.lease, "")); err != nil {
			return next, false, err
		}
		if r, err = d.runs.Load(ctx, r.Tenant, r.ID); err != nil {
			return next, false, err
		}
	}
	sent, err := d.runs.Sent(ctx, r)
	t.quietAt = sent.QuietAt
	switch state := r.State(); {
	case err != nil:
		return next, false, err
	case (state == run.Failed || state == run.LoginFailed) && t.job.TransientFailures > 0 && t.job.TransientFailures < mostMishaps:
		t.setRun("") // the mishap ended it, with nothing sent
		return next, false, nil
	case r.Resumable() && (t.job.TransientFailures < mostMishaps || sent.Stands && t.job.TransientFailures < 2*mostMishaps):
		return next, false, nil
	}
	next, err = t.giveUp(ctx, r, t.job.Reason)
	return next, true, err
}

// conclude says what becomes of the job, now that its helper has ended.
func (t *turn) conclude(ctx context.Context, result op.Result) (store.JobOutcome, error) {
	d, id, reason := t.d, t.runID(), ""
	if result.Error != nil {
		reason = result.Error.Message
	}
	byMishap := t.metMishap(ctx, result)
	if id == "" || result.Run != "" && result.Run != id { // it never began, or another run has its key
		state := map[op.Status]string{op.StatusOK: run.Done, op.StatusDenied: run.Rejected, op.StatusUnknown: run.NeedsReconciliation}[result.Status]
		if state != run.Done && byMishap {
			return t.afterMishap(reason), nil
		}
		return store.JobOutcome{EndedAs: cmp.Or(state, run.Failed), Run: result.Run, Reason: reason}, nil
	}
	r, err := d.runs.Load(ctx, t.job.Tenant, id)
	if err != nil {
		return store.JobOutcome{}, err
	}
	sent, err := d.runs.Sent(ctx, r)
	again := store.JobOutcome{Reason: reason, Due: sent.QuietAt}
	switch state := r.State(); {
	case err != nil:
		return again, err
	case byMishap && r.Resumable():
		return t.afterMishap(reason), nil
	case byMishap && t.job.TransientFailures+1 < mostMishaps && (state == run.Failed || state == run.LoginFailed || state == run.Rejected):
		t.setRun("") // it sent nothing, so a new one may begin
		return t.afterMishap(reason), nil
	case !r.Resumable(), !sent.Stands:
		return t.giveUp(ctx, r, reason)
	}
	if !sent.NoReply { // the site had the write and answered it, so the queue only asks, and never repeats it
		again.TransientFailures = max(0, mostMishaps-t.job.TransientFailures)
	} else if !sent.QuietAt.Equal(t.quietAt) { // this turn sent it
		again.TransientFailures = 1
	}
	switch now := time.Now(); {
	case r.Task.Done == nil: // there is nothing to ask the site
		return t.giveUp(ctx, r, reason)
	case now.Before(sent.QuietAt):
		if soon := now.Add(time.Second << min(t.job.Attempt, maxAskDoublings)); soon.Before(sent.QuietAt) {
			again.Due = soon
		}
		if sent.QuietAt.Equal(t.quietAt) { // the first cause says the most
			again.Reason = cmp.Or(t.job.Reason, reason)
		}
		return again, nil
	case t.job.TransientFailures >= minAsks && now.After(sent.QuietAt.Add(askGrace)) && sent.QuietAt.Equal(t.quietAt):
		return t.giveUp(ctx, r, reason)
	}
	again.TransientFailures = max(1, again.TransientFailures)
	again.Due = time.Now().Add(time.Second << min(t.job.TransientFailures, minAsks))
	return again, nil
}

// metMishap reports whether a failure says nothing about the row, so that another turn may well succeed.
func (t *turn) metMishap(ctx context.Context, result op.Result) bool {
	passing := []string{
		"timeout",
		"busy",
		"cancelled",
		"internal",
		"signed_out",
		"bad_policy",
		string(policy.ReasonNoPolicy),
		"browser_gone",
		"session_lost",
		"crashed",
		"hung",
		"chrome_exited",
		"no_sandbox",
		"sandbox_ended",
		"approved_not_sent",
		"done_unchecked",
		"not_sent",
	}
	if result.Error == nil || op.HasCode(result.Err(), "rejected") || op.HasCode(result.Err(), "gave_up") {
		return false
	}
	return slices.Contains(passing, result.Error.Code) || t.d.Store.Outages() != t.outages ||
		t.wasHeldBack(ctx, result) ||
		t.d.lostBrowser(t.call) ||
		t.signedOut(ctx)
}

// wasHeldBack reports whether a freeze or a bad policy may be what stopped the turn, by whatever fault its helper met
// them.
func (t *turn) wasHeldBack(ctx context.Context, result op.Result) bool {
	d := t.d
	if slices.ContainsFunc(d.Freezes.List(), func(f store.Freeze) bool { return f.Session == t.call.Session }) {
		return false // another turn, in another session, would get round that freeze
	}
	if op.HasCode(result.Err(), "frozen") {
		return true
	}
	if !d.IsFrozen(t.job.Tenant, t.job.Site) && d.policy.lapses.Load() == t.lapses {
		return false
	}
	r, err := d.runs.Load(ctx, t.job.Tenant, t.runID())
	if err != nil {
		return true
	}
	sent, _ := d.runs.Sent(ctx, r) // an outage counts as a mishap by itself
	return !sent.Stands
}

func (t *turn) afterMishap(reason string) store.JobOutcome {
	next := store.JobOutcome{
		TransientFailures: 1,
		Reason:            reason,
		Due:               time.Now().Add(time.Second << min(t.job.TransientFailures, mostMishaps)),
	}
	if t.job.TransientFailures > 2*mostMishaps { // even giving up fails
		next.EndedAs = run.NeedsReconciliation
	}
	return next
}

// giveUp ends the job as its run has ended, after failing a run that is still open.
func (t *turn) giveUp(ctx context.Context, r *run.Run, reason string) (store.JobOutcome, error) {
	err := t.d.runs.End(ctx, r, run.Failed, reason)
	t.d.runs.KeepEvidence(ctx, r)
	return store.JobOutcome{EndedAs: r.State(), Run: r.ID, Reason: reason}, err
}

// afterJob does what a job's end means for whoever is on call, and for the rest of its batch.
func (t *turn) afterJob(end store.JobOutcome) {
	d, ctx := t.d, context.Background()
	var err error
	switch end.EndedAs {
	case run.NeedsReconciliation:
		d.raise(store.Owner{Tenant: t.job.Tenant, Session: t.call.Session, Run: end.Run}, alerts.PossibleDuplicate, "",
			end.Reason)
	case run.LoginFailed: // trying it for every row could lock the account
		err = d.stopJobs(ctx, t.batch, run.LoginFailed,
			"run "+end.Run+" could not sign in, so this row was not tried further")
	case run.Done:
		d.helpers.Unpin(end.Run)
	}
	if t.job.Login != "" {
		if more, _ := d.Store.BatchUnfinished(ctx, t.job.Batch); !more { // forgetting too soon costs one sign-in
			err = errors.Join(err, d.Vault.ForgetRun(t.job.Tenant, t.job.Batch))
		}
	}
	if err != nil {
		slog.Warn("after a queued run", "run", end.Run, "error", err)
	}
}
