package daemon

import (
	"context"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/service/decisions"
	"belay/internal/service/lockdown"
	"belay/internal/service/queue"
	"belay/internal/service/records"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Operator is the daemon as the console has it: the operations of the table, and the lists and views that are none.
// It reaches only the tenant of whoever As has made it for.
type Operator struct {
	d         *Daemon
	who       auth.Caller
	workspace string // of a remote login

	purposes decisions.Purposes
}

// Do carries out an operation with o's rights, in the folders of whoever last asked for a link.
func (o *Operator) Do(call op.Call) op.Result {
	d, who := o.d, o.who
	defer d.endCall()
	if !d.beginCall() {
		return op.Failure(
			op.Failed("no_daemon", "the daemon is stopping, so nothing was done").WithHint("Run belay console"),
		)
	}
	d.console.mu.Lock()
	call.Dir, call.Workspace = d.console.settings.Dir, d.console.settings.Workspace
	d.console.mu.Unlock()
	if who.Remote {
		call.Dir, call.Workspace = "", o.workspace
	}
	// A person who closes the page has still decided.
	result := d.do(d.console.lifetime, who, call)
	if call.Has(op.RunsCode) && result.Status == op.StatusWaiting {
		go o.follow(call, result)
	}
	return result
}

// follow continues a run that the console began, as no agent waits for its approvals.
func (o *Operator) follow(call op.Call, result op.Result) {
	ctx := o.d.console.lifetime
	for result.Status == op.StatusWaiting && result.Approval != nil && ctx.Err() == nil {
		wait := call.With("wait", op.Args{"approval": result.Approval.ID})
		wait.Session, wait.Timeout = result.Approval.Session, max(0, time.Until(result.Approval.Expires))+time.Minute
		result = o.d.do(ctx, auth.Caller{Remote: o.who.Remote, Tenant: o.who.Tenant}, wait)
	}
}

// Changed gives channels of which one is closed when approvals, alerts, sessions or runs next change.
// Asking keeps the daemon from leaving as idle.
func (o *Operator) Changed() (news, decided <-chan struct{}) {
	o.d.resetIdle()
	return o.d.Changed()
}

// Records are the runs and traces that o may see.
func (o *Operator) Records() records.View { return o.d.records.ViewOf(o.who) }

// Alerts lists those that are open.
func (o *Operator) Alerts(ctx context.Context) ([]store.Alert, error) {
	return o.d.alerts.Open(ctx, o.who)
}

// Freezes lists those in force.
func (o *Operator) Freezes() []store.Freeze { return o.d.lockdown.FreezesOf(o.who) }

// MayLift reports whether a freeze is one that an operator in o's place may lift.
func (o *Operator) MayLift(f store.Freeze) bool { return lockdown.MayLift(o.who, f) }

// Occupant is what revoking a session would end.
func (o *Operator) Occupant(ctx context.Context, tenant, session string) (lockdown.Occupant, error) {
	call, err := o.who.Place(op.Call{Tenant: tenant})
	if err != nil {
		return lockdown.Occupant{}, err
	}
	call.Session = session
	return o.d.lockdown.OccupantOf(ctx, call)
}

// Batches are those that o may see.
func (o *Operator) Batches() queue.View { return o.d.queue.Batches.ViewOf(o.who) }

// Verdict says what came of an approval.
func (o *Operator) Verdict(ctx context.Context, id string) (op.Verdict, error) {
	return o.d.decisions.Verdict(ctx, o.who, id)
}

// Sessions lists those that have a browser.
func (o *Operator) Sessions() []*session.Session { return o.d.pool.Of(o.who) }

// Session is one that has a browser, or nil.
func (o *Operator) Session(tenant, name string) *session.Session {
	if !o.who.Reaches(tenant) {
		return nil
	}
	return o.d.pool.Live(op.Call{Tenant: tenant, Session: name})
}

// Waiting lists what waits for a decision, oldest first. It is for one goroutine.
func (o *Operator) Waiting(ctx context.Context) ([]decisions.Waiting, error) {
	return o.d.decisions.Waiting(ctx, o.who, &o.purposes)
}

// Decision is who decided on an approval and why, as it is stored.
func (o *Operator) Decision(ctx context.Context, id string) (store.Approval, error) {
	return o.d.decisions.Find(ctx, o.who, id)
}

// Approval is how one approval stands, whatever its state.
func (o *Operator) Approval(ctx context.Context, id string) (approval.Outcome, error) {
	if _, err := o.d.decisions.Find(ctx, o.who, id); err != nil {
		return approval.Outcome{}, err
	}
	return o.d.approvals.Outcome(ctx, id)
}
