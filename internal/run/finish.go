package run

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
)

// answer is what the site says about a task.
type answer struct {
	finding task.Finding
	receipt map[string]string
	page    session.Visit
	asked   time.Time
}

// ask puts the task's done to the site.
func (rs *Runs) ask(ctx context.Context, s *session.Session, r *Run) (a answer, err error) {
	done := r.Task.Done
	a.finding, a.asked = task.Neither, time.Now()
	switch {
	case done == nil:
		return a, nil
	case done.Helper != "":
		if a.finding, a.receipt, err = rs.AskHelper(ctx, s, r); err != nil {
			a.finding = task.Neither
		}
		return a, err
	}
	at := done.At
	if at == task.Landed {
		if at, err = rs.landing(ctx, s, r); at == "" || err != nil {
			return a, err
		}
	}
	a.page, err = s.Visit(ctx, at, func(text string) bool {
		finding, _ := done.Judge(text)
		return finding != task.Neither
	})
	finding, receipt := done.Judge(a.page.Text)
	// A 404 may say that there is no such record, but an error page is never a receipt.
	if err == nil ||
		op.HasCode(err, "http_status") && finding != task.Found && a.page.Status < http.StatusInternalServerError {
		a.finding, a.receipt, err = finding, receipt, nil
	}
	return a, err
}

// landing is the page that the run's latest committing write led to, or "".
func (rs *Runs) landing(ctx context.Context, s *session.Session, r *Run) (string, error) {
	l, err := rs.ledgerOf(ctx, r)
	w, found := l.lastAnswered()
	if !found {
		return "", err
	}
	if kept := r.Checkpoint().Landing; kept.Write == w.ID {
		return kept.URL, nil
	}
	return landingOf(w, s), nil
}

// lastAnswered is the latest guarded write that stands, unless it has had no reply.
func (l ledger) lastAnswered() (store.Write, bool) {
	for _, w := range slices.Backward(l.writes) {
		if (w.Once || w.Commits) && w.State.Stands() {
			return w, !hasNoReply(w)
		}
	}
	return store.Write{}, false
}

func landingOf(w store.Write, s *session.Session) string {
	if base, err := url.Parse(w.URL); err == nil && w.Location != "" {
		if target, err := base.Parse(w.Location); err == nil {
			return target.String()
		}
	}
	return s.Landing(w.URL)
}

// beforeOnce stops a once write whose record is there already.
func (rs *Runs) beforeOnce(ctx context.Context, s *session.Session, r *Run) error {
	if state := r.State(); state != Open {
		return op.Denied("run_ended", "run %s has ended as %s", r.ID, state)
	}
	if r.Task.Done == nil || r.Task.Done.At == task.Landed {
		return nil
	}
	a, err := rs.ask(ctx, s, r)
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
	a := answer{receipt: map[string]string{}}
	if r.Task.Done != nil {
		if a, err = rs.ask(ctx, s, r); err == nil && a.finding != task.Found {
			err = noReceipt(a, r)
			result.Say(excerpt(a.page))
		}
	}
	l, ledgerErr := rs.ledgerOf(ctx, r)
	doubts := l.inDoubt()
	switch lost := slices.IndexFunc(doubts, hasNoReply); {
	case ledgerErr != nil:
		return ledgerErr
	case lost >= 0 && r.Task.Done == nil:
		return op.Unknown("write_unknown", "%s left with no reply, and the task has no done by which to ask the site", doubts[lost].Target).
			WithHint("Do not repeat it. A person must look: belay reconcile %s", doubts[lost].ID)
	case lost >= 0 && err != nil:
		return op.Unknown("write_unknown", "%s left with no reply, and %s", doubts[lost].Target, op.AsError(err).Message).
			WithHint("Do not repeat it. Run belay resume %s", r.ID)
	case len(doubts) > 0 && a.finding == task.Absent:
		return op.AsError(err).
			WithHint("Correct it and submit again. To send the same again, run belay resume %s", r.ID)
	case err != nil:
		return err
	}
	return rs.conclude(ctx, r,
		report{event: event{cause: finished, finding: task.Found}, receipt: a.receipt, output: output})
}

func noReceipt(a answer, r *Run) error {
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
	if a.finding == task.Absent {
		return op.Failed("not_done", "%s shows that nothing was committed", where).WithHint("%s", hint)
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
