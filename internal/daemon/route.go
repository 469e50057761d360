package daemon

import (
	"cmp"
	"context"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/telemetry"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// do is the way in for every call, from a front end or from a helper.
func (d *Daemon) do(ctx context.Context, who auth.Caller, call op.Call) (result op.Result) {
	ctx, end := d.options.Telemetry.Begin(ctx, telemetry.Call{
		Op:      call.Op,
		Tenant:  cmp.Or(call.Tenant, who.Tenant, policy.DefaultTenant),
		Session: call.Session,
		Caller:  who.Name(),
	})
	defer func() { end(result) }()
	defer contain.Panic(call.Op, func() { result = panicked(call) })
	return d.carryOut(ctx, who, call)
}

// panicked is the result of a call that belay could not complete. It may have sent a write.
func panicked(call op.Call) op.Result {
	err := op.Unknown(op.CodeInternal, "belay failed in the middle of %s", call.Op).
		WithHint("Look before you repeat it. The daemon's log has the cause")
	return op.Failure(err)
}

// carryOut checks a call, hands it to its handler, and tells the services that watch of its result.
func (d *Daemon) carryOut(ctx context.Context, who auth.Caller, call op.Call) op.Result {
	asked := call
	spec, call, err := d.admit(who, call)
	if err == nil {
		err = d.bindings.Admit(ctx, who, spec, call)
	}
	if err == nil {
		err = d.starters.NoteActor(ctx, who, spec, call)
	}
	if err != nil {
		result := op.Failure(err)
		if op.HasCode(err, op.CodeOperatorOnly) && !who.Approver {
			d.lockdown.WatchTripwire(ctx, who, call, &result)
		}
		return result
	}
	switch {
	case spec.Has(op.NamesExtent):
		call.Session, call.Tenant = asked.Session, cmp.Or(asked.Tenant, who.Tenant)
	case spec.Has(op.ListsTenants):
		who.Tenant = cmp.Or(asked.Tenant, who.Tenant)
	}
	if len(call.Args.Strings("more")) > 0 {
		return d.decisions.DecideEach(ctx, who, call)
	}
	ctx, cancel := context.WithTimeout(ctx, spec.Limit(call))
	defer cancel()
	result := d.handle(ctx, who, spec, call)
	if store.LeaseOf(ctx).Err() != nil { // whatever it says, it is of a run that has moved on
		return result
	}
	d.lockdown.WatchTripwire(ctx, who, call, &result)
	result = d.runner.NoteRun(ctx, call, result)
	if then := d.routes[spec.Name].then; then != nil && !who.OwnedByQueue(result.Approval) {
		result = then(ctx, call, result)
	}
	d.publish(context.WithoutCancel(ctx), who, spec, call, result)
	return result
}

// handle runs a call's handler, unless its session is revoked or with a person.
func (d *Daemon) handle(ctx context.Context, who auth.Caller, spec op.Spec, call op.Call) (result op.Result) {
	if spec.Has(op.UsesSession) {
		defer d.pool.Use(call)(&result)
	}
	handle := d.routes[spec.Name].handle
	if spec.UsesSessionFor(call) {
		if err := d.lockdown.CheckNotRevoked(call); err != nil {
			return op.Failure(err)
		}
		handle = d.runner.Guard(spec, handle)
	}
	result, err := handle(ctx, who, call)
	if err != nil {
		result.Fail(err)
	}
	return result
}

// publish records a helper's use, raises any alert, and wakes whoever shows what may have changed.
func (d *Daemon) publish(ctx context.Context, who auth.Caller, spec op.Spec, call op.Call, result op.Result) {
	owner := store.Owner{Tenant: call.Tenant, Session: call.Session, Run: result.Run}
	if a := result.Approval; a != nil && a.Tenant != "" {
		owner = store.Owner{Tenant: a.Tenant, Session: a.Session, Run: a.Run}
	}
	byHelper := d.helperLog.Note(ctx, call, owner, result)
	d.alerts.NoteResult(who, spec, owner, result, byHelper && owner.Run != "")
	onPage := spec.Group == op.Looking || spec.Group == op.Acting
	if result.Status == op.StatusWaiting || !onPage || spec.Has(op.BeginsSession|op.EndsSession) {
		d.news.Notify()
	}
}

// admit checks a call's operation, rights, names and arguments, and fills in its defaults.
func (d *Daemon) admit(who auth.Caller, call op.Call) (op.Spec, op.Call, error) {
	spec, known := op.Lookup(call.Op)
	if !known {
		return spec, call, op.Invalid("unknown_operation", "the daemon has no operation %s", op.Quote(call.Op)).
			WithHint("See belay --help")
	}
	call, err := who.Place(call)
	if err == nil {
		err = who.MayCall(spec)
	}
	if err == nil {
		call.Args, err = spec.Check(call.Args)
	}
	if err == nil && who.Remote {
		err = auth.CheckRemote(spec, call)
	}
	if err != nil || spec.Has(op.NeedsNoPolicy) {
		return spec, call, err
	}
	if err := d.policy.Refresh(); err != nil {
		return spec, call, policyFault(who, err)
	}
	if current := d.policy.Current(); current != nil && spec.Group != op.Operator {
		err = current.CheckTenant(call.Tenant)
	}
	return spec, call, err
}

// policyFault is what a caller is told of a refresh's error.
// The fault is not in its call, and the file is no tenant's business.
func policyFault(who auth.Caller, err error) error {
	fault := *op.AsError(err)
	switch {
	case fault.Status != op.StatusInvalid:
		return err
	case who.Remote && (who.Tenant != "" || !who.Operator):
		return op.Failed(op.CodeBadPolicy, "the server's policy has a fault, so nothing was done").
			WithHint("Tell whoever runs the server, and try again once it is mended")
	}
	fault.Code = op.CodeBadPolicy
	return &fault
}
