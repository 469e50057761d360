package daemon

import (
	"context"
	"errors"

	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/session"
)

func (d *Daemon) resume(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	id, err := d.runNamed(ctx, call)
	if err == nil && id == "" {
		err = op.Invalid("no_run", "session %s has no run to resume", op.Quote(call.Session)).
			WithHint("Name one. belay status lists the latest")
	}
	if err != nil {
		return op.Result{}, err
	}
	r, err := d.runs.Load(ctx, call.Tenant, id)
	if err != nil {
		return op.Result{}, err
	}
	return d.resumeRun(ctx, who, call, r)
}

// runNamed is the run that a call names, or else its session's, or "".
func (d *Daemon) runNamed(ctx context.Context, call op.Call) (string, error) {
	if id := call.Args.String("run"); id != "" {
		return id, nil
	}
	record, err := d.stored(ctx, call)
	return record.Run, err
}

func (d *Daemon) resumeRun(ctx context.Context, who caller, call op.Call, r *run.Run) (op.Result, error) {
	if !r.Resumable() {
		return d.runs.Outcome(ctx, r)
	}
	if err := d.checkNotQueued(ctx, who, r.ID); err != nil {
		return op.Result{Run: r.ID}, err
	}
	end, free := d.runs.BeginResume(r.ID)
	if !free {
		return op.Result{
				Run: r.ID,
			}, op.Failed("busy", "run %s is being resumed by another command", r.ID).
				WithHint("See belay status %s", r.ID)
	}
	defer end()
	r, err := d.runs.Load(ctx, r.Tenant, r.ID) // another command may just have done so
	if err == nil && who.turn != nil {
		err = who.turn.attach(ctx, r)
	}
	if err != nil {
		return op.Result{}, err
	} else if !r.Resumable() {
		return d.runs.Outcome(ctx, r)
	}
	s, err := d.takeOver(ctx, call, r)
	if err != nil {
		return op.Result{Run: r.ID}, err
	}
	return d.runs.Resume(ctx, d.signIn(who, s, r, call)), nil
}

// takeOver gives a run a new browser in the caller's session, with the run's cookies and the limits of both.
func (d *Daemon) takeOver(ctx context.Context, call op.Call, r *run.Run) (*session.Session, error) {
	slot := d.slotOf(call)
	slot.Lock()
	defer slot.Unlock()
	config, live, err := d.successorConfig(ctx, call)
	own := config.Task != nil && config.Task.Run == r.ID
	if err == nil && !own && config.Task != nil {
		err = d.leaveRun(ctx, call, config.Task.Run, live)
	}
	if err == nil && !own {
		err = errors.Join(d.evict(ctx, call, r), d.runs.Restore(r, &config))
	}
	if err == nil {
		err = slot.empty(ctx)
	}
	if err == nil {
		err = d.runs.TakeOver(ctx, r, call.Session)
	}
	if err != nil {
		return nil, err
	}
	config.Task, config.Scope = d.runs.Terms(r), r.Confine(config.Scope)
	return d.fill(ctx, slot, config)
}

// evict closes the session that had r, if that is not the caller's.
func (d *Daemon) evict(ctx context.Context, call op.Call, r *run.Run) error {
	row, err := d.Store.Run(ctx, r.Tenant, r.ID)
	if err != nil || row.Session == call.Session {
		return err
	}
	call.Session = row.Session
	slot := d.slotOf(call)
	if !slot.TryLock() { // waiting, with another slot held, could deadlock
		return op.Failed("busy", "session %s, which has run %s, is busy", op.Quote(row.Session), r.ID).
			WithHint("Try again")
	}
	defer slot.Unlock()
	if record, err := d.stored(ctx, call); err != nil || record.Run != r.ID {
		return err
	}
	return errors.Join(slot.empty(ctx), d.Desk.Forget(ctx, call.Tenant, call.Session))
}

// startAgain answers a start whose key an earlier run has had, resuming one that was cut off.
// It gives nil if a new run may begin.
func (d *Daemon) startAgain(ctx context.Context, who caller, call op.Call, bound *task.Bound) (*op.Result, error) {
	earlier, err := d.runs.Earlier(ctx, call.Tenant, bound)
	if earlier == nil {
		return nil, err
	}
	row, err := d.Store.Run(ctx, earlier.Tenant, earlier.ID)
	if err != nil {
		return nil, err
	}
	holder := op.Call{Tenant: row.Tenant, Session: row.Session}
	underWay := row.State == run.Open &&
		(d.live(holder) != nil || row.Session != call.Session && d.isBeingFilled(holder))
	if underWay || d.checkNotQueued(ctx, who, earlier.ID) != nil || !earlier.Resumable() ||
		earlier.Task.Hash != bound.Hash ||
		!who.sees(row.Session) {
		return d.runs.Again(ctx, earlier)
	}
	result, err := d.resumeRun(ctx, who, call, earlier)
	return &result, err
}

func (d *Daemon) isBeingFilled(call op.Call) bool {
	slot := d.slotOf(call)
	if !slot.TryLock() {
		return true
	}
	defer slot.Unlock()
	return d.live(call) != nil
}
