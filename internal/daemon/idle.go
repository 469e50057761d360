package daemon

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/session"
)

const (
	sweepEvery = time.Second
	// slotKeptFor is how long an empty slot outlasts the last look-up of it, so that none is dropped from under a
	// caller.
	slotKeptFor = time.Minute
)

// sweep closes idle sessions and replaced browsers until ctx ends.
func (d *Daemon) sweep(ctx context.Context) {
	for range wake.Every(ctx, sweepEvery) {
		if rules := d.policy.current(); rules != nil {
			d.expireSessions(ctx, rules.Sessions.Idle)
		}
		d.browsers.closeRetired()
		d.forgetBindings()
	}
}

// expireSessions takes the browser from each session that has been idle so long. Its limits and its run stay on record.
func (d *Daemon) expireSessions(ctx context.Context, idle time.Duration) {
	d.mu.Lock()
	slots := maps.Clone(d.sessions)
	d.mu.Unlock()
	for key, slot := range slots {
		if !slot.TryLock() {
			continue
		}
		d.mu.Lock()
		s, unused := slot.session.Load(), time.Since(slot.used)
		expired := s != nil && slot.calls == 0 && unused > idle && !s.HasWindow() &&
			!strings.HasSuffix(key.name, queueMark)
		if s == nil && slot.calls == 0 && unused > slotKeptFor {
			delete(d.sessions, key)
		}
		d.mu.Unlock()
		if expired && s.HandedOver(ctx) == nil {
			closing, cancel := context.WithTimeout(ctx, closeFor)
			slog.Info("an idle session has expired", "tenant", key.tenant, "session", key.name,
				"error", slot.empty(closing))
			cancel()
			d.runs.Forget(s.Run())
		}
		slot.Unlock()
	}
}

// using keeps the call's session from expiring until done is called.
func (d *Daemon) using(call op.Call) (done func()) {
	slot := d.slotOf(call)
	note := func(change int) {
		d.mu.Lock()
		defer d.mu.Unlock()
		slot.calls, slot.used = slot.calls+change, time.Now()
	}
	note(1)
	return func() { note(-1) }
}

// lostBrowser reports whether the call's session has had its browser end under it.
func (d *Daemon) lostBrowser(call op.Call) bool {
	s := d.slotOf(call).session.Load()
	return s != nil && s.Err() != nil
}

// reserve takes a place in the tenant's quota for a session that is about to be made, until release.
// The queue's sessions are bounded by its slots, and a scratch session by the run that it serves.
func (d *Daemon) reserve(own *slot, config session.Config, rules *policy.Policy) (release func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	counts := func(name string, slot *slot) bool { return !slot.scratch && !strings.HasSuffix(name, queueMark) }
	open := 0
	for key, slot := range d.sessions {
		s := slot.session.Load()
		taken := slot.opening || s != nil && s.Err() == nil
		if taken && slot != own && key.tenant == config.Tenant && counts(key.name, slot) {
			open++
		}
	}
	if open >= rules.Sessions.PerTenant && counts(config.Name, own) {
		return nil, op.Failed("too_many_sessions", "the tenant %s has %s open, which is its most",
			op.Quote(config.Tenant), op.Count(open, "session")).
			WithHint("Close one, or have the operator raise sessions.per_tenant in policy.yaml")
	}
	own.opening = true
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		own.opening = false
	}, nil
}
