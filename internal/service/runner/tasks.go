package runner

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/session"
	"belay/internal/state/store"
)

func CheckTask(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	parsed, err := run.Parse(call.Args)
	if err == nil && call.Args.Has("input") {
		_, err = parsed.Bind(call.Args.Values("input"))
	}
	if err != nil {
		return op.Result{}, err
	}
	return op.OK(parsed.Explain()), nil
}

func (rn *Runner) Start(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	bound, err := run.Bind(call.Args)
	if err != nil {
		return op.Result{}, err
	}
	keepPin, err := rn.prepareHelpers(ctx, who, call, bound)
	if err != nil {
		return op.Result{}, err
	}
	if job := jobOf(who); job != nil {
		if result, err := job.ResumeJob(ctx, call, bound, keepPin); result != nil {
			return *result, err
		}
	}
	if again, err := rn.startAgain(ctx, who, call, bound); again != nil {
		return *again, err
	} else if err != nil {
		return op.Result{}, err
	}
	r, s, err := rn.beginRun(ctx, who, call, bound)
	if r == nil {
		return op.Result{}, err
	}
	result := op.Result{Run: r.ID}
	if err = errors.Join(err, keepPin(r.ID)); err == nil {
		result = rn.OpenStart(ctx, who, s, r, call)
		result.Run, err = r.ID, result.Err()
	}
	// A run whose first page cannot be had is over; one that is held has begun.
	if err != nil && result.Status != op.StatusWaiting {
		state := run.Failed
		if op.HasCode(err, run.SiteForbids) {
			state = run.SiteForbids
		}
		return result, errors.Join(err, rn.Runs.End(ctx, r, state, op.AsError(err).Message))
	}
	result.Text = strings.TrimSpace("run " + r.ID + " goal " + op.Quote(bound.Goal) + "\n" + result.Text)
	return result, nil
}

// beginRun stores a run and gives it a session:
// the caller's own, with its cookies and limits, now confined to the task.
func (rn *Runner) beginRun(
	ctx context.Context, who auth.Caller, call op.Call, bound *task.Bound,
) (*run.Run, *session.Session, error) {
	slot := rn.Pool.Slot(call)
	slot.Lock()
	defer slot.Unlock()
	config, live, err := rn.successorConfig(ctx, call)
	if err == nil && config.Task != nil {
		err = rn.leaveRun(ctx, call, config.Task.Run, live)
	}
	trusted := who.VouchesFor(bound.Hash)
	if err == nil && !trusted {
		trusted, err = rn.Store.TaskTrusted(ctx, call.Tenant, bound.Hash)
	}
	if err != nil {
		return nil, nil, err
	}
	r, err := rn.Runs.Create(ctx, call.Tenant, call.Session, bound, trusted)
	if err != nil {
		return nil, nil, err
	}
	if who.Rehearsal {
		if err := rn.Store.MarkRehearsal(ctx, r.ID); err != nil {
			return r, nil, err
		}
	}
	if err := rn.Starters.Note(ctx, who, store.Owner{Tenant: call.Tenant, Run: r.ID}); err != nil {
		return r, nil, err
	}
	config.Task, config.Scope.Task, config.Scope.Opened = rn.Runs.Terms(r), bound.Contract(trusted), nil
	if _, decision := config.Scope.Open(bound.Start); decision.Err() != nil {
		return r, nil, decision.Err()
	}
	if len(bound.Accounts) > 0 { // whoever the session was, it is now the task's account alone
		config.Cookies, config.Storage, config.Accounts = nil, nil, nil
	}
	if job := jobOf(who); job != nil {
		if err := job.Begin(ctx, r, &config); err != nil {
			return r, nil, err
		}
	}
	s, err := rn.Pool.CreateSession(ctx, slot, config)
	return r, s, err
}

// leaveRun frees a session of its earlier run, unless that is still being carried out.
func (rn *Runner) leaveRun(ctx context.Context, call op.Call, id string, live bool) error {
	earlier, err := rn.Runs.Load(ctx, call.Tenant, id)
	if err != nil {
		return err
	}
	if live && earlier.State() == run.Open {
		return op.Invalid(op.CodeRunOpen, "session %s is carrying out run %s", op.Quote(call.Session), id).
			WithHint("End it with belay finish or belay close, or use another --session")
	}
	return rn.Runs.Release(ctx, earlier)
}

func (rn *Runner) Finish(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	s, err := rn.Pool.Need(ctx, call)
	if op.HasCode(err, op.CodeNoPage) || err == nil && s.Run() == "" {
		err = op.Invalid("no_run", "session %s is carrying out no task", op.Quote(call.Session)).
			WithHint("Begin one with belay start TASK")
	}
	if err != nil {
		return op.Result{}, err
	}
	r, err := rn.Runs.Load(ctx, call.Tenant, s.Run())
	if err != nil {
		return op.Result{}, err
	}
	return rn.Runs.FinishDelivering(ctx, s, r, call, nil), nil
}

func (rn *Runner) Status(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id, err := rn.Pool.RunNamed(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	if id == "" {
		return rn.Runs.List(ctx, call.Tenant, who.Sees)
	}
	return rn.Runs.Status(ctx, call.Tenant, id)
}

// NoteRun gives the result of a call in a run that run's state, after ending it if the site forbids automation.
func (rn *Runner) NoteRun(ctx context.Context, call op.Call, result op.Result) op.Result {
	if result.Run == "" || result.State == run.Done {
		return result
	}
	ctx = context.WithoutCancel(ctx)
	r, err := rn.Runs.Load(ctx, call.Tenant, result.Run)
	if err != nil {
		return result
	}
	if op.HasCode(result.Err(), run.SiteForbids) {
		if err := rn.Runs.End(ctx, r, run.SiteForbids, result.Error.Message); err != nil {
			slog.Error("ending a run", "run", r.ID, "error", err)
		}
	}
	rn.Runs.KeepEvidence(ctx, r)
	result.State = r.State()
	// Whatever ended it, a run in doubt must not exit as one that merely failed.
	ended := op.HasCode(result.Err(), run.LoginFailed) || op.HasCode(result.Err(), op.CodeLimit)
	if ended && result.State == run.NeedsReconciliation {
		if outcome, err := rn.Runs.Outcome(ctx, r); err == nil {
			result.Say(result.Error.Message)
			result.Fail(outcome.Err())
		}
	}
	if result.State != run.Open && op.HasCode(result.Err(), op.CodeOutsideTask) {
		result.Error = result.Error.WithHint("Run %s has ended as %s. belay close lifts its limits", r.ID, result.State)
	}
	return result
}
