package run

import (
	"context"
	"errors"
	"slices"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
)

// beforeOnce stops a once write whose record is there already.
func (rs *Runs) beforeOnce(ctx context.Context, s *session.Session, r *Run) error {
	if state := r.State(); state != Open {
		return op.Denied("run_ended", "run %s has ended as %s", r.ID, state)
	}
	if r.Task.Done == nil || r.Task.Done.At == task.Landed {
		return nil
	}
	a, err := rs.ask(ctx, s, r, session.Brief)
	if err != nil {
		return op.Failed(op.CodeDoneUnchecked, "nothing was sent, as belay could not first check that the record is not there: %s", op.AsError(err).Message).
			WithHint("Try again when the site answers")
	}
	l, err := rs.historyOf(ctx, r)
	if err != nil || a.Finding != task.Found && !l.given(a.Reading).effects(a.asked).unexplained {
		return err
	}
	if rival, err := rs.rivalOf(ctx, r); err != nil || rival != "" {
		return err // the claim refuses it, naming that run
	}
	ended := rs.apply(ctx, r, report{event: event{cause: foundBefore, finding: task.Found}, reason: unearnedReason})
	return errors.Join(
		op.Denied(op.CodeAlreadyDone, "nothing was sent, as %s", unearnedReason).
			WithHint("A person must look: belay reconcile %s", r.ID),
		ended,
	)
}

// rivalOf is the other run that holds r's key, or "".
func (rs *Runs) rivalOf(ctx context.Context, r *Run) (string, error) {
	holder, err := rs.Store.KeyHolder(ctx, r.Tenant, r.Task.Name, r.Task.Key)
	if errors.Is(err, store.ErrNotFound) || holder.ID == r.ID {
		return "", nil
	}
	return holder.ID, err
}

// conclude acts on the site's receipt, which is another run's if that one won the key.
func (rs *Runs) conclude(ctx context.Context, r *Run, rep report) error {
	rival, err := rs.rivalOf(ctx, r)
	if err != nil {
		return err
	} else if rival != "" {
		return rs.End(ctx, r, Stopped, "run "+rival+" sent the write for its key first")
	}
	rep.reason = "the site shows the receipt"
	return rs.apply(ctx, r, rep)
}

// Receipt is the site's word that a run is done, given to a session that was signed in.
type Receipt struct{ answer }

// Receipt loads the task's done page before its login is checked, as one load can show both. It gives nil
// unless the site has the record and the login holds: nothing else is believed until Ensure has run.
func (in SignIn) Receipt(ctx context.Context) *Receipt {
	if done := in.Run.Task.Done; done == nil || done.Helper != "" {
		return nil
	}
	l, err := in.historyOf(ctx, in.Run)
	if _, answered := l.lastAnswered(); err != nil || !answered {
		return nil
	}
	// A page that is slow must leave the usual way its time.
	limit := session.Brief.Limit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/4)
	}
	asking, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	a := answer{asked: time.Now()}
	if err := in.askPage(asking, in.Session, in.Run, session.Brief, &a); err != nil || a.Finding != task.Found {
		return nil
	}
	if !a.page.SignedIn {
		if lapsed, err := in.Lapsed(ctx, false); lapsed || err != nil {
			return nil
		}
	}
	return &Receipt{a}
}

// Finish ends a run on the site's receipt, which it asks for if it is given none.
// Without one it fails, and the run stays as it is.
func (rs *Runs) Finish(ctx context.Context, s *session.Session, r *Run, call op.Call, receipt *Receipt) op.Result {
	return s.Step(ctx, call, func(ctx context.Context) (result op.Result) {
		var err error
		if r.Resumable() {
			err = rs.finish(ctx, s, r, call.Args, receipt, &result)
		}
		if err == nil {
			result, err = rs.Outcome(ctx, r)
		}
		if err != nil {
			result.Fail(err)
		}
		return result
	})
}

func (rs *Runs) finish(
	ctx context.Context, s *session.Session, r *Run, args op.Args, receipt *Receipt, result *op.Result,
) (err error) {
	output := []byte(args.String("output"))
	if err := r.Task.CheckOutput(output); err != nil {
		return err
	}
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return err
	}
	a := answer{Reading: task.Reading{Finding: task.Found, Captures: map[string]string{}}}
	switch {
	case receipt != nil:
		a = receipt.answer
	case r.Task.Done == nil:
		doubts := l.inDoubt()
		if i := slices.IndexFunc(doubts, ledger.Unsettled); i >= 0 {
			return op.Unknown("write_unknown", "%s was %s, and the task has no done by which to ask the site",
				doubts[i].Target, ledger.Fate(doubts[i])).
				WithHint("Do not repeat it. A person must look: belay reconcile %s", doubts[i].ID)
		}
	default:
		a, err = rs.askAbout(ctx, s, l)
		if err != nil || a.Finding != task.Found {
			result.Say(excerpt(a.page))
			return rs.withoutReceipt(ctx, r, a, err)
		}
	}
	found := a.report(finished)
	found.output = output
	return rs.conclude(ctx, r, found)
}

