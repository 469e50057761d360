package runner

import (
	"context"
	"errors"

	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/session"
	"belay/internal/state/store"
)

func (rn *Runner) Resume(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id, err := rn.Pool.RunNamed(ctx, call)
	if err == nil && id == "" {
		err = op.Invalid("no_run", "session %s has no run to resume", op.Quote(call.Session)).
			WithHint("Name one. belay status lists the latest")
	}
	if err != nil {
		return op.Result{}, err
	}
	r, err := rn.Runs.Load(ctx, call.Tenant, id)
	if err == nil && r.Resumable() {
		err = rn.checkNotRehearsal(ctx, r)
	}
	if err != nil {
		return op.Result{}, err
	}
	result, err := rn.ResumeRun(ctx, who, call, r)
	result.HelperSkipped = true
	if err != nil || result.Status != op.StatusOK {
		return result, err
	}
	r, err = rn.Runs.Load(ctx, call.Tenant, id)
	switch {
	case err != nil:
		return result, err
	case r.IsMidway():
	case who.AtConsole && rn.Runs.CanStartOver(ctx, r): // no agent is there to go on with it
		if started := rn.startOver(ctx, who, call, r); started.Status != op.StatusOK {
			started.Run, started.HelperSkipped = r.ID, true
			return started, nil
		}
	default:
		return result, nil
	}
	return rn.Helpers.GoOn(ctx, helperHost{rn, who}, call, r.Task), nil
}

// startOver gives a run the browser that a new run would have, as its helper expects.
// One with a login keeps its own, which resuming has just signed in.
func (rn *Runner) startOver(ctx context.Context, who auth.Caller, call op.Call, r *run.Run) op.Result {
	if r.Task.Login != nil || len(r.Checkpoint().Accounts) > 0 {
		return op.OK("")
	}
	slot := rn.Pool.Slot(call)
	slot.Lock()
	err := errors.Join(slot.Empty(ctx), rn.Runs.ForgetCookies(r))
	slot.Unlock()
	if err != nil {
		return op.Failure(err)
	}
	s, err := rn.TakeOver(ctx, call, r)
	if err != nil {
		return op.Failure(err)
	}
	return rn.OpenStart(ctx, who, s, r, call)
}

// ResumeRun gives a run a new browser, and asks the site what became of it.
func (rn *Runner) ResumeRun(ctx context.Context, who auth.Caller, call op.Call, r *run.Run) (op.Result, error) {
	if !r.Resumable() {
		return rn.Runs.Outcome(ctx, r)
	}
	if err := rn.checkNotQueued(ctx, who, r.ID); err != nil {
		return op.Result{Run: r.ID}, err
	}
	end, free := rn.Runs.BeginResume(r.ID)
	if !free {
		return op.Result{Run: r.ID}, op.Failed(op.CodeBusy, "run %s is being resumed by another command", r.ID).
			WithHint("See belay status %s", r.ID)
	}
	defer end()
	r, err := rn.Runs.Load(ctx, r.Tenant, r.ID) // another command may just have done so
	if job := jobOf(who); err == nil && job != nil {
		err = job.Attach(ctx, r)
	}
	if err != nil {
		return op.Result{}, err
	} else if !r.Resumable() {
		return rn.Runs.Outcome(ctx, r)
	}
	s, err := rn.TakeOver(ctx, call, r)
	if err != nil {
		return op.Result{Run: r.ID}, err
	}
	return rn.Runs.Resume(ctx, rn.signIn(who, s, r, call)), nil
}

// TakeOver gives a run a new browser in the caller's session, with the run's cookies and the limits of both.
func (rn *Runner) TakeOver(ctx context.Context, call op.Call, r *run.Run) (*session.Session, error) {
	slot := rn.Pool.Slot(call)
	slot.Lock()
	defer slot.Unlock()
	config, live, err := rn.successorConfig(ctx, call)
	own := config.Task != nil && config.Task.Run == r.ID
	if err == nil && !own && config.Task != nil {
		err = rn.leaveRun(ctx, call, config.Task.Run, live)
	}
	if err == nil && !own {
		err = errors.Join(rn.evict(ctx, call, r), rn.Runs.Restore(r, &config))
	}
	if err == nil {
		err = slot.Empty(ctx)
	}
	if err == nil {
		err = rn.Runs.TakeOver(ctx, r, call.Session)
	}
	if err != nil {
		return nil, err
	}
	config.Task, config.Scope = rn.Runs.Terms(r), r.Confine(config.Scope)
	return rn.Pool.CreateSession(ctx, slot, config)
}

// evict closes the session that had r, if that is not the caller's.
func (rn *Runner) evict(ctx context.Context, call op.Call, r *run.Run) error {
	row, err := rn.Store.Run(ctx, r.Tenant, r.ID)
	if err != nil || row.Session == call.Session {
		return err
	}
	call.Session = row.Session
	slot := rn.Pool.Slot(call)
	if !slot.TryLock() { // waiting, with another slot held, could deadlock
		return op.Failed(op.CodeBusy, "session %s, which has run %s, is busy", op.Quote(row.Session), r.ID).
			WithHint("Try again")
	}
	defer slot.Unlock()
	if record, err := rn.Pool.Stored(ctx, call); err != nil || record.Run != r.ID {
		return err
	}
	return errors.Join(slot.Empty(ctx), rn.Approvals.Forget(ctx, call.Tenant, call.Session))
}

// startAgain answers a start whose key an earlier run has had, resuming one that was cut off.
// It gives nil if a new run may begin.
func (rn *Runner) startAgain(
	ctx context.Context, who auth.Caller, call op.Call, bound *task.Bound,
) (*op.Result, error) {
	earlier, err := rn.Runs.Earlier(ctx, call.Tenant, bound)
	if earlier == nil {
		return nil, err
	}
	row, err := rn.Store.Run(ctx, earlier.Tenant, earlier.ID)
	if err != nil {
		return nil, err
	}
	holder := op.Call{Tenant: row.Tenant, Session: row.Session}
	underWay := row.State == run.Open &&
		(rn.Pool.Live(holder) != nil || row.Session != call.Session && rn.Pool.IsOpening(holder))
	resumes := !underWay && rn.checkNotQueued(ctx, who, earlier.ID) == nil &&
		earlier.Resumable() && earlier.Task.Hash == bound.Hash && who.Sees(row.Session)
	if !resumes {
		return rn.Runs.Again(ctx, earlier)
	}
	result, err := rn.ResumeRun(ctx, who, call, earlier)
	return &result, err
}

// checkNotQueued keeps a run that the queue is carrying out from being taken up by anyone else.
func (rn *Runner) checkNotQueued(ctx context.Context, who auth.Caller, run string) error {
	job, err := rn.Store.JobOfRun(ctx, run)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && jobOf(who) != nil && jobOf(who).ID() == job.ID:
		return nil
	case err != nil:
		return err
	}
	return op.Failed("queued", "run %s is of batch %s, and the queue goes on with it", run, job.Batch).
		WithHint("See belay batch status %s", job.Batch)
}
