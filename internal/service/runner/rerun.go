package runner

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

func (rn *Runner) Rerun(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	r, err := rn.Runs.Load(ctx, call.Tenant, call.Args.String("run"))
	if err != nil {
		return op.Result{}, err
	}
	if err := rn.checkNotRehearsal(ctx, r); err != nil {
		return op.Result{}, err
	}
	if r.State() == run.Open {
		return op.Result{}, op.Invalid(op.CodeRunOpen, "run %s has not ended", r.ID).
			WithHint("Go on with belay resume %s", r.ID)
	}
	again := call.With("start", op.Args{
		"task":   r.Task.Name,
		"source": base64.StdEncoding.EncodeToString([]byte(r.Task.Source)),
		"input":  r.Task.Values,
	})
	again.Session = "again-" + r.ID
	if r.Task.Helper != "" {
		again.Op = "run"
	}
	if err := rn.inheritLimits(ctx, again, r); err != nil {
		return op.Result{}, err
	}
	if !r.Trusted { // repeating an agent's task must not vouch for it
		who.Operator = false
	}
	if starters, err := rn.Store.Starters(ctx, store.Owner{Tenant: r.Tenant, Run: r.ID}); err != nil {
		return op.Result{}, err
	} else if len(starters) > 0 { // nor may it make a tenant's task the machine's own
		who.Principal = cmp.Or(who.Principal, starters[0])
	}
	result := rn.Do(ctx, who, again)
	result.Say("in session " + again.Session)
	if result.Status == op.StatusOK && result.State == run.Open {
		result.Say("the task has no helper, so an agent must go on with it there")
	}
	return result, nil
}

// checkNotRehearsal keeps a proof's example from becoming real work.
func (rn *Runner) checkNotRehearsal(ctx context.Context, r *run.Run) error {
	row, err := rn.Store.Run(ctx, r.Tenant, r.ID)
	if err != nil || !row.Rehearsal {
		return err
	}
	return op.Invalid("rehearsal", "run %s was a rehearsal in a helper's proof, and its inputs are only examples", r.ID).
		WithHint("Prove the helper again with belay helper prove")
}

// inheritLimits gives a session that does not exist yet the limits that r's had.
func (rn *Runner) inheritLimits(ctx context.Context, call op.Call, r *run.Run) error {
	if record, err := rn.Pool.Stored(ctx, call); err != nil || record.Name != "" {
		return err
	}
	scope := r.Confine(policy.Scope{Tenant: call.Tenant})
	scope.Task = nil
	limits, err := json.Marshal(scope)
	if err != nil {
		return err
	}
	return rn.Store.SaveSession(ctx, store.Session{Tenant: call.Tenant, Name: call.Session, Scope: limits})
}
