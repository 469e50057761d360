package daemon

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/trace"
)

// helperHandler is the handler of an operation that runs an agent's code, or nil.
func (d *Daemon) helperHandler(call op.Call) handler {
	var carryOut func(context.Context, helper.Host, op.Call) op.Result
	switch call.Op {
	case "js", "script":
		if call.Args.Bool("in_page") {
			return d.inSession
		}
		carryOut = d.helpers.Script
	case "call":
		carryOut = d.helpers.Call
	case "run":
		carryOut = d.helpers.Run
	case "helper list":
		carryOut = d.helpers.List
	case "helper new":
		carryOut = d.helpers.New
	case "helper prove":
		carryOut = d.helpers.Prove
	case "helper learn":
		return d.learn
	default:
		return nil
	}
	return func(ctx context.Context, who caller, call op.Call) (op.Result, error) {
		return carryOut(ctx, helperHost{d, who}, call), nil
	}
}

// withHelpers adds to a result what helpers have to do with it.
func (d *Daemon) withHelpers(ctx context.Context, call op.Call, result op.Result) op.Result {
	switch {
	case call.Op == "wait" && call.Args.Has("approval"):
		return d.helpers.Continue(ctx, call, result)
	case call.Op == "close":
		d.helpers.Forget(call.Tenant, call.Session)
	case (call.Op == "open" || call.Op == "start") && result.Page != nil:
		result.Say(d.helpers.Mentions(call, result.Page.URL)...)
	case (call.Op == "finish" || call.Op == "status") && result.Run != "":
		steps, _ := d.Trace.Steps(ctx, trace.For(call.Tenant, "", result.Run)) // trace reports a broken chain
		if result.InPage = slices.ContainsFunc(steps, session.RanInPage); result.InPage {
			result.Say("marked: this run ran script in the page, which can forge what a page shows")
		}
	}
	return result
}

func (d *Daemon) learn(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	r, err := d.runs.Load(ctx, call.Tenant, call.Args.String("run"))
	if err != nil {
		return op.Result{}, err
	}
	if r.State() != run.Done {
		return op.Result{}, op.Invalid("not_done", "run %s is %s, and only one that is done can be learned from", r.ID, r.State()).
			WithHint("End it with belay finish")
	}
	steps, err := d.Trace.Steps(ctx, trace.For(call.Tenant, "", r.ID))
	if err != nil {
		return op.Result{}, err
	}
	return d.helpers.Learn(call, r.Task, steps), nil
}

// prepareHelpers readies a task for a proof, if ctx is a proof's, and pins the
// helper that its done names. keep stores that pin once the run has an id.
func (d *Daemon) prepareHelpers(
	ctx context.Context, who caller, call op.Call, bound *task.Bound,
) (keep func(run string) error, err error) {
	if ctx.Value(rehearsal{}) != nil {
		bound.Key, bound.Writes = "", slices.Clone(bound.Writes)
		for i, rule := range bound.Writes {
			if rule.Once.On && rule.Then == policy.Allow {
				bound.Writes[i].Then = policy.Approve
			}
		}
	}
	if bound.Done == nil || bound.Done.Helper == "" {
		return func(string) error { return nil }, nil
	}
	return d.helpers.Pin(ctx, helperHost{d, who}, call, bound.Done.Helper)
}

// askHelper puts a task's done to its helper. The run's own tab may be holding
// a write, so the helper gets a session beside it, with the same limits and cookies.
func (d *Daemon) askHelper(
	ctx context.Context, s *session.Session, r *run.Run, patience session.Patience,
) (run.HelperAnswer, error) {
	config, err := s.Successor(ctx)
	if err != nil {
		return run.HelperAnswer{}, err
	}
	config.Patience = patience
	config.Name, config.Task = "done-"+strings.ToLower(rand.Text()[:10]), nil
	call := op.Call{Tenant: cmp.Or(config.Tenant, policy.DefaultTenant), Session: config.Name}
	slot := d.slotOf(call)
	d.mu.Lock()
	slot.scratch = true
	d.mu.Unlock()
	slot.Lock()
	aside, err := d.fill(ctx, slot, config)
	slot.Unlock()
	if err != nil {
		return run.HelperAnswer{}, err
	}
	aside.DenyWrites()
	finding, receipt, err := d.helpers.Witness(ctx, helperHost{d, caller{remote: config.Scope.Hosted}}, call, r.ID,
		r.Task)
	_, closeErr := d.closeSession(context.WithoutCancel(ctx), caller{}, call)
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.sessions, sessionKey{call.Tenant, call.Session})
	return run.HelperAnswer{Finding: finding, Receipt: receipt, Unfinished: aside.Unfinished()}, errors.Join(err, closeErr)
}
