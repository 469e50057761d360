package decisions

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/approval"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/service/runner"
	"belay/internal/service/secrets"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Decisions has the handlers of approvals, approve, reject and wait --approval.
type Decisions struct {
	Store     *store.Store
	Trace     *trace.Log
	Approvals *approval.Approvals
	Pool      *pool.Pool
	Runs      *run.Runs
	Runner    *runner.Runner
	Secrets   *secrets.Secrets
	Starters  *auth.Starters
	Do        auth.Dispatch
	Queued    *wake.Signal // the queue has something to do
}

func (dc *Decisions) List(ctx context.Context, who auth.Caller, _ op.Call) (op.Result, error) {
	pending, err := dc.Approvals.Pending(ctx, who.Tenant)
	result := op.OK("")
	for _, held := range pending {
		result.Say(describeApproval(held))
	}
	result.Value, result.Text = append([]op.Approval{}, pending...), cmp.Or(result.Text, "nothing is waiting")
	return result, err
}

// describeApproval is what an approver reads before deciding.
func describeApproval(a op.Approval) string {
	what := a.Summary
	if a.Method != "" {
		what = ledger.Named(a.Method+" "+snapshot.Address(a.URL), a.Operations)
	}
	whose := "session " + a.Session + ", tenant " + a.Tenant
	if a.Run != "" {
		whose = "task " + op.Quote(a.Task) + ", run " + a.Run + ", " + whose
	}
	lines := []string{
		a.ID + " " + what,
		fmt.Sprintf("  %s, expires in %s", whose, time.Until(a.Expires).Round(time.Second)),
	}
	lines = append(lines, describeBusiness(a)...)
	if a.Reason != "" {
		lines = append(lines, "  held because "+a.Reason)
	}
	addFields := func(title string, fields []op.Field) {
		if len(fields) > 0 {
			lines = append(lines, "  "+title)
		}
		for _, field := range fields {
			name := field.Name
			if quoted := op.Quote(name); quoted != `"`+name+`"` || strings.Contains(name, "=") {
				name = quoted
			}
			lines = append(lines, "    "+name+" = "+op.Quote(field.Value))
		}
	}
	if len(a.Show) > 0 && len(a.Fields) > maxFieldsBesideShow {
		lines = append(lines, "  it sends "+op.Count(len(a.Fields), "field")+": belay approvals --json lists them")
	} else {
		addFields("it sends", a.Fields)
	}
	addFields("the page "+snapshot.Address(a.PageURL)+" shows", a.PageFields)
	for _, difference := range a.Differences {
		lines = append(lines, "  differs: "+difference)
	}
	for _, warning := range a.Warnings {
		lines = append(lines, "  warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

func (dc *Decisions) Approve(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if err := dc.mayApprove(ctx, who, call.Args.String("id")); err != nil {
		return op.Result{}, err
	}
	if err := dc.checkStillOpen(ctx, who, call.Args.String("id")); err != nil {
		return op.Result{}, err
	}
	outcome, err := dc.Approvals.Approve(ctx, call.Args.String("id"), who.Name())
	if err != nil {
		return op.Result{}, err
	}
	result := outcome.Result
	if outcome.Stage == approval.Granted {
		result = op.OK(
			"approved " + outcome.Approval.ID + ". Nothing is held any more, so it is sent when the agent next does the same",
		)
	}
	if outcome.Stage == approval.Granted && who.OwnedByQueue(&outcome.Approval) {
		result = op.OK(
			"approved " + outcome.Approval.ID + ". The queue sends it, once: see belay status " + outcome.Approval.Run,
		)
		dc.Queued.Notify()
	}
	if outcome.Approval.HandsOver() {
		result = session.AsHandoff(outcome).Result
		if !dc.isHere(outcome.Approval) && !who.OwnedByQueue(&outcome.Approval) {
			result.Say("warning: this process has no such session. It is gone, unless another of the fleet has it")
		}
	}
	result.Run = outcome.Approval.Run
	dc.addVerdict(ctx, who, outcome.Approval, &result)
	dc.Record(ctx, who, call, outcome.Approval, result)
	return result, nil
}

func (dc *Decisions) Reject(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id := call.Args.String("id")
	held, err := dc.Find(ctx, who, id)
	if err != nil {
		return op.Result{}, err
	}
	redactor := dc.Secrets.SessionRedactor(op.Call{Tenant: held.Tenant, Session: held.Session})
	reason := redactor.Secrets(strings.TrimSpace(call.Args.String("reason")))
	if err := dc.Approvals.Reject(ctx, id, who.Name(), reason); err != nil {
		return op.Result{}, err
	}
	outcome, err := dc.Approvals.Outcome(ctx, id)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("rejected " + id + ". It is never sent")
	if held.HandsOver() {
		result.Text = "rejected " + id
	}
	result.Run = outcome.Approval.Run
	if err := dc.EndIfRejected(ctx, outcome); err != nil {
		return result, err
	}
	dc.addVerdict(ctx, who, outcome.Approval, &result)
	dc.Record(ctx, who, call, outcome.Approval, result)
	return result, nil
}

// EndIfRejected ends the run of an approval that a person refused. Whoever hears of it first does so.
func (dc *Decisions) EndIfRejected(ctx context.Context, outcome approval.Outcome) error {
	if outcome.Stage != approval.Rejected || outcome.Approval.Run == "" {
		return nil
	}
	r, err := dc.Runs.Load(ctx, outcome.Approval.Tenant, outcome.Approval.Run)
	if err != nil {
		return err
	}
	if outcome.Approval.Kind == op.LoginKind {
		return dc.Runs.End(ctx, r, run.LoginFailed, outcome.Result.Error.Message)
	}
	return dc.Runs.End(ctx, r, run.Rejected, outcome.Result.Error.Message)
}

// Record adds a decision to the trace of what it was for.
func (dc *Decisions) Record(ctx context.Context, who auth.Caller, call op.Call, held op.Approval, result op.Result) {
	step := trace.Step{
		Time:     time.Now(),
		Session:  held.Session,
		Run:      held.Run,
		Verb:     call.Op,
		Why:      call.Args.String("reason"),
		Approval: held.ID,
		Approver: who.Name(),
		Seen:     op.Clip(result.Text, 600),
		Status:   result.Status,
		Error:    result.Error,
	}
	for _, write := range result.Writes {
		step.Network = append(step.Network, trace.ExchangeOf(write))
	}
	redactor := dc.Secrets.SessionRedactor(op.Call{Tenant: held.Tenant, Session: held.Session})
	// The decision stands even if its record fails, and its outcome must reach the approver.
	if err := dc.Trace.Record(context.WithoutCancel(ctx), trace.For(held.Tenant, held.Session, held.Run), step,
		redactor.Text); err != nil {
		slog.Error("recording a decision", "approval", held.ID, "error", err)
	}
}

// Await waits for a person without holding the session's turn, and then lets the session say what came of it.
func (dc *Decisions) Await(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id := call.Args.String("approval")
	outcome, err := dc.Approvals.Outcome(ctx, id)
	if op.HasCode(err, op.CodeNoApproval) || err == nil && outcome.Approval.Tenant != call.Tenant {
		err = op.Invalid(op.CodeNoApproval, "there is no approval %s", op.Quote(id)).
			WithHint("Use the id from the result that said waiting")
	}
	if err == nil {
		outcome, err = dc.Approvals.Await(ctx, id)
	}
	if err != nil {
		return op.Result{}, err
	}
	// However long the person took, the page gets its own time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), op.DefaultTimeout)
	defer cancel()
	if err := dc.EndIfRejected(ctx, outcome); err != nil {
		return op.Result{}, err
	}
	call.Session, outcome = outcome.Approval.Session, session.AsHandoff(outcome)
	if outcome.Approval.HandsOver() && outcome.Stage != approval.Pending && outcome.Stage != approval.Granted {
		dc.addVerdict(ctx, who, outcome.Approval, &outcome.Result)
	}
	if who.OwnedByQueue(&outcome.Approval) {
		if outcome.Stage == approval.Granted {
			outcome.Result = op.OK("approved " + id + ". The queue goes on with run " + outcome.Approval.Run)
		}
		outcome.Result.Run, outcome.Result.Approval = outcome.Approval.Run, &outcome.Approval
		return outcome.Result, nil
	}
	if result, checked := dc.Runner.HandedBack(ctx, who, call, outcome); checked {
		return result, nil
	}
	s := dc.Pool.Live(call)
	if s != nil && s.Run() == outcome.Approval.Run && outcome.Stage != approval.Pending && s.HandedOver(ctx) == nil {
		return s.Continue(ctx, call, outcome), nil
	}
	outcome.Result.Run = outcome.Approval.Run
	return outcome.Result, nil
}
