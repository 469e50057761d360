package run

import (
	"context"
	"errors"
	"slices"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/session"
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
	// Renewed hands the session's sign-in to the others.
	Renewed(ctx context.Context, s *session.Session) error
}

// Ensure restores the task's saved login and, if the site then does not show that it is signed
// in, signs in again. The result is ok, waiting for a person, or the end of the run as login_failed.
func (in SignIn) Ensure(ctx context.Context) op.Result {
	t := in.Run.Task
	if t.Account != "" {
		err := in.Session.UseAccount(ctx, t.Account)
		renewable := op.HasCode(err, op.CodeNoLogin) || op.HasCode(err, op.CodeLoginExpired)
		if err != nil && (t.Login == nil || !renewable) {
			return in.fail(ctx, err)
		}
	}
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
	mark, err := locator.Parse(t.Login.SignedIn)
	if err != nil {
		return false, err
	}
	shown, err := in.Session.SignedIn(ctx, t.Start, mark, trustPage)
	return !shown && err == nil, err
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
		return in.fail(
			ctx,
			op.Failed(LoginFailed, "after signing in, %s still does not show %s", in.Run.Task.Start,
				in.Run.Task.Login.SignedIn),
		)
	case err != nil:
		return op.Failure(err)
	}
	result := op.OK("signed in again")
	err = in.keep(ctx, byPerson)
	if in.Shared != nil {
		err = errors.Join(err, in.Shared.Renewed(ctx, in.Session))
	}
	if err != nil {
		result.Say("warning: the login could not be saved: " + op.AsError(err).Message)
	}
	return result
}

// keep saves a renewed login. An agent can write a task and its helper, so only a person's
// sign-in makes a login anew, and only that or a trusted task's replaces one.
func (in SignIn) keep(ctx context.Context, byPerson bool) error {
	account, rules := in.Run.Task.Account, in.Session.Scope().Policy
	if account == "" || rules == nil {
		return nil
	}
	start, err := policy.ParseOrigin(in.Run.Task.Start)
	logins, listErr := in.Vault.Logins(in.Run.Tenant)
	if err := errors.Join(err, listErr); err != nil {
		return err
	}
	origins := []string{start.String()}
	if i := slices.IndexFunc(logins, func(l vault.Login) bool { return l.Account == account }); i >= 0 {
		origins = logins[i].Origins
		if !slices.Contains(origins, start.String()) || !byPerson && !in.Run.Trusted {
			return nil
		}
	} else if !byPerson {
		return nil
	}
	_, err = in.Session.SaveLogin(ctx, account, origins, rules.Logins.Lifetime)
	return err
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
