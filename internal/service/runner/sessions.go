package runner

import (
	"context"
	"encoding/json"
	"errors"

	"belay/internal/guard/approval"
	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/service/secrets"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Runner has the handlers of the operations that work a session or a run.
type Runner struct {
	Store     *store.Store
	Trace     *trace.Log
	Approvals *approval.Approvals
	Policy    *policyfile.File
	Pool      *pool.Pool
	Runs      *run.Runs
	Helpers   *helper.Runner
	Secrets   *secrets.Secrets
	Starters  *auth.Starters
	Do        auth.Dispatch
}

// InSession carries out a looking or acting call.
func (rn *Runner) InSession(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	s, err := rn.Pool.Need(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	if s.Run() != "" {
		spec, _ := op.Lookup(call.Op)
		r, err := rn.Runs.Load(ctx, call.Tenant, s.Run())
		if err == nil {
			err = rn.Runs.Admit(ctx, r, spec)
		}
		if err != nil {
			return s.Step(ctx, call, func(context.Context) op.Result { return op.Failure(err) }), nil
		}
	}
	return s.Do(ctx, call), nil
}

// Open makes the session if need be. One whose browser was lost comes back with the limits that it had.
func (rn *Runner) Open(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	loss, err := rn.ensureSession(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	result, err := rn.InSession(ctx, who, call)
	result.Say(loss)
	return result, err
}

func (rn *Runner) ensureSession(ctx context.Context, call op.Call) (loss string, err error) {
	slot := rn.Pool.Slot(call)
	slot.Lock()
	defer slot.Unlock()
	if rn.Pool.Live(call) != nil {
		return "", nil
	}
	config, record, err := rn.restoredConfig(ctx, call)
	if err != nil {
		return "", err
	}
	// A call that will be refused starts no browser.
	narrowing, err := session.NarrowingOf(call.Args)
	if err == nil {
		_, err = session.EmulationOf(call.Args, config.Emulation)
	}
	if err == nil {
		err = narrowing.Permits(config.Scope, session.Address(call.Args.String("url")))
	}
	if err == nil {
		_, err = rn.Pool.CreateSession(ctx, slot, config)
	}
	if len(record.Tabs) > 0 {
		loss = "note: " + pool.LossOf(record)
	}
	return loss, err
}

// restoredConfig is the configuration of a session that has no browser: what was stored of it, or the defaults.
func (rn *Runner) restoredConfig(
	ctx context.Context, call op.Call,
) (config session.Config, record store.Session, err error) {
	config = session.Config{Tenant: call.Tenant, Name: call.Session, Window: call.Args.Bool("headed")}
	record, err = rn.Pool.Stored(ctx, call)
	if err == nil && len(record.Scope) > 0 {
		err = json.Unmarshal(record.Scope, &config.Scope)
	}
	if err == nil && record.Run != "" {
		var r *run.Run
		if r, err = rn.Runs.Load(ctx, call.Tenant, record.Run); err == nil {
			config.Task, err = rn.Runs.Terms(r), rn.Runs.Restore(r, &config)
		}
	}
	config.Scope.Policy, config.Scope.Tenant = rn.Policy.Current(), call.Tenant
	return config, record, err
}

// successorConfig is the configuration of a session that takes the place of the call's, with its limits, and its
// cookies if it is live.
func (rn *Runner) successorConfig(ctx context.Context, call op.Call) (config session.Config, live bool, err error) {
	config, _, err = rn.restoredConfig(ctx, call)
	s := rn.Pool.Live(call)
	if s != nil && err == nil {
		config, err = s.Successor(ctx)
		config.Window = config.Window || call.Args.Bool("headed")
	}
	return config, s != nil, err
}

func (rn *Runner) Close(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	slot := rn.Pool.Slot(call)
	slot.Lock()
	defer slot.Unlock()
	record, err := rn.Pool.Stored(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	if record.Run, err = rn.Pool.RunOf(ctx, call); err != nil {
		return op.Result{}, err
	}
	result := op.OK("closed session " + op.Quote(call.Session))
	if slot.IsEmpty() && record.Name == "" {
		return op.OK("session " + op.Quote(call.Session) + " was not open"), nil
	}
	if record.Run != "" { // first, so that a run that is cut short can keep its last page
		var r *run.Run
		if r, err = rn.Runs.Load(ctx, call.Tenant, record.Run); err == nil {
			err = rn.Runs.Release(ctx, r)
			result.Run, result.State = r.ID, r.State()
			result.Say("run " + r.ID + " is " + r.State())
		}
	}
	if err = errors.Join(err, slot.Empty(ctx), rn.Approvals.Forget(ctx, call.Tenant, call.Session)); err != nil {
		return result, err
	}
	return result, rn.Store.ForgetStarters(ctx, call.Tenant, call.Session)
}
