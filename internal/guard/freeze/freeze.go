// Package freeze keeps the freezes that stop the writes of a session, a site or everything.
// A freeze must bind this process at once, even while the store cannot take it.
package freeze

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// Freezes is those in force. It is safe for concurrent use.
type Freezes struct {
	store   *store.Store
	changed func()

	changing sync.Mutex
	all      atomic.Pointer[[]store.Freeze]
	unstored atomic.Pointer[[]store.Freeze] // those that the store has yet to take
}

// Load reads the stored freezes. changed is called when Refresh finds that another process has changed them.
func Load(ctx context.Context, db *store.Store, changed func()) (*Freezes, error) {
	stored, err := db.Freezes(ctx)
	if err != nil {
		return nil, err
	}
	fs := &Freezes{store: db, changed: changed}
	fs.all.Store(&stored)
	fs.unstored.Store(new([]store.Freeze))
	return fs, nil
}

// Freeze stops the writes of a session, a site or everything, across restarts.
// It takes effect even if it returns an error because it could not be stored.
func (fs *Freezes) Freeze(ctx context.Context, f store.Freeze) error {
	f, err := normalize(f)
	if err != nil {
		return err
	}
	fs.changing.Lock()
	defer fs.changing.Unlock()
	if all := fs.List(); !slices.ContainsFunc(all, f.SameExtent) {
		fs.all.Store(new(append(all, f)))
	}
	return fs.persist(ctx, f)
}

// Adopt puts f in place of the freeze of the same extent, if the person who made that one yields.
// The tripwire's part in it stays.
func (fs *Freezes) Adopt(ctx context.Context, f store.Freeze, yields func(person string) bool) error {
	f, err := normalize(f)
	if err := errors.Join(err, fs.Refresh(ctx)); err != nil {
		return err
	}
	fs.changing.Lock()
	defer fs.changing.Unlock()
	all := fs.List()
	i := slices.IndexFunc(all, f.SameExtent)
	if i < 0 {
		return nil
	}
	person, tripped := MakersOf(all[i])
	if !yields(person) {
		return nil
	}
	if tripped {
		f.By, f.Reason = tripwireAnd+f.By, all[i].Reason
	}
	all[i] = f
	fs.all.Store(&all)
	return fs.store.ReplaceFreeze(ctx, f)
}

// persist stores a freeze. Until that works, it binds this process alone.
func (fs *Freezes) persist(ctx context.Context, f store.Freeze) error {
	others := slices.DeleteFunc(slices.Clone(*fs.unstored.Load()), f.SameExtent)
	fs.unstored.Store(new(append(slices.Clip(others), f)))
	save := fs.store.AddFreeze
	if _, tripped := MakersOf(f); tripped {
		save = fs.store.ReplaceFreeze
	}
	if err := save(ctx, f); err != nil {
		return err
	}
	fs.unstored.Store(&others)
	return nil
}

// Refresh brings List up to date with what other processes have frozen and lifted.
func (fs *Freezes) Refresh(ctx context.Context) error {
	if !fs.store.Shared() {
		return nil
	}
	fs.changing.Lock()
	defer fs.changing.Unlock()
	for _, f := range *fs.unstored.Load() {
		if err := fs.persist(ctx, f); err != nil {
			return err
		}
	}
	stored, err := fs.store.Freezes(ctx)
	if err == nil && !slices.Equal(stored, *fs.all.Swap(&stored)) {
		fs.changed()
	}
	return err
}

// Binding lists those that a write must pass. Where the store is shared, only it knows them.
func (fs *Freezes) Binding(ctx context.Context) ([]store.Freeze, error) {
	if !fs.store.Shared() {
		return *fs.all.Load(), nil
	}
	unstored := *fs.unstored.Load() // first, as one may be on its way from here to the store
	stored, err := fs.store.Freezes(ctx)
	return append(stored, unstored...), err
}

// A freeze is by a person, the tripwire, or both. No person's name has a space.
const (
	tripwire    = "the tripwire"
	tripwireAnd = tripwire + " and "
)

// MakersOf says which person made a freeze, if any, and whether the tripwire did.
func MakersOf(f store.Freeze) (person string, tripped bool) {
	if f.By == tripwire {
		return "", true
	}
	return strings.CutPrefix(f.By, tripwireAnd)
}

// Trip freezes a session as the tripwire. A person who had frozen it stays named, as that decides who may lift it.
func (fs *Freezes) Trip(ctx context.Context, tenant, session, reason string) error {
	_ = fs.Refresh(ctx) // a store that is away must not stop the trip, and storing it fails below
	f := store.Freeze{Tenant: tenant, Session: session, Reason: reason, By: tripwire}
	fs.changing.Lock()
	defer fs.changing.Unlock()
	all := fs.List()
	if i := slices.IndexFunc(all, f.SameExtent); i >= 0 {
		person, tripped := MakersOf(all[i])
		if tripped && !fs.store.Shared() { // in a fleet another process may be lifting it just now
			return nil
		}
		if person != "" {
			f.By = tripwireAnd + person
		}
	}
	fs.all.Store(new(append(slices.DeleteFunc(all, f.SameExtent), f)))
	return fs.persist(ctx, f)
}

// Unfreeze lifts the freeze with the same tenant, session and site.
func (fs *Freezes) Unfreeze(ctx context.Context, f store.Freeze) error {
	f, err := normalize(f)
	if err == nil {
		err = fs.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	fs.changing.Lock()
	defer fs.changing.Unlock()
	all := fs.List()
	if !slices.ContainsFunc(all, f.SameExtent) {
		return op.Failed("not_frozen", "there is no such freeze").
			WithHint("Name the session or the site just as it was frozen")
	}
	if err := fs.store.RemoveFreeze(ctx, f); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	fs.all.Store(new(slices.DeleteFunc(all, f.SameExtent)))
	fs.unstored.Store(new(slices.DeleteFunc(slices.Clone(*fs.unstored.Load()), f.SameExtent)))
	return nil
}

// List lists the freezes in force.
func (fs *Freezes) List() []store.Freeze { return slices.Clone(*fs.all.Load()) }

func normalize(f store.Freeze) (store.Freeze, error) {
	if f.Site == "" {
		return f, nil
	}
	site, err := policy.ParsePatterns(f.Site)
	f.Site = site.String()
	return f, err
}

// Frozen says why an owner may send nothing to an origin, by the freezes that this process knows of, or is nil.
func (fs *Freezes) Frozen(owner store.Owner, origin policy.Origin) error {
	return Check(fs.List(), owner, origin)
}

// Check says why an owner may send nothing to an origin under some freezes, or is nil.
func Check(freezes []store.Freeze, owner store.Owner, origin policy.Origin) error {
	for _, f := range freezes {
		if cmp.Or(f.Tenant, owner.Tenant) != owner.Tenant || cmp.Or(f.Session, owner.Session) != owner.Session {
			continue
		}
		if f.Site != "" {
			if site, err := policy.ParsePatterns(f.Site); err == nil && !site.Match(origin) {
				continue
			}
		}
		reason := cmp.Or(f.Reason, "no reason was given")
		return op.Denied(op.CodeFrozen, "writes are frozen, and nothing was sent: %s", op.Quote(reason)).
			WithHint("Only the operator can lift a freeze")
	}
	return nil
}
