package gate

import (
	"errors"
	"net/netip"
	"slices"

	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
)

func (g *Gate) judgeDestination(to egress.Destination) (egress.Access, error) {
	scope := g.Scope()
	switch d := scope.Connect(to.Scheme, to.Host, to.Port); {
	case faults.Off("reach"):
		return egress.Open, nil
	case !d.Allowed:
		return egress.Refused, d.Err()
	case d.AssetsOnly:
		return egress.ReadOnly, nil
	}
	// Ending TLS later would break whatever the page has in flight by then.
	origin, _ := policy.NewOrigin(to.Scheme, to.Host, to.Port)
	if to.Scheme == "https" && scope.Task != nil && scope.Task.Allow.Match(origin) {
		g.terminateTLS(to.Origin())
	}
	return egress.Open, nil
}

// judgeSender applies the rules that depend on the page to what interception never sees.
func (g *Gate) judgeSender(to egress.Destination, sender string) error {
	d := g.Scope().Reach(policy.Hop{URL: to.Origin(), Via: policy.BySubresource, From: sender})
	if faults.Off("reach") {
		return nil
	}
	return d.Err()
}

// judgeAddress has no fault switch: no test may aim at an address that it refuses.
func (g *Gate) judgeAddress(to egress.Destination, addr netip.Addr) error {
	origin, err := policy.NewOrigin(to.Scheme, to.Host, to.Port)
	if err != nil {
		return err
	}
	return g.Scope().Address(origin, addr).Err()
}

// proxyBlocked hears of what interception misses, such as sockets, and of refused addresses.
func (g *Gate) proxyBlocked(b egress.Block) {
	origin := b.Destination.Origin()
	why, ok := errors.AsType[*op.Error](b.Reason)
	switch {
	case ok:
	case errors.Is(b.Reason, egress.ErrOwnPort):
		why = op.Denied(string(policy.ReasonOwnPort), "%s: %v", origin, b.Reason).WithHint("No rule can allow this")
	default:
		why = op.Denied(string(policy.ReasonAssetsOnly), "%s: %v", origin, b.Reason).
			WithHint("It would have to be listed under allow")
	}
	why = g.redactError(why)
	g.mu.Lock()
	defer g.mu.Unlock()
	if s := g.step; s != nil && slices.Contains(s.navigated, origin) && b.Address.IsValid() {
		g.tellLocked(event{step: s, denial: why})
		return
	}
	g.tellLocked(event{blocked: g.redact(origin), denial: why})
}
