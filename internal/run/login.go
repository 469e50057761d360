package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/session"
	"belay/internal/session/login"
	"belay/internal/state/vault"
)

// SignIn keeps one run's session signed in.
type SignIn struct {
	*Runs
	Session *session.Session
	Run     *Run
	Call    op.Call                                  // on whose behalf
	Do      func(context.Context, op.Call) op.Result // carries out the call of the task's login helper
	Shared  SharedLogin                              // nil unless other runs use the same sign-in
}

// SharedLogin lets many runs sign in once between them.
type SharedLogin interface {
	// Renewing refuses if another run is signing in, or has since this one began.
	Renewing(ctx context.Context) error
	// Renewed hands the session's sign-in to the others, in the form that Config.SignInWith reads.
	Renewed(ctx context.Context, s *session.Session, state []byte) error
}

// Ensure restores the task's saved login and, if the site then does not show that it is signed
// in, signs in again. The result is ok, waiting for a person, or the end of the run as login_failed.
func (in SignIn) Ensure(ctx context.Context) op.Result {
	if err := in.restore(ctx); err != nil {
		return in.fail(ctx, err)
	}
	return in.renewIfLapsed(ctx)
}

// EnsureAtStart is Ensure for a session with no page yet. A login that many runs share nearly always holds, so the
// task's first page is opened at once and is itself the check. If it passes, opened is set and the result is that page.
func (in SignIn) EnsureAtStart(ctx context.Context) (result op.Result, opened bool) {
	if err := in.restore(ctx); err != nil {
		return in.fail(ctx, err), false
	}
	if s, t := in.Session, in.Run.Task; in.Shared != nil && t.Login != nil && s.HasLogin() {
		if page := s.Do(ctx, in.Call.With("open", op.Args{"url": t.Start})); s.ShowsLogin(ctx) {
			return page, true
		}
	}
	return in.renewIfLapsed(ctx), false
}

// restore gives the session the task's saved logins. One that the task can renew may be missing.
func (in SignIn) restore(ctx context.Context) error {
	t := in.Run.Task
	for _, account := range t.Accounts {
		err := in.Session.UseAccount(ctx, account)
		renewable := op.HasCode(err, op.CodeNoLogin) || op.HasCode(err, op.CodeLoginExpired)
		if err != nil && (t.Login == nil || !renewable) {
			return err
		}
	}
	return nil
}

func (in SignIn) renewIfLapsed(ctx context.Context) op.Result {
	if lapsed, err := in.Lapsed(ctx, false); err != nil {
		return op.Failure(err)
	} else if !lapsed {
		return op.OK("")
	}
	return in.Renew(ctx)
}

// Lapsed reports whether the task has a login and the site no longer shows it.
// With trustPage, the active tab's word is enough.
func (in SignIn) Lapsed(ctx context.Context, trustPage bool) (bool, error) {
	t := in.Run.Task
	if t.Login == nil {
		return false, nil
	}
	if _, err := locator.Parse(t.Login.SignedIn); err != nil {
		return false, err
	}
	shown, err := in.Session.SignedIn(ctx, in.check(), trustPage)
	return !shown && err == nil, err
}

func (in SignIn) check() login.Check {
	return login.Check{Page: in.Run.Task.Start, SignedIn: in.Run.Task.Login.SignedIn}
}

// Renew signs in with the task's helper, or asks a person to. The login's origins are open only until Conclude.
func (in SignIn) Renew(ctx context.Context) op.Result {
	s, t := in.Session, in.Run.Task
	if in.Shared != nil {
		if err := in.Shared.Renewing(ctx); err != nil {
			return op.Failure(err)
		}
	}
	s.SigningIn(true)
	opened := s.Do(ctx, in.Call.With("open", op.Args{"url": t.Start}))
	if err := opened.Err(); err != nil && !op.HasCode(err, op.CodeHTTPStatus) { // a sign-in page may come with a 401
		return in.fail(ctx, err)
	}
	if t.Login.Helper == "" {
		page, _ := s.Location(ctx) // it is only for the person to read
		return s.HandOver(ctx, session.LoginKind, "sign in to "+t.Start, page)
	}
	call := in.Call.With("call", op.Args{"name": t.Login.Helper})
	call.SigningIn = true
	called := in.Do(ctx, call)
	if called.Status == op.StatusWaiting {
		return called
	}
	return in.Conclude(ctx, false, called.Err())
}

