package logins

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/session"
	"belay/internal/state/vault"
)

// Logins has the handlers of login and logins.
type Logins struct {
	Vault  *vault.Vault
	Policy *policyfile.File
	Pool   *pool.Pool
}

// loginRequest is a login call's checked arguments.
type loginRequest struct {
	account, url string
	also         []string
	signedIn     string          // a locator
	mark         locator.Locator // the same, parsed
	lifetime     time.Duration
}

func (lg *Logins) loginRequestOf(call op.Call) (r loginRequest, err error) {
	rules := lg.Policy.CurrentOrDefault()
	r = loginRequest{
		account:  call.Args.String("account"),
		url:      session.Address(call.Args.String("url")),
		lifetime: rules.Logins.Lifetime,
	}
	if err := errors.Join(rules.CheckTenant(call.Tenant), vault.CheckAccount(r.account)); err != nil {
		return r, err
	}
	if call.Args.Has("from_chrome") {
		if r.url != "" {
			return r, op.Invalid("bad_argument", "--from-chrome names the site, so login needs no other URL").
				WithHint("Usage: belay login ACCOUNT --from-chrome URL")
		}
		r.url = session.Address(call.Args.String("from_chrome"))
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
		r.signedIn = call.Args.String("signed_in")
		r.mark, err = locator.Parse(r.signedIn)
	}
	return r, err
}

func (lg *Logins) Save(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	if who.Remote && call.Args.Has("url") {
		return op.Result{}, auth.ErrNotRemote("a login in a window",
			"Open the site, run belay handoff, sign in through belay console, and then run belay login ACCOUNT")
	}
	if who.Remote && call.Args.Has("from_chrome") {
		return op.Result{}, auth.ErrNotRemote("--from-chrome", "Run it on the machine that has the browser")
	}
	r, err := lg.loginRequestOf(call)
	if err != nil {
		return op.Result{}, err
	}
	if call.Args.Has("from_chrome") {
		return lg.loginFromChrome(ctx, cmp.Or(who.CDP, lg.Pool.Browsers.CDP), call.Tenant, r)
	}
	if r.url != "" {
		return lg.loginInWindow(ctx, call.Tenant, r)
	}
	s, err := lg.Pool.Need(ctx, call)
	if op.HasCode(err, op.CodeNoPage) {
		err = op.Invalid("missing_argument", "login needs a URL, or a --session that is signed in").
			WithHint("Usage: belay login ACCOUNT URL")
	}
	if err == nil {
		r.url, err = s.Location(ctx)
	}
	if err != nil {
		return op.Result{}, err
	}
	return lg.loginFromSession(ctx, s, r, false)
}

func describeLogin(login vault.Login) string {
	until := ", until "
	if time.Now().After(login.Expires) {
		until = ", expired "
	}
	expires := login.Expires.Local().Format("2006-01-02 15:04")
	return op.Quote(login.Account) + " for " + strings.Join(login.Origins, ", ") + until + expires
}

func (lg *Logins) List(_ context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	logins, err := lg.Vault.Logins(call.Tenant)
	result := op.OK("")
	for _, login := range logins {
		result.Say(describeLogin(login))
	}
	result.Value, result.Text = append([]vault.Login{}, logins...), cmp.Or(result.Text, "no saved logins")
	return result, err
}
