package alerts

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// itself is recorded as the resolver of an alert that belay closes automatically.
const itself = "belay"

func (al *Alerts) Resolve(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id := call.Args.String("id")
	alert, err := al.find(ctx, who, id)
	// Settling its run, or dealing with its download, may have closed it. A runbook's last step must not fail for that.
	if err == nil && (alert.ResolvedBy == itself || alert.ResolvedBy != "" && alert.Subject != "") {
		return op.OK(id + " was resolved already, by " + alert.ResolvedBy), nil
	} else if err == nil {
		err = al.Store.ResolveAlert(ctx, id, who.Name())
	}
	if errors.Is(err, store.ErrNotFound) {
		err = op.Failed("no_alert", "there is no open alert %s", op.Quote(id)).WithHint("See belay alerts --all")
	}
	if err != nil {
		return op.Result{}, err
	}
	return op.OK("resolved " + id), nil
}

func (al *Alerts) Reopen(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	id := call.Args.String("id")
	_, err := al.find(ctx, who, id)
	if err == nil {
		err = al.Store.ReopenAlert(ctx, id)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		err = op.Failed("no_alert", "there is no resolved alert %s", op.Quote(id)).WithHint("See belay alerts --all")
	case errors.Is(err, store.ErrRepeated):
		err = op.Failed("alert_open", "a newer alert of the same kind is open for the trace of %s", id).
			WithHint("Work on that one")
	}
	if err != nil {
		return op.Result{}, err
	}
	return op.OK("reopened " + id), nil
}

func (al *Alerts) find(ctx context.Context, who auth.Caller, id string) (store.Alert, error) {
	alert, err := al.Store.Alert(ctx, id)
	if err == nil && !who.Reaches(alert.Tenant) {
		return store.Alert{}, store.ErrNotFound
	}
	return alert, err
}

// Settle resolves the alerts that an owner's settled writes, or its run's receipt, have answered.
func (al *Alerts) Settle(ctx context.Context, owner store.Owner) {
	like, state := al.about(ctx, owner)
	open, err := al.Store.OpenAlertsLike(ctx, like)
	var writes []store.Write
	if len(open) > 0 {
		writes, err = al.Store.TellingWrites(ctx, owner, nil)
	}
	inDoubt := err != nil || state == store.RunInDoubt || slices.ContainsFunc(writes, ledger.Unsettled)
	for _, a := range open {
		if answered(a.Kind, a.Trace == like.Trace, state == store.RunDone, inDoubt) {
			err = errors.Join(err, al.Store.ResolveAlert(ctx, a.ID, itself))
			al.News.Notify()
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) { // a person may have resolved one just now
		slog.Warn("a settled run's alerts stay open", "trace", like.Trace, "error", err)
	}
}

// answered reports whether an alert can be closed automatically. It may be from an earlier run with the same key.
// A refused download and a stopped request are for a person, however the run ends.
func answered(kind string, own, done, inDoubt bool) bool {
	switch kind {
	case PossibleDuplicate:
		return own && !inDoubt
	case LoginExpired, SiteChanged:
		return done
	}
	return false
}
