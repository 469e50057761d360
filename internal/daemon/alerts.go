package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/service/alerts"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// noteOutcome raises the alert that a call's result calls for, and keeps the record of a helper's use.
func (d *Daemon) noteOutcome(ctx context.Context, spec op.Spec, call op.Call, result op.Result) op.Result {
	ctx = context.WithoutCancel(ctx)
	owner := store.Owner{Tenant: call.Tenant, Session: call.Session, Run: result.Run}
	if a := result.Approval; a != nil && a.Tenant != "" {
		owner = store.Owner{Tenant: a.Tenant, Session: a.Session, Run: a.Run}
	}
	used := d.noteHelperUse(ctx, call, owner, result)
	// Asking after a run again is no new incident, and a person who is signing in needs no alert.
	retells := spec.Has(op.RaisesNoAlert) || ctx.Value(rehearsal{}) != nil
	if kind := alerts.KindOf(result, used && owner.Run != ""); kind != "" && !retells && !settles(ctx, kind) {
		message := result.Text
		if result.Error != nil {
			message = result.Error.Message
		}
		if result.Status == op.StatusWaiting {
			message = "a person is needed, as " + result.Approval.ID + ": " + result.Approval.Summary
		}
		d.raise(owner, kind, "", message)
	}
	if result.Status == op.StatusWaiting || spec.Group != op.Looking && spec.Group != op.Acting ||
		spec.Has(op.BeginsSession|op.EndsSession) {
		d.console.news.Notify()
	}
	return result
}

// settles reports whether the queue will ask the site about a write in doubt, and so raise the alert only if that
// fails.
func settles(ctx context.Context, kind string) bool {
	return kind == alerts.PossibleDuplicate && store.LeaseOf(ctx) != nil
}

func (d *Daemon) raise(owner store.Owner, kind, subject, message string) {
	alert := store.Alert{
		Kind: kind, Tenant: owner.Tenant, Session: owner.Session, Subject: subject,
		Trace: trace.For(owner.Tenant, owner.Session, owner.Run).Name, Message: op.Clip(message, 600),
	}
	if err := d.Store.RaiseAlert(context.Background(), alert); err != nil {
		slog.Error("an alert was not stored", "kind", kind, "trace", alert.Trace, "error", err)
	}
	d.console.news.Notify()
}

func (d *Daemon) raiseRefused(owner store.Owner, file files.Item) {
	d.raise(owner, alerts.QuarantineFailed, file.ID, file.Reason.Message)
}

// raiseCutOff raises an alert for each write that the last daemon left with no reply.
func (d *Daemon) raiseCutOff(ctx context.Context, opened time.Time) {
	writes, err := d.Store.UnknownSince(ctx, opened)
	if err != nil {
		slog.Error("the ledger could not be searched", "error", err)
	}
	for _, w := range writes {
		d.raise(w.Owner, alerts.PossibleDuplicate, "",
			fmt.Sprintf("%s was sent as %s, and belay stopped before the reply", w.Target, w.ID))
	}
}

// mostAlerts bounds a list of alerts.
const mostAlerts = 200

func (d *Daemon) listAlerts(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	list, err := d.Store.Alerts(ctx, who.tenant, call.Args.Bool("all"), mostAlerts)
	result := op.OK("")
	for _, a := range list {
		line := fmt.Sprintf("%s %s in %s, session %s, tenant %s, at %s", a.ID, a.Kind, a.Trace, a.Session, a.Tenant,
			a.Created.Format("2006-01-02 15:04:05Z"))
		if a.Times > 1 {
			line += ", " + op.Count(a.Times, "time")
		}
		if a.ResolvedBy != "" {
			line += ", resolved by " + a.ResolvedBy
		}
		result.Say(line, "  "+a.Message)
	}
	result.Value, result.Text = append([]store.Alert{}, list...), cmp.Or(result.Text, "no alerts")
	return result, err
}

func (d *Daemon) resolveAlert(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	id := call.Args.String("id")
	alert, err := d.Store.Alert(ctx, id)
	if err == nil && !who.reaches(alert.Tenant) {
		err = store.ErrNotFound
	} else if err == nil {
		err = d.Store.ResolveAlert(ctx, id, who.name())
	}
	if errors.Is(err, store.ErrNotFound) {
		err = op.Failed("no_alert", "there is no open alert %s", op.Quote(id)).WithHint("See belay alerts --all")
	}
	if err != nil {
		return op.Result{}, err
	}
	return op.OK("resolved " + id), nil
}
