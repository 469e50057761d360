package pool

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/wake"
	"belay/internal/service/auth"
)

const (
	// CloseTimeout bounds the closing of a session.
	CloseTimeout = 5 * time.Second
	sweepEvery   = time.Second
	// emptySlotTTL is how long an empty slot outlasts its last look-up, so that no caller loses one that it holds.
	emptySlotTTL = time.Minute
)

// Sweep closes idle sessions and replaced browsers until ctx ends.
func (p *Pool) Sweep(ctx context.Context) {
	for range wake.Every(ctx, sweepEvery) {
		contain.Run("sweeping sessions", func() {
			if rules := p.Policy.Current(); rules != nil {
				p.expireSessions(ctx, rules.Sessions.Idle)
			}
			p.Browsers.closeRetired()
		})
	}
}

// expireSessions takes the browser from each session that has been idle so long. Its limits and its run stay on record.
func (p *Pool) expireSessions(ctx context.Context, idle time.Duration) {
	p.mu.Lock()
	slots := maps.Clone(p.sessions)
	p.mu.Unlock()
	for key, slot := range slots {
		if !slot.TryLock() {
			continue
		}
		p.mu.Lock()
		s, unused := slot.session.Load(), time.Since(slot.used)
		expired := s != nil && slot.calls == 0 && unused > idle && !s.HasWindow() &&
			!strings.HasSuffix(key.name, auth.QueueMark)
		if s == nil && slot.calls == 0 && unused > emptySlotTTL {
			delete(p.sessions, key)
		}
		p.mu.Unlock()
		if expired && s.HandedOver(ctx) == nil {
			closing, cancel := context.WithTimeout(ctx, CloseTimeout)
			slog.Info("an idle session has expired", "tenant", key.tenant, "session", key.name,
				"error", slot.Empty(closing))
			cancel()
			p.Expired(s)
		}
		slot.Unlock()
	}
}

// Use keeps the call's session from expiring until done is called with the call's result.
// If another command closed the session meanwhile, done names that as the cause of an unexplained failure.
func (p *Pool) Use(call op.Call) (done func(*op.Result)) {
	slot := p.Slot(call)
	note := func(change int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		slot.calls, slot.used = slot.calls+change, time.Now()
	}
	note(1)
	closedBefore := slot.closed.Load()
	return func(result *op.Result) {
		note(-1)
		unexplained := result.Status == op.StatusFailed && op.HasCode(result.Err(), op.CodeInternal)
		if unexplained && slot.closed.Load() != closedBefore {
			err := op.Failed("closed", "session %s was closed or resumed during this command", op.Quote(call.Session)).
				WithHint("See how it stands with belay status before you repeat anything")
			result.Fail(err)
		}
	}
}

// LostBrowser reports whether the call's session has had its browser end under it.
func (p *Pool) LostBrowser(call op.Call) bool {
	s := p.Slot(call).session.Load()
	return s != nil && s.Err() != nil
}
