package alerts

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/service/auth"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Alerts raises, lists and resolves alerts.
type Alerts struct {
	Store *store.Store
	News  *wake.Signal // something that the console or the webhook shows may have changed
}

// NoteResult raises the alert that a call's result calls for. byHelper says that a task's helper was at work.
func (al *Alerts) NoteResult(who auth.Caller, spec op.Spec, owner store.Owner, result op.Result, byHelper bool) {
	kind := KindOf(result, byHelper)
	// The queue asks the site about a write in doubt, and raises the alert only if that fails.
	queueAsks := kind == PossibleDuplicate && who.Job != nil && len(result.Duplicates) == 0
	if kind == "" || spec.Has(op.RaisesNoAlert) || who.Rehearsal || queueAsks {
		return
	}
	message := result.Text
	if result.Error != nil {
		message = result.Error.Message
	}
	if result.Status == op.StatusWaiting {
		message = "a person is needed, as " + result.Approval.ID + ": " + result.Approval.Summary
	}
	al.Raise(owner, kind, "", message)
}

// Raise stores an alert. One that cannot be stored is logged.
func (al *Alerts) Raise(owner store.Owner, kind, subject, message string) {
	alert, _ := al.about(context.Background(), owner)
	alert.Kind, alert.Subject, alert.Message = kind, subject, op.Clip(message, 600)
	if err := al.Store.RaiseAlert(context.Background(), alert); err != nil {
		slog.Error("an alert was not stored", "kind", kind, "trace", alert.Trace, "error", err)
	}
	al.News.Notify()
}

// about begins an alert about an owner, and gives the state of its run.
func (al *Alerts) about(ctx context.Context, owner store.Owner) (_ store.Alert, state string) {
	row, _ := al.Store.Run(ctx, owner.Tenant, owner.Run) // outside a run there is none
	return store.Alert{
		Tenant: owner.Tenant, Session: owner.Session, Task: row.Task, Key: row.Key,
		Trace: trace.For(owner.Tenant, owner.Session, owner.Run).Name,
	}, row.State
}

// RaiseRefused raises the alert for a download that has failed quarantine.
func (al *Alerts) RaiseRefused(owner store.Owner, file files.Item) {
	al.Raise(owner, QuarantineFailed, file.ID, file.Reason.Message)
}

// RaiseCutOff raises an alert for each write that the last daemon left with no reply.
func (al *Alerts) RaiseCutOff(ctx context.Context, opened time.Time) {
	writes, err := al.Store.UnknownSince(ctx, opened)
	if err != nil {
		slog.Error("the ledger could not be searched", "error", err)
	}
	for _, w := range writes {
		al.Raise(w.Owner, PossibleDuplicate, "",
			fmt.Sprintf("%s was sent as %s, and belay stopped before the reply", w.Target, w.ID))
	}
}

// maxAlerts bounds a list of alerts.
const maxAlerts = 200

func (al *Alerts) List(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	list, err := al.Store.Alerts(ctx, who.Tenant, call.Args.Bool("all"), maxAlerts)
	result := op.OK("")
	for _, a := range list {
		line := fmt.Sprintf("%s %s in %s, session %s, tenant %s, at %s", a.ID, a.Kind, a.Trace, a.Session, a.Tenant,
			a.Created.Format("2006-01-02 15:04:05Z"))
		if a.Task != "" {
			line += ", task " + op.Quote(a.Task)
		}
		if a.Key != "" {
			line += ", key " + op.Quote(a.Key)
		}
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

// Open lists the latest of the caller's alerts that nobody has resolved.
func (al *Alerts) Open(ctx context.Context, who auth.Caller) ([]store.Alert, error) {
	return al.Store.Alerts(ctx, who.Tenant, false, maxAlerts/2)
}
