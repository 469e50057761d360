package pool

import (
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/session"
)

// reserve takes a place in the tenant's quota for a session that is about to be made, until release.
// The queue's sessions are bounded by its slots, and a scratch session by the run that it serves.
func (p *Pool) reserve(own *Slot, config session.Config, rules *policy.Policy) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	counts := func(name string, slot *Slot) bool { return !slot.scratch && !strings.HasSuffix(name, auth.QueueMark) }
	open := 0
	for key, slot := range p.sessions {
		taken := slot.opening || slot.live() != nil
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
		p.mu.Lock()
		defer p.mu.Unlock()
		own.opening = false
	}, nil
}