// Conclude shuts the login's origins and asks the site whether the sign-in worked. If it did not, cause is why.
func (in SignIn) Conclude(ctx context.Context, byPerson bool, cause error) op.Result {
	in.Session.SigningIn(false)
	lapsed, err := in.Lapsed(ctx, false)
	switch {
	case lapsed && cause != nil:
		return in.fail(ctx, cause)
	case lapsed:
		t := in.Run.Task
		err := op.Failed(LoginFailed, "after signing in, %s still does not show %s", t.Start, t.Login.SignedIn)
		return in.fail(ctx, err)
	case err != nil:
		return op.Failure(err)
	}
	result := op.OK("signed in again")
	state, err := in.Session.KeepSignIn(ctx, []string{policy.OriginOf(in.Run.Task.Start)})
	err = errors.Join(err, in.keep(ctx, byPerson))
	if in.Shared != nil {
		err = errors.Join(err, in.Shared.Renewed(ctx, in.Session, state.Encode()))
	}
	if err != nil {
		result.Say("warning: the login could not be saved: " + op.AsError(err).Message)
	}
	return result
}

// keep saves a renewed login. An agent can write a task and its helper, so only a person's
// sign-in makes a login anew, and only that or a trusted task's replaces one.
func (in SignIn) keep(ctx context.Context, byPerson bool) error {
	rules, start := in.Session.Scope().Policy, policy.OriginOf(in.Run.Task.Start)
	if len(in.Run.Task.Accounts) == 0 || rules == nil {
		return nil
	}
	logins, err := in.Vault.Logins(in.Run.Tenant)
	if err != nil {
		return err
	}
	saved, exists := loginTo(start, in.Run.Task.Accounts, logins)
	if saved.Account == "" || !byPerson && (!exists || !in.Run.Trusted) {
		return nil
	}
	state, err := in.Session.CaptureLogin(ctx, saved.Origins)
	if err == nil {
		err = state.CheckNotEmpty(saved.Origins)
	}
	if err != nil {
		return err
	}
	state.Check = in.check()
	if saved.Origins[0] != start {
		state.Check = login.Check{}
	}
	saved.Expires = time.Now().Add(rules.Logins.Lifetime)
	return in.Session.SaveLogin(saved, state)
}

// loginTo picks which of a task's accounts is for an origin: one that was saved for it, or else one not saved yet.
func loginTo(origin string, accounts []string, logins []vault.Login) (_ vault.Login, exists bool) {
	var unsaved vault.Login
	for _, account := range accounts {
		i := slices.IndexFunc(logins, func(l vault.Login) bool { return l.Account == account })
		if i >= 0 && slices.Contains(logins[i].Origins, origin) {
			return logins[i], true
		}
		if i < 0 && unsaved.Account == "" {
			unsaved = vault.Login{Account: account, Origins: []string{origin}}
		}
	}
	return unsaved, false
}

func (in SignIn) fail(ctx context.Context, cause error) op.Result {
	in.Session.SigningIn(false)
	why := op.AsError(cause)
	if ctx.Err() != nil || why.Code == SiteForbids { // neither says that the login is bad
		return op.Failure(cause)
	}
	err := op.Failed(LoginFailed, "run %s could not sign in: %s", in.Run.ID, why.Message).
		WithHint("The operator can save a login with belay login, or mend the secret or the helper")
	result := op.Failure(errors.Join(err, in.End(ctx, in.Run, LoginFailed, why.Message)))
	if in.Run.State() == NeedsReconciliation { // a write in doubt matters more
		result.Fail(
			op.Unknown(NeedsReconciliation, "%s, and a write of its is in doubt", err.Message).
				WithHint("Do not repeat it. Mend the login, then run belay resume %s", in.Run.ID),
		)
	}
	result.Run = in.Run.ID
	return result
}
