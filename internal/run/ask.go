package run

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
)

// askTime is what is kept in hand, when waiting, for the last question and the page.
const askTime = 10 * time.Second

// listingTime is how long a command waits for a late record, unless it has the time to wait out done.within.
const listingTime = 10 * time.Second

// answer is what the site says about a task.
type answer struct {
	task.Reading
	others []map[string]string // further receipts for the run's key
	page   session.Visit
	asked  time.Time
}

// HelperAnswer is what a task's done helper says.
type HelperAnswer struct {
	task.Reading
	Unfinished string // as in session.Visit
}

// ask puts the task's done to the site. That there is no record is believed only of a page that has finished.
func (rs *Runs) ask(ctx context.Context, s *session.Session, r *Run, patience session.Patience) (a answer, err error) {
	a.Finding, a.asked = task.Neither, time.Now()
	switch {
	case r.Task.Done == nil:
	case r.Task.Done.Helper != "":
		err = rs.askHelper(ctx, s, r, patience, &a)
	default:
		err = rs.askPage(ctx, s, r, patience, &a)
	}
	if a.Finding != task.Found && a.page.Unfinished != "" {
		a.Reading = task.Reading{Finding: task.Neither}
	}
	return a, cmp.Or(err, rs.keepCaptures(ctx, r, a.Reading))
}

// askHelper waits for pages to finish only on a second try, so that a receipt comes at full speed.
func (rs *Runs) askHelper(
	ctx context.Context, s *session.Session, r *Run, patience session.Patience, a *answer,
) error {
	said, err := rs.AskHelper(ctx, s, r, session.Patience{})
	if err == nil && said.Finding != task.Found && patience == session.Thorough {
		said, err = rs.AskHelper(ctx, s, r, patience)
	}
	if err == nil {
		a.Reading, a.page.Unfinished = said.Reading, said.Unfinished
	}
	return err
}

func (rs *Runs) askPage(
	ctx context.Context, s *session.Session, r *Run, patience session.Patience, a *answer,
) (err error) {
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return err
	}
	done, at := r.Task.Done, r.Task.DoneAt(ledger.ProgressOf(l.writes).Kept)
	if at == task.Landed {
		at, err = rs.landing(ctx, s, r)
	}
	if at == "" || err != nil {
		return err
	}
	a.page, err = s.Visit(ctx, at, patience, done.Fields, func(text string) bool {
		finding, _ := done.Judge(text)
		return finding == task.Found
	})
	reading := r.Task.Read(a.page.Text)
	finding := reading.Finding
	// A 404 may say that there is no such record. Any other error page says nothing, and none is a receipt.
	notFound := a.page.Status == http.StatusNotFound || a.page.Status == http.StatusGone
	switch {
	case err == nil, op.HasCode(err, op.CodeHTTPStatus) && notFound && finding == task.Absent:
		a.Reading = reading
	case op.HasCode(err, op.CodeHTTPStatus) && finding != task.Found && a.page.Status < http.StatusInternalServerError:
	default:
		return err
	}
	if finding == task.Found && r.Task.Key != "" {
		a.others = done.OtherReceipts(a.page.Text)
	}
	return nil
}

// askAbout asks about a run's writes. While the site may yet list one, it asks again as time allows.
func (rs *Runs) askAbout(ctx context.Context, s *session.Session, l history) (answer, error) {
	standing := l.given(task.Reading{Finding: task.Absent}).unrefuted() // all that any answer could free
	if len(standing) == 0 {
		return rs.ask(ctx, s, l.run, session.Brief)
	}
	lastTry := time.Now()
	if !slices.ContainsFunc(standing, ledger.Unsettled) { // a site that has answered usually lists it soon
		lastTry = lastTry.Add(listingTime)
	}
	for pause := time.Second / 2; ; pause = min(2*pause, listingTime) {
		a, err := rs.ask(ctx, s, l.run, session.Thorough)
		quiet := l.given(a.Reading).quietAt()
		if err != nil || a.Finding == task.Found || !a.asked.Before(quiet) {
			return a, err
		}
		next := time.Now().Add(pause)
		if next.After(quiet) {
			next = quiet
		}
		waitsOut := a.Finding != task.Neither && hasTimeUntil(ctx, quiet)
		if !waitsOut && next.After(lastTry) || !sleepUntil(ctx, next) {
			return a, nil
		}
	}
}

// showsAbsent reports whether the site has had its time to list one of the run's writes, and does not.
func (rs *Runs) showsAbsent(ctx context.Context, s *session.Session, r *Run, write string) (bool, error) {
	l, err := rs.historyOf(ctx, r)
	i := slices.IndexFunc(l.writes, func(w store.Write) bool { return w.ID == write })
	if err != nil || i < 0 || time.Since(l.writes[i].Updated) < l.wait {
		return false, err
	}
	a, err := rs.ask(ctx, s, r, session.Thorough)
	l = l.given(a.Reading)
	return err == nil && a.event(finished).showsAbsent() && !l.passed(l.writes[i]) && !l.effects(a.asked).canLand, err
}

func (a answer) event(why cause) event { return event{cause: why, finding: a.Finding} }

// report is what follows from the answer.
func (a answer) report(why cause) report {
	return report{event: a.event(why), asked: a.asked, step: a.Step, receipt: a.Captures, others: a.others}
}

// hasTimeUntil reports whether the call could wait that long, and still ask.
func hasTimeUntil(ctx context.Context, then time.Time) bool {
	deadline, limited := ctx.Deadline()
	return !limited || !then.Add(min(askTime, time.Until(deadline)/3)).After(deadline)
}

// sleepUntil reports false, at once, if the call has no time to wait that long.
func sleepUntil(ctx context.Context, then time.Time) bool {
	if !hasTimeUntil(ctx, then) {
		return false
	}
	select {
	case <-time.After(time.Until(then)):
		return true
	case <-ctx.Done():
		return false
	}
}

// notListedYet words an absent that came too early to count.
func (l history) notListedYet() string {
	return fmt.Sprintf("the site shows no record yet, but its write may land until %s (it has %s to list one)",
		l.quietAt().Local().Format(time.TimeOnly), l.wait)
}

// landing is the page that the run's latest committing write led to, or "".
func (rs *Runs) landing(ctx context.Context, s *session.Session, r *Run) (string, error) {
	l, err := rs.historyOf(ctx, r)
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
func (l history) lastAnswered() (store.Write, bool) {
	for _, w := range slices.Backward(l.writes) {
		if (w.Once || w.Commits) && w.State.Stands() {
			return w, !ledger.Unsettled(w)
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
