package auth

import (
	"context"
	"errors"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Starters records which tokens have had a hand in each run and session.
type Starters struct {
	Store *store.Store
}

// Includes reports whether a name has had a hand in a run or a session.
func (st *Starters) Includes(ctx context.Context, owner store.Owner, name string) (bool, error) {
	names, err := st.Store.Starters(ctx, owner)
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) }), err
}

// Note records, before anything can be held, that the caller has a hand in a run or a session.
func (st *Starters) Note(ctx context.Context, who Caller, owner store.Owner) error {
	if who.Principal == "" {
		return nil
	}
	if known, err := st.Includes(ctx, owner, who.Principal); known || err != nil {
		return err
	}
	return st.Store.AddStarter(ctx, owner, who.Principal)
}

// NoteActor is Note for whoever acts on a page, or a second token could fill in the form that it then approves.
func (st *Starters) NoteActor(ctx context.Context, who Caller, spec op.Spec, call op.Call) error {
	acts := spec.Has(op.Acts) || call.Args.Bool("in_page")
	if who.Principal == "" || !acts {
		return nil
	}
	record, err := st.Store.Session(ctx, call.Tenant, call.Session)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return st.Note(ctx, who, store.Owner{Tenant: call.Tenant, Session: call.Session, Run: record.Run})
}

// Narrow keeps a task that a token started or trusts from the machine's private network and files.
func (st *Starters) Narrow(ctx context.Context, config session.Config) (session.Config, error) {
	if config.Task == nil {
		return config, nil
	}
	starters, err := st.Store.Starters(ctx, store.Owner{Tenant: config.Tenant, Run: config.Task.Run})
	if err != nil {
		return config, err
	}
	truster, err := st.Store.TrusterOf(ctx, config.Tenant, config.Task.Run)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return config, err
	}
	config.Scope.Hosted = len(starters) > 0 || truster != "" && !IsLocalOperator(truster)
	if config.Scope.Hosted && config.Task.Downloads != nil {
		terms, downloads := *config.Task, *config.Task.Downloads // copies, which leave the caller's as they are
		downloads.Trusted = false
		terms.Downloads = &downloads
		config.Task = &terms
	}
	return config, nil
}
