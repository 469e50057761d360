package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// Freeze stops the writes of a session, a site or everything, across restarts.
// It takes effect even if it returns an error because it could not be stored.
func (d *Desk) Freeze(ctx context.Context, f store.Freeze) error {
	f, err := normalFreeze(f)
	if err != nil {
		return err
	}
	d.freezing.Lock()
	defer d.freezing.Unlock()
	if all := d.Freezes(); !slices.ContainsFunc(all, sameExtent(f)) {
		d.freezes.Store(new(append(all, f)))
	}
	return d.keepFreeze(ctx, f)
}

// Adopt puts f in place of the freeze of the same extent, if the person who made that one yields.
// The tripwire's part in it stays.
func (d *Desk) Adopt(ctx context.Context, f store.Freeze, yields func(person string) bool) error {
	f, err := normalFreeze(f)
	if err = errors.Join(err, d.RefreshFreezes(ctx)); err != nil {
		return err
	}
	d.freezing.Lock()
	defer d.freezing.Unlock()
	all := d.Freezes()
	i := slices.IndexFunc(all, sameExtent(f))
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
	d.freezes.Store(&all)
	return d.store.ReplaceFreeze(ctx, f)
}

// keepFreeze stores a freeze. Until that works, it binds this process alone.
func (d *Desk) keepFreeze(ctx context.Context, f store.Freeze) error {
	others := slices.DeleteFunc(slices.Clone(*d.unstored.Load()), sameExtent(f))
	d.unstored.Store(new(append(slices.Clip(others), f)))
	keep := d.store.AddFreeze
	if _, tripped := MakersOf(f); tripped {
		keep = d.store.ReplaceFreeze
	}
	if err := keep(ctx, f); err != nil {
		return err
	}
	d.unstored.Store(&others)
	return nil
}

// RefreshFreezes brings Freezes up to date with what other processes have frozen and lifted.
func (d *Desk) RefreshFreezes(ctx context.Context) error {
	if !d.store.Shared() {
		return nil
	}
	d.freezing.Lock()
	defer d.freezing.Unlock()
	for _, f := range *d.unstored.Load() {
		if err := d.keepFreeze(ctx, f); err != nil {
			return err
		}
	}
	stored, err := d.store.Freezes(ctx)
	if err == nil && !slices.Equal(stored, *d.freezes.Swap(&stored)) {
		d.changes.Notify()
	}
	return err
}

// bindingFreezes are those that a write must pass. Where the store is shared, only it knows them.
func (d *Desk) bindingFreezes(ctx context.Context) ([]store.Freeze, error) {
	if !d.store.Shared() {
		return *d.freezes.Load(), nil
	}
	unstored := *d.unstored.Load() // first, as one may be on its way from here to the store
	stored, err := d.store.Freezes(ctx)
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
func (d *Desk) Trip(ctx context.Context, tenant, session, reason string) error {
	_ = d.RefreshFreezes(ctx) // a store that is away must not stop the trip, and storing it fails below
	f := store.Freeze{Tenant: tenant, Session: session, Reason: reason, By: tripwire}
	d.freezing.Lock()
	defer d.freezing.Unlock()
	all := d.Freezes()
	if i := slices.IndexFunc(all, sameExtent(f)); i >= 0 {
		person, tripped := MakersOf(all[i])
		if tripped && !d.store.Shared() { // in a fleet another process may be lifting it just now
			return nil
		}
		if person != "" {
			f.By = tripwireAnd + person
		}
	}
	d.freezes.Store(new(append(slices.DeleteFunc(all, sameExtent(f)), f)))
	return d.keepFreeze(ctx, f)
}

// Unfreeze lifts the freeze with the same tenant, session and site.
func (d *Desk) Unfreeze(ctx context.Context, f store.Freeze) error {
	f, err := normalFreeze(f)
	if err == nil {
		err = d.RefreshFreezes(ctx)
	}
	if err != nil {
		return err
	}
	d.freezing.Lock()
	defer d.freezing.Unlock()
	all := d.Freezes()
	if !slices.ContainsFunc(all, sameExtent(f)) {
		return op.Failed("not_frozen", "there is no such freeze").
			WithHint("Name the session or the site just as it was frozen")
	}
	if err := d.store.RemoveFreeze(ctx, f); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	d.freezes.Store(new(slices.DeleteFunc(all, sameExtent(f))))
	d.unstored.Store(new(slices.DeleteFunc(slices.Clone(*d.unstored.Load()), sameExtent(f))))
	return nil
}

// Freezes lists the freezes in force.
func (d *Desk) Freezes() []store.Freeze { return slices.Clone(*d.freezes.Load()) }

func sameExtent(a store.Freeze) func(store.Freeze) bool {
	return func(b store.Freeze) bool { return a.Tenant == b.Tenant && a.Session == b.Session && a.Site == b.Site }
}

func normalFreeze(f store.Freeze) (store.Freeze, error) {
	if f.Site == "" {
		return f, nil
	}
	site, err := policy.ParsePatterns(f.Site)
	f.Site = site.String()
	return f, err
}

func (g *Gate) checkFrozen(origin policy.Origin) error {
	freezes, err := g.desk.bindingFreezes(context.Background())
	if err != nil {
		return ledgerUnavailable("the write", err)
	}
	return frozenBy(freezes, g.owner, origin)
}

// Frozen says why an owner may send nothing to an origin, by the freezes that this process knows of, or is nil.
func (d *Desk) Frozen(owner store.Owner, origin policy.Origin) error {
	return frozenBy(d.Freezes(), owner, origin)
}

func frozenBy(freezes []store.Freeze, owner store.Owner, origin policy.Origin) error {
	for _, f := range freezes {
		if cmp.Or(f.Tenant, owner.Tenant) != owner.Tenant || cmp.Or(f.Session, owner.Session) != owner.Session {
			continue
		}
		if f.Site != "" {
			if site, err := policy.ParsePatterns(f.Site); err == nil && !site.Match(origin) {
				continue
			}
		}
		return op.Denied("frozen", "writes are frozen, and nothing was sent: %s", op.Quote(cmp.Or(f.Reason, "no reason was given"))).
			WithHint("Only the operator can lift a freeze")
	}
	return nil
}