// withoutReceipt says why finish has none. Only evidence against the run's writes lets it invite another.
func (rs *Runs) withoutReceipt(ctx context.Context, r *Run, a answer, askErr error) error {
	if a.Finding == task.Partly {
		shown := a.report(finished)
		shown.reason = "the site shows the step " + a.Step
		if err := rs.apply(ctx, r, shown); err != nil || !r.Resumable() {
			return err // with no error, the run's state says why
		}
	}
	l, err := rs.historyOf(context.WithoutCancel(ctx), r) // a held write may have left meanwhile
	if err != nil {
		return err
	}
	l = l.given(a.Reading)
	cause := noReceipt(a, l)
	if askErr != nil {
		cause = op.AsError(askErr)
	}
	standing := l.unrefuted()
	if len(standing) == 0 {
		if len(l.inDoubt()) > 0 && a.Finding == task.Absent {
			return cause.WithHint("The site refused its write. Correct it and submit again")
		}
		return cause
	}
	if i := slices.IndexFunc(standing, ledger.Unsettled); i >= 0 {
		if a.event(finished).showsAbsent() {
			cause.Message = "the site shows no record of it yet"
		}
		return op.Unknown("write_unknown", "%s was %s, and %s", standing[i].Target, ledger.Fate(standing[i]),
			cause.Message).
			WithHint("Do not repeat it. Run belay resume %s", r.ID)
	}
	last := standing[len(standing)-1]
	sent := ledger.Line(last) + " was " + ledger.Fate(last)
	switch {
	case op.HasCode(askErr, "helper_changed"):
		return cause.WithHint("Do not repeat the write. %s", cause.Hint)
	case !a.event(finished).showsAbsent():
		return op.Unknown(cause.Code, "%s, and %s", sent, cause.Message).
			WithHint("Do not repeat it. Check that you are signed in, and run belay finish again")
	case l.effects(a.asked).canLand:
		return op.Unknown(op.CodeNotListedYet, "%s, and %s", sent, l.notListedYet()).
			WithHint("Do not repeat it. Run belay finish again, or belay resume %s to wait until then", r.ID)
	case r.State() != Open:
		return cause.WithHint("Run belay resume %s", r.ID)
	}
	return cause.WithHint("The site has had its %s to list it. Correct it and submit again", l.wait)
}

func noReceipt(a answer, l history) *op.Error {
	r := l.run
	where, hint := snapshot.Address(a.page.URL), "The run is still "+r.State()
	switch {
	case r.Task.Done == nil:
		return op.Failed("no_receipt", "the task has no done by which to ask the site")
	case l.describeSteps() != "" && (a.Finding != task.Neither || len(l.unrefuted()) == 0):
		return op.Failed("not_done", "there is no receipt yet: %s", l.describeSteps()).
			WithHint("%s. Go on with that step, and repeat no earlier one", hint)
	case r.Task.Done.Helper != "":
		where = "the helper " + op.Quote(r.Task.Done.Helper)
	case a.page.URL == "" && r.Task.Done.At != task.Landed && len(l.inDoubt()) > 0:
		return op.Failed("no_receipt", "done.at needs a value that no reply has given, so the site cannot be asked").
			WithHint("%s", hint)
	case a.page.URL == "":
		return op.Failed("not_done", "no write of this run has led to a page, so there is no receipt").
			WithHint("%s", hint)
	}
	switch {
	case a.Finding == task.Absent && l.mayListUnguarded(a.asked):
		return op.Failed("not_done", "%s shows no record, though a write that a rule allowed has just left", where).
			WithHint("%s. The site may list it late, so run belay finish again before you repeat it", hint)
	case a.Finding == task.Absent:
		return op.Failed("not_done", "%s shows that nothing was committed", where).WithHint("%s", hint)
	case r.Task.Done.ShowsBoth(a.page.Text):
		return op.Failed("no_receipt", "%s matches both done.text and done.absent", where).
			WithHint("%s. In the task, done.absent must be text that shows only when there is no record", hint)
	case a.page.Unfinished != "":
		return op.Failed("no_receipt", "%s shows no receipt, but its page had not finished: %s", where,
			a.page.Unfinished).
			WithHint("%s. Ask again", hint)
	}
	return op.Failed("no_receipt", "%s shows neither the receipt nor that nothing was committed", where).
		WithHint("%s. Check that you are signed in", hint)
}

func excerpt(page session.Visit) string {
	if page.Text == "" {
		return ""
	}
	return snapshot.Blockquote(op.Clip(page.Text, 500))
}
