package daemon

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/session"
	"belay/internal/state/vault"
)

// loginRequest is a login call's checked arguments.
type loginRequest struct {
	account, url string
	also         []string
	signedIn     locator.Locator
	lifetime     time.Duration
}

func (d *Daemon) loginRequestOf(call op.Call) (r loginRequest, err error) {
	rules := cmp.Or(d.policy.current(), policy.Default())
	r = loginRequest{
		account:  call.Args.String("account"),
		url:      session.Address(call.Args.String("url")),
		lifetime: rules.Logins.Lifetime,
	}
	if err := errors.Join(rules.CheckTenant(call.Tenant), vault.CheckAccount(r.account)); err != nil {
		return r, err
	}
	if call.Args.Has("lifetime") {
		asked, err := time.ParseDuration(call.Args.String("lifetime"))
		if err != nil || asked <= 0 || asked > r.lifetime {
			return r, op.Invalid("bad_argument", "--lifetime must be a time such as 8h, up to %s", r.lifetime).
				WithHint("logins.lifetime in policy.yaml is the most")
		}
		r.lifetime = asked
	}
	for _, text := range call.Args.Strings("also") {
		origin, err := policy.ParseOrigin(text)
		if err != nil {
			return r, op.Invalid("bad_argument", "--also %s is not an origin", op.Quote(text)).
				WithHint("Write it as https://api.erp.example")
		}
		r.also = append(r.also, origin.String())
	}
	if call.Args.Has("signed_in") {
		r.signedIn, err = locator.Parse(call.Args.String("signed_in"))
	}
	return r, err
}

func (d *Daemon) login(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	if who.remote && call.Args.Has("url") {
		return op.Result{}, ErrNotRemote("a login in a window",
			"Open the site, run belay handoff, sign in through belay console, and then run belay login ACCOUNT")
	}
	r, err := d.loginRequestOf(call)
	if err != nil {
		return op.Result{}, err
	}
	if r.url != "" {
		return d.loginInWindow(ctx, call.Tenant, r)
	}
	s, err := d.needSession(ctx, call)
	if op.HasCode(err, "no_page") {
		err = op.Invalid("missing_argument", "login needs a URL, or a --session that is signed in").
			WithHint("Usage: belay login ACCOUNT URL")
	}
	if err == nil {
		r.url, err = s.Location(ctx)
	}
	if err != nil {
		return op.Result{}, err
	}
	return saveLogin(ctx, s, r, false)
}

// loginInWindow gives a person a session that is in no slot, so that no agent can name it.
func (d *Daemon) loginInWindow(ctx context.Context, tenant string, r loginRequest) (op.Result, error) {
	config := session.Config{Tenant: tenant, Name: "login " + r.account, Window: true, ForPerson: true}
	config.Scope.Policy, config.Scope.Tenant = d.policy.current(), tenant
	if _, decision := config.Scope.Open(r.url); decision.Err() != nil {
		return op.Result{}, decision.Err()
	}
	s, err := d.browsers.newSession(ctx, config)
	if err != nil {
		return op.Result{}, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeFor)
		defer cancel()
		_ = s.Close(ctx) // the login is saved or it is not, whatever becomes of the window
	}()
	shown, err := s.AwaitPerson(ctx, r.url, r.signedIn)
	if err != nil {
		return op.Result{}, err
	}
	return saveLogin(ctx, s, r, shown)
}

func saveLogin(ctx context.Context, s *session.Session, r loginRequest, checked bool) (op.Result, error) {
	origin, err := policy.ParseOrigin(r.url)
	if err == nil && r.signedIn != nil && !checked {
		if checked, err = s.SignedIn(ctx, r.url, r.signedIn, true); err == nil && !checked {
			err = op.Failed("login_failed", "%s does not show %s, so nothing was saved", origin, r.signedIn).
				WithHint("Sign in first")
		}
	}
	if err != nil {
		return op.Result{}, err
	}
	login, err := s.SaveLogin(ctx, r.account, slices.Compact(append([]string{origin.String()}, r.also...)), r.lifetime)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("saved " + describeLogin(login))
	if result.Value = login; !checked {
		result.Say("belay has not checked that it is signed in; --signed-in LOCATOR would")
	}
	return result, nil
}

func describeLogin(login vault.Login) string {
	until := ", until "
	if time.Now().After(login.Expires) {
		until = ", expired "
	}
	return op.Quote(
		login.Account,
	) + " for " + strings.Join(
		login.Origins, ", ",
	) + until + login.Expires.Local().
		Format("2006-01-02 15:04")
}

func (d *Daemon) listLogins(_ context.Context, _ caller, call op.Call) (op.Result, error) {
	logins, err := d.Vault.Logins(call.Tenant)
	result := op.OK("")
	for _, login := range logins {
		result.Say(describeLogin(login))
	}
	result.Value, result.Text = append([]vault.Login{}, logins...), cmp.Or(result.Text, "no saved logins")
	return result, err
}
