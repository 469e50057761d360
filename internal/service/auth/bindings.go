package auth

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Bindings holds bound agents to their terms, in their calls and in the sessions that are theirs.
type Bindings struct {
	Store     *store.Store
	Approvals *approval.Approvals

	mu    sync.Mutex
	known map[string]knownBinding // by id
}

// Admit checks what a bound agent's call names.
// It goes by the arguments, so that it covers every operation that has them.
func (bs *Bindings) Admit(ctx context.Context, who Caller, spec op.Spec, call op.Call) error {
	b := who.Binding
	if b == nil {
		return nil
	}
	if err := bs.remember(b, time.Now()); err != nil {
		return err
	}
	id := call.Args.String("run")
	traced, outsideRun := trace.SessionOf(id)
	ownTrace := outsideRun && b.owns(traced)
	if id != "" && !ownTrace {
		if row, err := bs.Store.Run(ctx, call.Tenant, id); err != nil || !b.owns(row.Session) {
			return op.Invalid("no_run", "this agent has no run %s", op.Quote(id)).
				WithHint("List its runs with belay status")
		}
	}
	if id := call.Args.String("approval"); call.Args.Has("approval") {
		if outcome, err := bs.Approvals.Outcome(ctx, id); err != nil || !b.owns(outcome.Approval.Session) {
			return op.Invalid(op.CodeNoApproval, "there is no approval %s", op.Quote(id)).
				WithHint("Use the id from the result that said waiting")
		}
	}
	if b.Task == "" || !spec.Has(op.UsesSession) {
		return nil
	}
	if call.Args.Has("account") {
		return op.Denied("bound", "this agent is bound to a task, which chooses the account").
			WithHint("Leave out --account")
	}
	if !slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.From == "task" }) || !call.Args.Has("task") {
		return nil
	}
	parsed, err := run.Parse(call.Args)
	if err == nil && parsed.Hash != b.Task {
		err = op.Denied("bound", "this agent is bound to another task, or to this file as it was before it was edited").
			WithHint("Start the task file that you were given, unchanged")
	}
	if err == nil && b.Inputs != "" && spec.Has(op.BeginsRun) && !who.Rehearsal {
		if bound, err := parsed.Bind(call.Args.Values("input")); err != nil || bound.InputsHash != b.Inputs {
			return op.Denied("bound", "this agent is bound to one set of the task's inputs").
				WithHint("Go on with the run that you were given")
		}
	}
	return err
}

const (
	// bindingTTL is how long a binding outlasts its latest call. Each call brings its own again.
	bindingTTL = time.Hour
	// A tenant that has maxBindings loses those that have been silent for crowdedBindingTTL.
	maxBindings       = 2000
	crowdedBindingTTL = 2 * time.Minute
)

// knownBinding is one that has called.
type knownBinding struct {
	*Binding
	called time.Time
}

// remember keeps a binding for the sessions that its call may make. One that is in use is never dropped for another.
func (bs *Bindings) remember(b *Binding, now time.Time) error {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if bs.known == nil {
		bs.known = map[string]knownBinding{}
	}
	_, before := bs.known[b.id]
	if !before && bs.dropSilent(b.Tenant, now, bindingTTL) >= maxBindings &&
		bs.dropSilent(b.Tenant, now, crowdedBindingTTL) >= maxBindings {
		return op.Failed(op.CodeBusy, "the tenant %s has %d bound agents at work", op.Quote(b.Tenant), maxBindings).
			WithHint("Try again in a few minutes")
	}
	bs.known[b.id] = knownBinding{b, now}
	return nil
}

// dropSilent drops a tenant's bindings that have been silent for ttl, and counts those that it keeps.
// It needs the lock.
func (bs *Bindings) dropSilent(tenant string, now time.Time, ttl time.Duration) (kept int) {
	for id, b := range bs.known {
		switch silent := now.Sub(b.called); {
		case silent > bindingTTL, b.Tenant == tenant && silent > ttl:
			delete(bs.known, id)
		case b.Tenant == tenant:
			kept++
		}
	}
	return kept
}

// Narrow narrows a session that is about to be made by the binding of the agent that owns it, whoever makes it.
func (bs *Bindings) Narrow(config session.Config) (session.Config, error) {
	_, id, bound := strings.Cut(config.Name, agentMark)
	if !bound {
		return config, nil
	}
	bs.mu.Lock()
	b := bs.known[id].Binding
	bs.mu.Unlock()
	switch {
	case b == nil && config.Task != nil: // a run from before a restart, whose stored scope has the limits
	case b == nil:
		return config, op.Denied("bound", "session %s is a bound agent's, and only that agent can open it",
			op.Quote(config.Name)).
			WithHint("Use another --session")
	case b.Task != "" && config.Task == nil:
		return config, op.Denied("bound", "this agent is bound to a task, and may open nothing outside it").
			WithHint("Begin with belay start TASK")
	default:
		config.Scope = config.Scope.Narrow(b.allow, b.assets, b.ReadOnly)
	}
	return config, nil
}
