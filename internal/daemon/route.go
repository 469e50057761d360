package daemon

import (
	"cmp"
	"context"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/faults"
	"belay/internal/platform/telemetry"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

const defaultSession = "default"

// handler carries out a call whose caller and arguments have been checked.
type handler func(ctx context.Context, who caller, call op.Call) (op.Result, error)

func (d *Daemon) handlerFor(spec op.Spec, call op.Call) handler {
	if spec.Name == "wait" && call.Args.Has("approval") {
		return d.awaitApproval
	}
	if handle := map[string]handler{
		"open": d.open, "close": d.closeSession, "sessions": d.listSessions,

		"start": d.start, "finish": d.finish, "status": d.status, "task check": checkTask, "task trust": d.trustTask,

		"submit": d.submit, "batch status": d.batchStatus, "batch list": d.listBatches, "batch cancel": d.cancelBatch,

		"run note": d.noteTurn, "run end": d.endRun, "task new": d.draftTask,

		"resume": d.resume, "reconcile": d.reconcile, "backup": d.backup,

		"trace": d.trace, "trace list": d.listTraces, "trace show": d.showTrace, "trace verify": d.verifyTrace, "trace export": d.exportTrace,
		"trace prune": d.prune,

		"approvals": d.approvals, "approve": d.approve, "reject": d.reject,

		"secret set": d.setSecret, "secret list": d.listSecrets, "secret remove": d.removeSecret,

		"login": d.login, "logins": d.listLogins, "revoke": d.revoke, "freeze": d.freeze, "unfreeze": d.unfreeze, "freezes": d.listFreezes,
		"quarantine list": d.listQuarantine, "quarantine release": d.releaseDownload, "quarantine discard": d.discardDownload,

		"console": d.consoleLink, "alerts": d.listAlerts, "alerts resolve": d.resolveAlert,
		"sessions revoke": d.revokeSession, "rerun": d.rerun, "helper inspect": d.inspectHelper,

		"token create": d.createToken, "token list": d.listTokens, "token revoke": d.revokeToken,

		"daemon status": d.describe, "daemon stop": d.shutDown,
	}[spec.Name]; handle != nil {
		return handle
	}
	if handle := d.helperHandler(call); handle != nil {
		return handle
	}
	return d.inSession
}

// do is the way in for every call, from a face or from a helper.
func (d *Daemon) do(ctx context.Context, who caller, call op.Call) (result op.Result) {
	ctx, end := d.options.Telemetry.Begin(ctx, telemetry.Call{
		Op:      call.Op,
		Tenant:  cmp.Or(call.Tenant, who.tenant, policy.DefaultTenant),
		Session: call.Session,
		Caller:  who.name(),
	})
	defer func() { end(result) }()
	defer contain.Panic(call.Op, func() { result = panicked(call) })
	return d.carryOut(ctx, who, call)
}

// panicked is the result of a call that belay could not complete. It may have sent a write.
func panicked(call op.Call) op.Result {
	err := op.Unknown("internal", "belay failed in the middle of %s", call.Op).
		WithHint("Look before you repeat it. The daemon's log has the cause")
	return op.Failure(err)
}

// carryOut checks a call, and hands it to its handler.
func (d *Daemon) carryOut(ctx context.Context, who caller, call op.Call) op.Result {
	asked := call
	spec, call, err := d.admit(who, call)
	if err == nil && who.binding != nil {
		err = d.admitBound(ctx, who.binding, spec, call)
	}
	if err == nil {
		err = d.noteActor(ctx, who, spec, call)
	}
	if err != nil {
		result := op.Failure(err)
		if op.HasCode(err, "operator_only") && !who.approver {
			d.watchTripwire(ctx, who, call, &result)
		}
		return result
	}
	switch {
	case spec.Has(op.NamesExtent):
		call.Session, call.Tenant = asked.Session, cmp.Or(asked.Tenant, who.tenant)
	case spec.Has(op.ListsTenants):
		who.tenant = cmp.Or(asked.Tenant, who.tenant)
	}
	if len(call.Args.Strings("more")) > 0 {
		return d.decideEach(ctx, who, call)
	}
	ctx, cancel := context.WithTimeout(ctx, spec.Limit(call))
	defer cancel()
	if usesSession(spec, call) || call.Args.Has("approval") {
		defer d.using(call)()
	}
	var slot *slot
	var closedBefore int64
	if usesSession(spec, call) {
		slot = d.slotOf(call)
		closedBefore = slot.closed.Load()
	}
	result, err := d.guarded(spec, d.handlerFor(spec, call))(ctx, who, call)
	if err != nil {
		result.Fail(err)
	}
	if slot != nil && slot.closed.Load() != closedBefore {
		blameClosing(call, &result)
	}
	if store.LeaseOf(ctx).Err() != nil { // whatever it says, it is of a run that has moved on
		return result
	}
	d.watchTripwire(ctx, who, call, &result)
	if result = d.noteRun(ctx, call, result); !isQueues(who, result.Approval) {
		result = d.withHelpers(ctx, call, result)
	}
	return d.noteOutcome(ctx, spec, call, result)
}

// admit checks a call's operation, rights, names and arguments, and fills in its defaults.
func (d *Daemon) admit(who caller, call op.Call) (op.Spec, op.Call, error) {
	spec, known := op.Lookup(call.Op)
	if !known {
		return spec, call, op.Invalid("unknown_operation", "the daemon has no operation %s", op.Quote(call.Op)).
			WithHint("See belay --help")
	}
	call, err := who.place(call)
	if err == nil {
		err = who.mayCall(spec)
	}
	if err == nil {
		call.Args, err = spec.Check(call.Args)
	}
	if err == nil && who.remote {
		err = checkRemote(spec, call)
	}
	if err != nil || spec.Has(op.NeedsNoPolicy) {
		return spec, call, err
	}
	if err := d.policy.refresh(); err != nil {
		return spec, call, policyFault(who, err)
	}
	if current := d.policy.current(); current != nil && spec.Group != op.Operator {
		err = current.CheckTenant(call.Tenant)
	}
	return spec, call, err
}

func withDefaults(call op.Call) op.Call {
	call.Session, call.Tenant = cmp.Or(call.Session, defaultSession), cmp.Or(call.Tenant, policy.DefaultTenant)
	if faults.Off("tenant") {
		call.Tenant = policy.DefaultTenant
	}
	return call
}
