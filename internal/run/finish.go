package run

import (
	"context"
	"errors"
	"slices"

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
		return op.Failed("done_unchecked", "nothing was sent, as belay could not first check that the record is not there: %s", op.AsError(err).Message).
			WithHint("Try again when the site answers")
	}
	if a.finding != task.Found {
		return nil
	}
	if rival, err := rs.rivalOf(ctx, r); err != nil || rival != "" {
		return err // the claim refuses it, naming that run
	}
	const reason = "the task's done held before its write: the record exists already, or the check is too weak"
	ended := rs.apply(ctx, r, report{event: event{cause: foundBefore, finding: task.Found}, reason: reason})
	return errors.Join(
		op.Denied("already_done", "nothing was sent, as %s", reason).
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

// Finish ends a run on the site's receipt. Without one it fails, and the run stays as it is.
func (rs *Runs) Finish(ctx context.Context, s *session.Session, r *Run, call op.Call) op.Result {
	return s.Step(ctx, call, func(ctx context.Context) (result op.Result) {
		var err error
		if r.Resumable() {
			err = rs.finish(ctx, s, r, call.Args, &result)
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

func (rs *Runs) finish(ctx context.Context, s *session.Session, r *Run, args op.Args, result *op.Result) (err error) {
	output := []byte(args.String("output"))
	if err := r.Task.CheckOutput(output); err != nil {
		return err
	}
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return err
	}
	a := answer{receipt: map[string]string{}}
	if r.Task.Done == nil {
		doubts := l.inDoubt()
		if i := slices.IndexFunc(doubts, ledger.Unsettled); i >= 0 {
			return op.Unknown("write_unknown", "%s was %s, and the task has no done by which to ask the site",
				doubts[i].Target, ledger.Fate(doubts[i])).
				WithHint("Do not repeat it. A person must look: belay reconcile %s", doubts[i].ID)
		}
	} else {
		a, err = rs.askAbout(ctx, s, l)
		if err != nil || a.finding != task.Found {
			result.Say(excerpt(a.page))
			return rs.withoutReceipt(ctx, r, a, err)
		}
	}
	found := event{cause: finished, finding: task.Found}
	return rs.conclude(ctx, r, report{event: found, receipt: a.receipt, others: a.others, output: output})
}

// withoutReceipt says why finish has none. Only evidence against the run's writes lets it invite another.
func (rs *Runs) withoutReceipt(ctx context.Context, r *Run, a answer, askErr error) error {
	l, err := rs.historyOf(context.WithoutCancel(ctx), r) // a held write may have left meanwhile
	if err != nil {
		return err
	}
	cause := noReceipt(a, l)
	if askErr != nil {
		cause = op.AsError(askErr)
	}
	standing := l.unrefuted()
	if len(standing) == 0 {
		if len(l.inDoubt()) > 0 && a.finding == task.Absent {
			return cause.WithHint("The site refused its write. Correct it and submit again")
		}
		return cause
	}
	if i := slices.IndexFunc(standing, ledger.Unsettled); i >= 0 {
		if a.finding == task.Absent {
			cause.Message = "the site shows no record of it yet"
		}
		return op.Unknown("write_unknown", "%s was %s, and %s", standing[i].Target, ledger.Fate(standing[i]),
			cause.Message).
			WithHint("Do not repeat it. Run belay resume %s", r.ID)
	}
	last := standing[len(standing)-1]
	sent := ledger.Line(last) + " was " + ledger.Fate(last)
	switch {
	case a.finding != task.Absent:
		return op.Unknown(cause.Code, "%s, and %s", sent, cause.Message).
			WithHint("Do not repeat it. Check that you are signed in, and run belay finish again")
	case l.effects(a.asked).canLand:
		return op.Unknown("not_listed_yet", "%s, and %s", sent, l.notListedYet()).
			WithHint("Do not repeat it. Run belay finish again, or belay resume %s to wait until then", r.ID)
	case r.State() != Open:
		return cause.WithHint("Run belay resume %s", r.ID)
	}
	evidence := report{event: event{cause: finished, finding: task.Absent}, asked: a.asked}
	evidence.reason = "the site shows no record of its write"
	if err := rs.apply(ctx, r, evidence); err != nil {
		return err
	}
	return cause.WithHint("The site has had its %s to list it. Correct it and submit again", l.wait)
}

func noReceipt(a answer, l history) *op.Error {
	r := l.run
	where, hint := snapshot.Address(a.page.URL), "The run is still "+r.State()
	switch {
	case r.Task.Done == nil:
		return op.Failed("no_receipt", "the task has no done by which to ask the site")
	case r.Task.Done.Helper != "":
		where = "the helper " + op.Quote(r.Task.Done.Helper)
	case a.page.URL == "":
		return op.Failed("not_done", "no write of this run has led to a page, so there is no receipt").
			WithHint("%s", hint)
	}
	switch {
	case a.finding == task.Absent && l.mayListUnguarded(a.asked):
		return op.Failed("not_done", "%s shows no record, though a write that a rule allowed has just left", where).
			WithHint("%s. The site may list it late, so run belay finish again before you repeat it", hint)
	case a.finding == task.Absent:
		return op.Failed("not_done", "%s shows that nothing was committed", where).WithHint("%s", hint)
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
