package daemon

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/trace"
)

func (d *Daemon) approvals(ctx context.Context, who caller, _ op.Call) (op.Result, error) {
	pending, err := d.Desk.Pending(ctx, who.tenant)
	result := op.OK("")
	for _, approval := range pending {
		result.Say(describeApproval(approval))
	}
	result.Value, result.Text = append([]op.Approval{}, pending...), cmp.Or(result.Text, "nothing is waiting")
	return result, err
}

// describeApproval is what an approver reads before deciding.
func describeApproval(a op.Approval) string {
	what := a.Summary
	if a.Method != "" {
		what = a.Method + " " + snapshot.Address(a.URL)
	}
	whose := "session " + a.Session + ", tenant " + a.Tenant
	if a.Run != "" {
		whose = "task " + op.Quote(a.Task) + ", run " + a.Run + ", " + whose
	}
	lines := []string{
		a.ID + " " + what,
		fmt.Sprintf("  %s, expires in %s", whose, time.Until(a.Expires).Round(time.Second)),
	}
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
	addFields("it sends", a.Fields)
	addFields("the page "+snapshot.Address(a.PageURL)+" shows", a.PageFields)
	for _, difference := range a.Differences {
		lines = append(lines, "  differs: "+difference)
	}
	for _, warning := range a.Warnings {
		lines = append(lines, "  warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

func (d *Daemon) approve(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	if err := d.mayApprove(ctx, who, call.Args.String("id")); err != nil {
		return op.Result{}, err
	}
	outcome, err := d.Desk.Approve(ctx, call.Args.String("id"), who.name())
	if err != nil {
		return op.Result{}, err
	}
	result := outcome.Result
	if outcome.Stage == gate.Granted {
		result = op.OK(
			"approved " + outcome.Approval.ID + ". Nothing is held any more, so it is sent when the agent next does the same",
		)
	}
	if outcome.Stage == gate.Granted && isQueues(who, &outcome.Approval) {
		result = op.OK(
			"approved " + outcome.Approval.ID + ". The queue sends it, once: see belay status " + outcome.Approval.Run,
		)
		d.queued.Notify()
	}
	if session.IsHandoff(outcome.Approval) {
		result = session.AsHandoff(outcome).Result
	}
	result.Run = outcome.Approval.Run
	d.recordDecision(ctx, who, call, outcome.Approval, result)
	return result, nil
}

func (d *Daemon) reject(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	id := call.Args.String("id")
	held, err := d.approvalOf(ctx, who, id)
	if err != nil {
		return op.Result{}, err
	}
	reason := d.redactorFor(op.Call{Tenant: held.Tenant, Session: held.Session}).Secrets(call.Args.String("reason"))
	if err := d.Desk.Reject(ctx, id, who.name(), reason); err != nil {
		return op.Result{}, err
	}
	outcome, err := d.Desk.Outcome(ctx, id)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("rejected " + id + ". It is never sent")
	result.Run = outcome.Approval.Run
	if err := d.endIfRejected(ctx, outcome); err != nil {
		return result, err
	}
	d.recordDecision(ctx, who, call, outcome.Approval, result)
	return result, nil
}

// endIfRejected ends the run of an approval that a person refused. Whoever hears of it first does so.
func (d *Daemon) endIfRejected(ctx context.Context, outcome gate.Outcome) error {
	if outcome.Stage != gate.Rejected || outcome.Approval.Run == "" {
		return nil
	}
	r, err := d.runs.Load(ctx, outcome.Approval.Tenant, outcome.Approval.Run)
	if err != nil {
		return err
	}
	if outcome.Approval.Kind == session.LoginKind {
		return d.runs.End(ctx, r, run.LoginFailed, outcome.Result.Error.Message)
	}
	return d.runs.End(ctx, r, run.Rejected, outcome.Result.Error.Message)
}

func (d *Daemon) recordDecision(ctx context.Context, who caller, call op.Call, approval op.Approval, result op.Result) {
	step := trace.Step{
		Time:     time.Now(),
		Session:  approval.Session,
		Run:      approval.Run,
		Verb:     call.Op,
		Why:      call.Args.String("reason"),
		Approval: approval.ID,
		Approver: who.name(),
		Seen:     op.Clip(result.Text, 600),
		Status:   result.Status,
		Error:    result.Error,
	}
	for _, write := range result.Writes {
		step.Network = append(step.Network,
			trace.Exchange{Method: write.Method, URL: write.URL, Status: write.Status, Outcome: write.Outcome})
	}
	redactor := d.redactorFor(op.Call{Tenant: approval.Tenant, Session: approval.Session})
	// The decision stands even if its record fails, and its outcome must reach the approver.
	if err := d.Trace.Record(
		context.WithoutCancel(ctx), trace.For(approval.Tenant, approval.Session, approval.Run), step, redactor.Text,
	); err != nil {
		slog.Error("recording a decision", "approval", approval.ID, "error", err)
	}
}

// awaitApproval waits for a person without holding the session's turn, and then lets the session say what came of it.
func (d *Daemon) awaitApproval(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	id := call.Args.String("approval")
	outcome, err := d.Desk.Outcome(ctx, id)
	if op.HasCode(err, "no_approval") || err == nil && outcome.Approval.Tenant != call.Tenant {
		err = op.Invalid("no_approval", "there is no approval %s", op.Quote(id)).
			WithHint("Use the id from the result that said waiting")
	}
	if err == nil {
		outcome, err = d.Desk.Await(ctx, id)
	}
	if err != nil {
		return op.Result{}, err
	}
	// However long the person took, the page gets its own time.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), op.DefaultTimeout)
	defer cancel()
	if err := d.endIfRejected(ctx, outcome); err != nil {
		return op.Result{}, err
	}
	call.Session, outcome = outcome.Approval.Session, session.AsHandoff(outcome)
	if isQueues(who, &outcome.Approval) {
		if outcome.Stage == gate.Granted {
			outcome.Result = op.OK("approved " + id + ". The queue goes on with run " + outcome.Approval.Run)
		}
		outcome.Result.Run, outcome.Result.Approval = outcome.Approval.Run, &outcome.Approval
		return outcome.Result, nil
	}
	if result, checked := d.handedBack(ctx, who, call, outcome); checked {
		return result, nil
	}
	if s := d.live(
		call,
	); s != nil && s.Run() == outcome.Approval.Run && outcome.Stage != gate.Pending &&
		s.HandedOver(ctx) == nil {
		return s.Continue(ctx, call, outcome), nil
	}
	outcome.Result.Run = outcome.Approval.Run
	return outcome.Result, nil
}
