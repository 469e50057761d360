package daemon

import (
	"cmp"
	"context"
	"time"

	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Operator is the daemon as the console has it: the operations of the table, and the lists and views that are none.
// It reaches only the tenant of whoever As has made it for.
type Operator struct {
	d         *Daemon
	who       caller
	workspace string // of a remote login

	purposes map[string]purpose // of the runs that Waiting last listed, since loading a parked run parses its task
}

// Do carries out an operation with o's rights, in the folders of whoever last asked for a link.
func (o *Operator) Do(call op.Call) op.Result {
	d, who := o.d, o.who
	defer d.count(-1)
	if !d.count(1) {
		return op.Failure(
			op.Failed("no_daemon", "the daemon is stopping, so nothing was done").WithHint("Run belay console"),
		)
	}
	d.console.mu.Lock()
	call.Dir, call.Workspace = d.console.settings.Dir, d.console.settings.Workspace
	d.console.mu.Unlock()
	if who.remote {
		call.Dir, call.Workspace = "", o.workspace
	}
	// A person who closes the page has still decided.
	result := d.do(d.console.lifetime, who, call)
	if call.Op == "rerun" && result.Status == op.StatusWaiting {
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
		result = o.d.do(ctx, caller{remote: o.who.remote, tenant: o.who.tenant}, wait)
	}
}

// Changed gives channels of which one is closed when approvals, alerts, sessions or runs next change.
// Asking keeps the daemon from leaving as idle.
func (o *Operator) Changed() (news, decided <-chan struct{}) {
	o.d.count(0)
	return o.d.Changed()
}

// Records is the store, for reading. It holds every tenant's: see Reach.
func (o *Operator) Records() *store.Store { return o.d.Store }

// Traces is the trace log, for reading.
func (o *Operator) Traces() *trace.Log { return o.d.Trace }

// Freezes lists those in force.
func (o *Operator) Freezes() []store.Freeze { return o.d.freezesOf(o.who) }

// Sessions lists those that have a browser.
func (o *Operator) Sessions() []*session.Session { return o.d.sessionsOf(o.who) }

// Session is one that has a browser, or nil.
func (o *Operator) Session(tenant, name string) *session.Session {
	if !o.who.reaches(tenant) {
		return nil
	}
	return o.d.live(op.Call{Tenant: tenant, Session: name})
}

// Waiting is an approval with what its approver should know beside it.
type Waiting struct {
	op.Approval
	Site    string `json:"site"`
	Account string `json:"account,omitempty"`
	Goal    string `json:"goal,omitempty"`
	Control string `json:"control,omitempty"`
	Picture bool   `json:"picture"`
}

type purpose struct{ goal, account string }

// Waiting lists what waits for a decision, oldest first. It is for one goroutine.
func (o *Operator) Waiting(ctx context.Context) ([]Waiting, error) {
	pending, err := o.d.Desk.Pending(ctx, o.who.tenant)
	list, earlier := make([]Waiting, len(pending)), o.purposes
	o.purposes = map[string]purpose{}
	for i, a := range pending {
		if known, ok := earlier[a.Run]; ok {
			o.purposes[a.Run] = known
		} else if a.Run != "" {
			if r, err := o.d.runs.Load(ctx, a.Tenant, a.Run); err == nil {
				o.purposes[a.Run] = purpose{r.Task.Goal, r.Task.Account}
			}
		}
		w := Waiting{Approval: a, Site: siteOf(a), Goal: o.purposes[a.Run].goal, Account: o.purposes[a.Run].account}
		if s := o.Session(a.Tenant, a.Session); s != nil {
			portrait := s.Portrait(a.ID)
			w.Account, w.Control, w.Picture = cmp.Or(s.Account(), w.Account), portrait.Control, portrait.PNG != nil
		}
		list[i] = w
	}
	return list, err
}

// Approval is how one approval stands, whatever its state.
func (o *Operator) Approval(ctx context.Context, id string) (gate.Outcome, error) {
	if _, err := o.d.approvalOf(ctx, o.who, id); err != nil {
		return gate.Outcome{}, err
	}
	return o.d.Desk.Outcome(ctx, id)
}

func siteOf(a op.Approval) string {
	origin, _ := policy.ParseOrigin(cmp.Or(a.URL, a.PageURL)) // one that has none is shown with none
	return origin.String()
}
