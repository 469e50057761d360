package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

func (rn *Runner) Reconcile(ctx context.Context, who auth.Caller, call op.Call) (result op.Result, err error) {
	id, committed := call.Args.String("id"), call.Args.Bool("committed")
	redactor, err := rn.Secrets.TenantRedactor(call.Tenant)
	if err != nil {
		return result, err
	}
	receipt := map[string]string{}
	for name, value := range call.Args.Values("receipt") {
		if text := fmt.Sprint(value); strings.TrimSpace(text) != "" { // a blank is no receipt
			receipt[name] = redactor.Secrets(text)
		}
	}
	isWrite := strings.HasPrefix(id, "w")
	if committed == call.Args.Bool("absent") {
		if !isWrite {
			if result, err = rn.Runs.Status(ctx, call.Tenant, id); err != nil {
				return result, err
			}
		}
		return result, op.Invalid("bad_argument", "reconcile needs either --committed or --absent").
			WithHint("Look on the site, then say which it is")
	}
	if len(receipt) > 0 && (!committed || isWrite) {
		return result, op.Invalid("bad_argument", "only a run that was committed has a receipt").
			WithHint("Leave out --receipt")
	}
	verdict := "absent"
	if committed {
		verdict = "committed"
	}
	reason := who.Title() + " recorded it as " + verdict
	if given := strings.TrimSpace(call.Args.String("reason")); given != "" {
		reason += ": " + op.Quote(redactor.Text(given))
	}
	owner := store.Owner{Run: id}
	if isWrite {
		owner, err = rn.reconcileWrite(ctx, call.Tenant, id, committed, reason)
		result = op.OK("write " + id + " is on record as " + verdict)
	} else if r, loadErr := rn.Runs.Load(ctx, call.Tenant, id); loadErr != nil {
		err = loadErr
	} else {
		result, err = rn.Runs.Reconcile(ctx, r, committed, receipt, reason)
	}
	if err != nil {
		return op.Result{}, err
	}
	step := trace.Step{
		Time:     time.Now(),
		Session:  owner.Session,
		Run:      owner.Run,
		Verb:     call.Op,
		Args:     []op.Field{{Name: "id", Value: id}, {Name: "as", Value: verdict}},
		Why:      call.Args.String("reason"),
		Approver: who.Name(),
		Status:   op.StatusOK,
		Receipt:  result.Receipt,
	}
	if err := rn.Trace.Record(ctx, trace.For(call.Tenant, owner.Session, owner.Run), step, redactor.Text); err != nil {
		result.Say("warning: this could not be added to the trace: " + err.Error())
	}
	return result, nil
}

func (rn *Runner) reconcileWrite(
	ctx context.Context, tenant, id string, committed bool, reason string,
) (store.Owner, error) {
	w, err := rn.Store.Write(ctx, tenant, id)
	if errors.Is(err, store.ErrNotFound) {
		return w.Owner, op.Invalid("no_write", "there is no write %s", op.Quote(id)).
			WithHint("belay status lists those in doubt")
	}
	if err == nil {
		err = rn.Store.Settle(ctx, tenant, id, committed, reason)
	}
	switch {
	case err == nil && rn.Runs.Settled != nil:
		rn.Runs.Settled(ctx, w.Owner)
	case !errors.Is(err, store.ErrSettled):
	case w.State == store.Claimed:
		err = op.Failed("in_flight", "write %s still awaits its reply", id).
			WithHint("Wait for it, or run belay daemon stop")
	default:
		err = op.Failed("already_settled", "write %s is on record as %s", id, w.State).
			WithHint("The first settlement stands")
	}
	return w.Owner, err
}
