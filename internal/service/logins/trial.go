package logins

import (
	"context"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/session"
	"belay/internal/session/login"
	"belay/internal/state/vault"
)

// trialTimeout bounds the trial of a login, however long a person was given to sign in.
const trialTimeout = 2 * op.DefaultTimeout

// origins are those whose cookies and storage are kept, the site's own first.
func (r loginRequest) origins() []string {
	return slices.Compact(append([]string{policy.OriginOf(r.url)}, r.also...))
}

func (r loginRequest) check() login.Check {
	if r.mark == nil || r.mark[0].By == locator.ByRef { // a ref means nothing in another browser
		return login.Check{Page: r.url}
	}
	return login.Check{Page: r.url, SignedIn: r.signedIn}
}

func (r loginRequest) login() vault.Login {
	now := time.Now().Round(0)
	return vault.Login{Account: r.account, Origins: r.origins(), Saved: now, Expires: now.Add(r.lifetime)}
}

func (r loginRequest) result(saved vault.Login) op.Result {
	result := op.OK("saved " + describeLogin(saved))
	result.Value = saved
	if r.check().SignedIn == "" {
		result.Say("checked only that the site did not ask a new browser with this login to sign in. For a stricter check, give --signed-in LOCATOR")
	}
	return result
}

// try loads the request's page in a new context that has only state. It returns
// the state after that load, since a site may replace a token once it is used.
func (lg *Logins) try(ctx context.Context, scope policy.Scope, r loginRequest, state login.State) (login.State, error) {
	if err := state.CheckNotEmpty(r.origins()); err != nil {
		return state, err
	}
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	trial, err := lg.Pool.Browsers.NewSession(ctx, session.Config{
		Tenant: scope.Tenant, Name: "trying " + r.account, Scope: scope.Narrow(nil, nil, true),
		Cookies: state.Cookies, Storage: state.Sites,
	})
	if err != nil {
		return state, err
	}
	defer discard(ctx, trial)
	works, err := trial.SignedIn(ctx, r.check(), false)
	if err != nil {
		why := op.AsError(err)
		return state, op.Failed(op.CodeLoginFailed,
			"the login could not be tried, so nothing was saved: %s", why.Message).WithHint("%s", why.Hint)
	}
	if !works {
		return state, r.errNotCarried()
	}
	state, err = trial.CaptureLogin(ctx, r.origins())
	state.Check = r.check()
	return state, err
}

func (r loginRequest) errNotCarried() error {
	const otherwise = "If another origin keeps the login, name it with --also. " +
		"A site that ties it to one browser needs a task's login helper instead"
	site := policy.OriginOf(r.url)
	if r.check().SignedIn == "" {
		return op.Failed(op.CodeLoginFailed, "%s asks a new browser with this login to sign in, so nothing was saved", site).
			WithHint("Sign in first, or if the page only looks like a sign-in page, give --signed-in LOCATOR. " + otherwise)
	}
	return op.Failed(op.CodeLoginFailed, "%s does not show %s to a new browser with this login, so nothing was saved",
		site, r.mark).WithHint(otherwise)
}
