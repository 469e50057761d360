package logins

import (
	"cmp"
	"context"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/pool"
	"belay/internal/session"
	"belay/internal/session/login"
)

// scopeFor gives the scope of an operator's session, or an error if the policy refuses the request's page.
func (lg *Logins) scopeFor(tenant string, r loginRequest) (policy.Scope, error) {
	scope := policy.Scope{Policy: lg.Policy.Current(), Tenant: tenant}
	_, decision := scope.Open(r.url)
	return scope, decision.Err()
}

// loginInWindow gives a person a session outside the pool, so that no agent can name it.
func (lg *Logins) loginInWindow(ctx context.Context, tenant string, r loginRequest) (op.Result, error) {
	scope, err := lg.scopeFor(tenant, r)
	if err != nil {
		return op.Result{}, err
	}
	config := session.Config{Tenant: tenant, Name: "login " + r.account, Scope: scope, Window: true, ForPerson: true}
	s, err := lg.Pool.Browsers.NewSession(ctx, config)
	if err != nil {
		return op.Result{}, err
	}
	defer discard(ctx, s)
	shown, err := s.AwaitPerson(ctx, r.url, r.mark)
	if err != nil {
		return op.Result{}, err
	}
	return lg.loginFromSession(ctx, s, r, shown)
}

func discard(ctx context.Context, s *session.Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pool.CloseTimeout)
	defer cancel()
	_ = s.Close(ctx) // the login is saved or it is not, whatever becomes of the session
}

// loginFromSession saves a session's sign-in. shown says that it has just been seen to have the request's mark.
func (lg *Logins) loginFromSession(
	ctx context.Context, s *session.Session, r loginRequest, shown bool,
) (op.Result, error) {
	origin, err := policy.ParseOrigin(r.url)
	if err == nil && r.mark != nil && !shown {
		shown, err = s.SignedIn(ctx, login.Check{Page: r.url, SignedIn: r.signedIn}, true)
		if err == nil && !shown {
			err = op.Failed(op.CodeLoginFailed, "%s does not show %s, so nothing was saved", origin, r.mark).
				WithHint("Sign in first")
		}
	}
	if err != nil {
		return op.Result{}, err
	}
	taken, err := s.CaptureLogin(ctx, r.origins())
	if err != nil {
		return op.Result{}, err
	}
	state, err := lg.try(ctx, s.Scope(), r, taken)
	// The site may have taken the session's tokens back as it gave the trial new ones.
	if renewErr := s.Renew(ctx, taken.Renewed(state)); err != nil || renewErr != nil {
		return op.Result{}, cmp.Or(err, renewErr)
	}
	saved := r.login()
	if err := s.SaveLogin(saved, state); err != nil {
		return op.Result{}, err
	}
	return r.result(saved), nil
}

// loginFromChrome takes one site's sign-in from the user's own profile in the Chrome that cdp names.
func (lg *Logins) loginFromChrome(ctx context.Context, cdp, tenant string, r loginRequest) (op.Result, error) {
	if cdp == "" {
		return op.Result{}, op.Failed("no_chrome",
			"--from-chrome needs a Chrome to attach to, and BELAY_CDP names none").
			WithHint("Allow remote debugging at chrome://inspect/#remote-debugging, and set BELAY_CDP=9222 for this command")
	}
	scope, err := lg.scopeFor(tenant, r)
	if err != nil {
		return op.Result{}, err
	}
	profile, err := browser.OpenProfile(ctx, cdp)
	if err != nil {
		return op.Result{}, err
	}
	state, err := login.Capture(ctx, profile, r.origins())
	_ = profile.Close() // all has been read
	if err == nil {
		state, err = lg.try(ctx, scope, r, state)
	}
	if err != nil {
		return op.Result{}, err
	}
	saved := r.login()
	saved.State = state.Encode()
	if err := lg.Vault.SaveLogin(tenant, saved); err != nil {
		return op.Result{}, err
	}
	return r.result(saved), nil
}
