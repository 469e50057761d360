package runner

import (
	"cmp"
	"context"
	"slices"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/session"
)

func (rn *Runner) signIn(who auth.Caller, s *session.Session, r *run.Run, call op.Call) run.SignIn {
	in := run.SignIn{Runs: rn.Runs, Session: s, Run: r, Call: call}
	if job := jobOf(who); job != nil {
		in.Shared = job
	}
	in.Do = func(ctx context.Context, call op.Call) op.Result { return rn.Do(ctx, who, call) }
	return in
}

// SignInOf is the sign-in of the session's open run, if its task has a login and the call is not part of one.
func (rn *Runner) SignInOf(
	ctx context.Context, who auth.Caller, s *session.Session, call op.Call,
) (in run.SignIn, ok bool) {
	if s == nil || s.Run() == "" || call.SigningIn {
		return in, false
	}
	r, err := rn.Runs.Load(ctx, s.Tenant(), s.Run())
	if err != nil || r.Task.Login == nil || !r.Resumable() {
		return in, false
	}
	call.Session = s.Name()
	return rn.signIn(who, s, r, call), true
}

// OpenStart signs a new run in and shows its first page.
func (rn *Runner) OpenStart(
	ctx context.Context, who auth.Caller, s *session.Session, r *run.Run, call op.Call,
) op.Result {
	if r.Task.Downloads != nil {
		if _, err := s.Manifest(call.Dir); err != nil {
			return op.Failure(err)
		}
	}
	signed, opened := rn.signIn(who, s, r, call).EnsureAtStart(ctx)
	if opened || signed.Status != op.StatusOK {
		return signed
	}
	return showStart(ctx, s, r, call, signed)
}

// showStart opens the task's first page, after saying what result does.
func showStart(ctx context.Context, s *session.Session, r *run.Run, call op.Call, result op.Result) op.Result {
	page := s.Do(ctx, call.With("open", op.Args{"url": r.Task.Start}))
	result.Say(page.Text)
	page.Text = result.Text
	return page
}

// keepSignedIn carries out a call in a run, and signs in again if the site turns out to have signed it out.
func (rn *Runner) keepSignedIn(
	ctx context.Context, who auth.Caller, s *session.Session, spec op.Spec, call op.Call, handle auth.Handler,
) (op.Result, error) {
	in, ok := rn.SignInOf(ctx, who, s, call)
	if !ok || spec.Has(op.SignsIn) {
		return handle(ctx, who, call)
	}
	signed := op.OK("")
	if s.Scope().SigningIn {
		signed = rn.concludeSignIn(ctx, in)
	} else if spec.Has(op.AsksForReceipt) {
		if receipt := in.Receipt(ctx); receipt != nil {
			return rn.Runs.FinishDelivering(ctx, s, in.Run, call, receipt), nil
		}
		signed = in.Ensure(ctx)
	}
	if signed.Status != op.StatusOK {
		signed.Run = s.Run()
		return signed, nil
	}
	result, err := handle(ctx, who, call)
	if err != nil || spec.Group != op.Acting || spec.Has(op.StaysOnPage) ||
		!slices.Contains([]op.Status{op.StatusOK, op.StatusFailed, op.StatusDenied}, result.Status) {
		return result, err
	}
	// A refused redirect to the sign-on site leaves the old page in place, which still looks signed in.
	if lapsed, _ := in.Lapsed(ctx, result.Status == op.StatusOK); !lapsed {
		return result, nil
	}
	signed = in.Renew(ctx)
	switch {
	case signed.Status != op.StatusOK:
	case spec.Has(op.BeginsSession): // it names its own page
		result, err = handle(ctx, who, call)
		result.Say("note: the login had lapsed, and belay signed in again")
		return result, err
	default: // the action is never done again unasked
		signed = showStart(ctx, s, in.Run, call, op.OK(""))
		signed.Fail(
			op.Failed(op.CodeSignedOut, "the login had lapsed when the %s was done. belay has signed in again, and is on the task's first page", spec.Name).
				WithHint("Check whether it took effect before you repeat it"),
		)
	}
	signed.Writes, signed.Run = append(result.Writes, signed.Writes...), s.Run()
	return signed, nil
}

// concludeSignIn ends a sign-in that had to wait for a person, unless it still does.
func (rn *Runner) concludeSignIn(ctx context.Context, in run.SignIn) op.Result {
	pending, err := rn.Approvals.Pending(ctx, in.Run.Tenant)
	if err != nil {
		return op.Failure(err)
	}
	if i := slices.IndexFunc(pending, func(a op.Approval) bool { return a.Run == in.Run.ID }); i >= 0 {
		result := op.Failure(op.Waiting("signing_in", "the run is signing in, and that waits for a person"))
		result.Approval = &pending[i]
		return result
	}
	signed := in.Conclude(ctx, in.Run.Task.Login.Helper == "", nil)
	if signed.Status != op.StatusOK {
		return signed
	}
	return showStart(ctx, in.Session, in.Run, in.Call, signed)
}

// HandedBack says what came of asking a person to sign a run in, once they have answered: the site has the last word.
func (rn *Runner) HandedBack(
	ctx context.Context, who auth.Caller, call op.Call, outcome approval.Outcome,
) (result op.Result, checked bool) {
	if outcome.Approval.Kind != op.LoginKind || outcome.Stage == approval.Pending {
		return result, false
	}
	r, err := rn.Runs.Load(ctx, call.Tenant, outcome.Approval.Run)
	if in, ok := rn.SignInOf(ctx, who, rn.Pool.Live(call), call); ok && in.Run == r && in.Session.Scope().SigningIn {
		result = rn.concludeSignIn(ctx, in)
	} else if err != nil || r.State() != run.LoginFailed {
		return result, false
	} else if result, err = rn.Runs.Outcome(ctx, r); err != nil {
		result.Fail(err)
	}
	result.Run, result.Approval = r.ID, cmp.Or(result.Approval, &outcome.Approval)
	return result, true
}
