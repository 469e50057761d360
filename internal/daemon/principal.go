package daemon

import (
	"context"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/service/auth"
)

// Principal is the daemon as a caller on another machine has it, with the rights of that caller's token.
type Principal struct {
	d   *Daemon
	who auth.Caller
}

// Authenticate knows the holder of a token, who has reached this daemon at origin.
func (d *Daemon) Authenticate(ctx context.Context, token, origin string) (Principal, error) {
	who, err := d.tokens.Bearer(ctx, token)
	who.Remote, who.Origin = true, origin
	return Principal{d, who}, err
}

// Name is what the records call the principal.
func (p Principal) Name() string { return p.who.Name() }

// Role is one of op's roles.
func (p Principal) Role() string { return p.who.Role() }

// Tenant is the only one that the principal reaches. It is empty for the home's own operator.
func (p Principal) Tenant() string { return p.who.Tenant }

// Lapsed reports whether the token is known to have expired or been revoked since.
func (p Principal) Lapsed(ctx context.Context) bool {
	if p.who.Token == "" {
		return false
	}
	_, err := p.d.tokens.HolderByID(ctx, p.who.Token)
	return op.HasCode(err, op.CodeBadToken)
}

// Bound is the principal as a bound agent.
func (p Principal) Bound(terms wire.Binding, vouching bool) (_ Principal, err error) {
	p.who, err = p.who.BoundBy(terms, vouching)
	return p, err
}

// Place gives a call the tenant and the session that Do will use.
func (p Principal) Place(call op.Call) (op.Call, error) { return p.who.Place(call) }

// Do carries out a call, whose Dir and Workspace must be the server's own choice.
func (p Principal) Do(ctx context.Context, call op.Call) (result op.Result) {
	defer p.d.endCall()
	if !p.d.beginCall() {
		return op.Failure(op.Failed("no_daemon", "the server is stopping, so nothing was done").WithHint("Try again"))
	}
	return p.d.do(ctx, p.who, call)
}

// Changed gives channels of which one is closed when this process next changes approvals, alerts, sessions or runs.
func (d *Daemon) Changed() (news, decided <-chan struct{}) {
	return d.news.Next(), d.approvals.Changed()
}
