package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"belay/internal/guard/ledger"
	"belay/internal/helper"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// WithHost is the handler of an operation that runs an agent's code, with the rights of its caller.
func (rn *Runner) WithHost(carryOut func(context.Context, helper.Host, op.Call) op.Result) auth.Handler {
	return func(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
		return carryOut(ctx, helperHost{rn, who}, call), nil
	}
}

// Script runs code in the sandbox, or as the page's own if the call asks for that.
func (rn *Runner) Script(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if call.Args.Bool("in_page") {
		return rn.InSession(ctx, who, call)
	}
	return rn.Helpers.Script(ctx, helperHost{rn, who}, call), nil
}

// ContinueHelper goes on with the helper, if any, that was waiting for the call's approval.
func (rn *Runner) ContinueHelper(ctx context.Context, call op.Call, result op.Result) op.Result {
	if !call.Args.Has("approval") {
		return result
	}
	return rn.Helpers.Continue(ctx, call, result)
}

// ForgetHelpers drops the helpers that wait in a session that has been closed.
func (rn *Runner) ForgetHelpers(_ context.Context, call op.Call, result op.Result) op.Result {
	rn.Helpers.Forget(call.Tenant, call.Session)
	return result
}

// MentionHelpers names the helpers that there are for the result's page.
func (rn *Runner) MentionHelpers(_ context.Context, call op.Call, result op.Result) op.Result {
	if result.Page != nil {
		result.Say(rn.Helpers.Mentions(call, result.Page.URL)...)
	}
	return result
}

// MarkInPage warns that the result's run ran script in the page.
func (rn *Runner) MarkInPage(ctx context.Context, call op.Call, result op.Result) op.Result {
	if result.Run == "" {
		return result
	}
	steps, _ := rn.Trace.Steps(ctx, trace.For(call.Tenant, "", result.Run)) // trace reports a broken chain
	result.InPage = slices.ContainsFunc(steps, session.RanInPage)
	if result.InPage {
		result.Say("marked: this run ran script in the page, which can forge what a page shows")
	}
	return result
}

func (rn *Runner) Learn(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	r, err := rn.Runs.Load(ctx, call.Tenant, call.Args.String("run"))
	if err != nil {
		return op.Result{}, err
	}
	if r.State() != run.Done {
		return op.Result{}, op.Invalid("not_done", "run %s is %s, and only one that is done can be learned from", r.ID,
			r.State()).
			WithHint("End it with belay finish")
	}
	steps, err := rn.Trace.Steps(ctx, trace.For(call.Tenant, "", r.ID))
	if err != nil {
		return op.Result{}, err
	}
	writes, err := rn.Store.Writes(ctx, store.Owner{Tenant: call.Tenant, Run: r.ID})
	if err != nil {
		return op.Result{}, err
	}
	return rn.Helpers.Learn(call, r.Task, steps, ledger.ProgressOf(writes).Kept), nil
}

// prepareHelpers readies a task for a proof, if the call is a proof's, and pins the
// helper that its done names. keep stores that pin once the run has an id.
func (rn *Runner) prepareHelpers(
	ctx context.Context, who auth.Caller, call op.Call, bound *task.Bound,
) (keep func(run string) error, err error) {
	if who.Rehearsal {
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
	return rn.Helpers.Pin(ctx, helperHost{rn, who}, call, bound.Done.Helper)
}

// AskHelper puts a task's done to its helper. The run's own tab may be holding
// a write, so the helper gets a session beside it, with the same limits and cookies.
func (rn *Runner) AskHelper(
	ctx context.Context, s *session.Session, r *run.Run, patience session.Patience,
) (run.HelperAnswer, error) {
	config, err := s.Successor(ctx)
	if err != nil {
		return run.HelperAnswer{}, err
	}
	progress, err := s.Progress(ctx)
	if err != nil {
		return run.HelperAnswer{}, err
	}
	config.Patience, config.KeyValues = patience, rn.Runs.Terms(r).KeyValues()
	config.Name, config.Task = "done-"+strings.ToLower(rand.Text()[:10]), nil
	call := op.Call{Tenant: cmp.Or(config.Tenant, policy.DefaultTenant), Session: config.Name}
	config.Tenant = call.Tenant
	aside, err := rn.Pool.CreateScratch(ctx, config)
	if err != nil {
		return run.HelperAnswer{}, err
	}
	aside.DenyWrites()
	host := helperHost{rn, auth.Caller{Remote: config.Scope.Hosted}}
	reading, err := rn.Helpers.Witness(ctx, host, call, r.ID, r.Task, progress)
	_, closeErr := rn.Close(context.WithoutCancel(ctx), auth.Caller{}, call)
	return run.HelperAnswer{Reading: reading, Unfinished: aside.Unfinished()}, errors.Join(err, closeErr)
}
