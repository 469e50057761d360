package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/redact"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/state/trace"
)

// ownRun is the run that a call names, which must be its session's, with what hides that session's secrets.
func (rn *Runner) ownRun(ctx context.Context, call op.Call) (*run.Run, *redact.Redactor, error) {
	id := call.Args.String("run")
	if row, err := rn.Store.Run(ctx, call.Tenant, id); err != nil || row.Session != call.Session {
		return nil, nil, op.Invalid("no_run", "this session has no run %s", op.Quote(id)).WithHint("See belay status")
	}
	r, err := rn.Runs.Load(ctx, call.Tenant, id)
	return r, rn.Secrets.SessionRedactor(call), err
}

func (rn *Runner) NoteModelReply(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	r, redactor, err := rn.ownRun(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	took := time.Duration(call.Args.Int("ms")) * time.Millisecond
	step := trace.Step{
		Time:    time.Now().Add(-took),
		Millis:  took.Milliseconds(),
		Session: call.Session,
		Run:     r.ID,
		Verb:    "model",
		Why:     call.Args.String("why"),
		Status:  op.StatusOK,
		Args: []op.Field{
			{Name: "name", Value: call.Args.String("model")},
			{Name: "stop", Value: call.Args.String("stop")},
		},
	}
	if err := json.Unmarshal([]byte(call.Args.String("usage")), &step.Usage); err != nil {
		return op.Result{}, op.Invalid("bad_argument", "usage is not a count of tokens: %v", err)
	}
	return op.OK(""), rn.Trace.Record(ctx, trace.For(call.Tenant, call.Session, r.ID), step, redactor.Text)
}

func (rn *Runner) EndRun(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	r, redactor, err := rn.ownRun(ctx, call)
	if err == nil {
		why := redactor.Text(cmp.Or(call.Args.String("why"), "it was given up"))
		if strings.ContainsFunc(why, op.Unprintable) {
			why = op.Quote(why)
		}
		err = rn.Runs.End(ctx, r, cmp.Or(call.Args.String("as"), run.Failed), op.Clip(why, 1000))
	}
	if err != nil {
		return op.Result{}, err
	}
	return rn.Runs.Outcome(ctx, r)
}
