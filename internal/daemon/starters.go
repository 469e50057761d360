package daemon

import (
	"context"
	"errors"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/session"
	"belay/internal/state/store"
)

// mayApprove keeps a token to its tenant's approvals, and from those of its own work.
// Handing a session back sends nothing, so anyone may.
func (d *Daemon) mayApprove(ctx context.Context, who caller, id string) error {
	a, err := d.approvalOf(ctx, who, id)
	if err != nil || who.principal == "" {
		return err
	}
	outcome, err := d.Desk.Outcome(ctx, id)
	if err != nil || session.IsHandoff(outcome.Approval) {
		return err
	}
	own, err := d.startedBy(ctx, a.Owner, who.principal)
	if own {
		return op.Denied("own_run", "%s started or took part in what %s is for, and nobody approves their own work", op.Quote(who.principal), id).
			WithHint("Ask another approver. You may reject it")
	}
	return err
}

func (d *Daemon) startedBy(ctx context.Context, owner store.Owner, name string) (bool, error) {
	names, err := d.Store.Starters(ctx, owner)
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }), err
}

// noteStarter records, before anything can be held, that the caller has a hand in a run or a session.
func (d *Daemon) noteStarter(ctx context.Context, who caller, owner store.Owner) error {
	if who.principal == "" {
		return nil
	}
	if known, err := d.startedBy(ctx, owner, who.principal); known || err != nil {
		return err
	}
	return d.Store.AddStarter(ctx, owner, who.principal)
}

// noteActor is noteStarter for whoever acts on a page, or a second token could fill in the form that it then approves.
func (d *Daemon) noteActor(ctx context.Context, who caller, spec op.Spec, call op.Call) error {
	acts := spec.Has(op.Acts) || call.Args.Bool("in_page")
	if who.principal == "" || !acts {
		return nil
	}
	record, err := d.stored(ctx, call)
	if err != nil {
		return err
	}
	return d.noteStarter(ctx, who, store.Owner{Tenant: call.Tenant, Session: call.Session, Run: record.Run})
}

// hostedConfig keeps a task that a token started or trusts from the machine's private network and files.
func (d *Daemon) hostedConfig(ctx context.Context, config session.Config) (session.Config, error) {
	if config.Task == nil {
		return config, nil
	}
	starters, err := d.Store.Starters(ctx, store.Owner{Tenant: config.Tenant, Run: config.Task.Run})
	if err != nil {
		return config, err
	}
	truster, err := d.Store.TrusterOf(ctx, config.Tenant, config.Task.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return config, err
	}
	if config.Scope.Hosted = len(starters) > 0 ||
		truster != "" && !isHomes(truster); config.Scope.Hosted &&
		config.Task.Downloads != nil {
		terms, downloads := *config.Task, *config.Task.Downloads
		downloads.Trusted, terms.Downloads, config.Task = false, &downloads, &terms
	}
	return config, nil
}
