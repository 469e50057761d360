package gate

import (
	"fmt"
	"slices"
	"strings"

	"belay/internal/guard/approval"
	"belay/internal/op"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

// Report is what the network did since the last step ended. Its text is redacted.
type Report struct {
	// Status and Error come only from requests that the step caused, and are
	// what the step's result would be if it gave up now.
	Status   op.Status
	Error    *op.Error
	Approval *op.Approval // what a waiting step waits for

	Held        []op.Approval
	Denials     []*op.Error // writes and navigations that were refused
	Blocked     []Blocked
	Writes      []op.Write // those whose outcome has come
	InFlight    []op.Write // the step's own that have no reply yet
	Sent        []op.Write // the step's own that have left, answered or not
	Deciding    int        // the step's own that are not yet sent, held or refused
	SiteChanges []string   // each site that a tab moved to from another
	Remarks     []string   // whatever else the caller should know
	Decisions   []trace.Decision
}

// Blocked counts the requests to one origin that were stopped.
type Blocked struct {
	Origin string
	Count  int
	Reason *op.Error
}

// Busy reports whether a write of the step's is undecided or unanswered, so
// that waiting on Changed may give a better answer.
func (r Report) Busy() bool { return r.Deciding > 0 || len(r.InFlight) > 0 }

// Report tells all that has happened so far. It may be called repeatedly.
func (s *Step) Report() Report {
	g := s.gate
	g.recordAnswered()
	g.mu.Lock()
	defer g.mu.Unlock()
	s.reported = g.eventsTold + len(g.events)

	r := Report{Deciding: s.deciding}
	var unknown, waiting, denied, strayed, failed *op.Error
	var own []*inflightWrite
	var denials []event
	told := map[*inflightWrite]bool{}
	for _, e := range g.events {
		if e.decision != nil && !slices.Contains(r.Decisions, *e.decision) {
			r.Decisions = append(r.Decisions, *e.decision)
		}
		switch {
		case e.held != nil && e.held.Waits():
			view := e.held.View
			if !slices.ContainsFunc(r.Held, func(a op.Approval) bool { return a.ID == view.ID }) {
				r.Held = append(r.Held, view)
			}
			if e.step == s && waiting == nil {
				waiting, r.Approval = approval.WaitingError(view), &view
			}
		case e.blocked != "":
			r.block(e.blocked, e.denial)
			if e.step == s {
				strayed = e.denial
			}
		case e.denial != nil:
			if !slices.ContainsFunc(r.Denials, func(d *op.Error) bool { return *d == *e.denial }) {
				r.Denials = append(r.Denials, e.denial)
			}
			if e.step == s {
				denials = append(denials, e)
			}
		case e.outcome != nil && !told[e.outcome]:
			told[e.outcome] = true
			r.Writes = append(r.Writes, e.outcome.shown())
			if e.step == s {
				own = append(own, e.outcome)
			}
		case e.note != "":
			r.Remarks = append(r.Remarks, e.note)
		case e.siteChange != "":
			r.SiteChanges = append(r.SiteChanges, e.siteChange)
		}
	}
	for _, f := range g.inflight {
		if f.step == s && !told[f] {
			r.InFlight = append(r.InFlight, f.shown())
			own = append(own, f)
		}
	}
	for _, e := range denials {
		if denied == nil && !e.stopsCopyOf(own) {
			denied = e.denial
		}
	}
	for i, f := range own {
		if f.row.State != store.Failed {
			r.Sent = append(r.Sent, f.shown())
		}
		switch err := f.err(); {
		case err == nil:
		case err.Status == op.StatusUnknown:
			unknown = err
		case !slices.ContainsFunc(own[i+1:], f.retriedBy):
			failed = err
		}
	}
	if slices.ContainsFunc(own, func(f *inflightWrite) bool { return !f.redirects() }) {
		strayed = nil // the step's real write left, so the blocked one was a bystander
	}
	if s.deciding > 0 {
		unknown = op.Unknown("write_undecided", "a write was still being checked when time ran out, and may yet be sent").
			WithHint("Do not repeat it. Look at the page again")
	}
	r.Status = op.StatusOK
	for _, err := range []*op.Error{unknown, waiting, denied, strayed, failed} {
		if err != nil {
			r.Status, r.Error = err.Status, err
			break
		}
	}
	if r.Status != op.StatusWaiting {
		r.Approval = nil
	}
	return r
}

// stopsCopyOf reports whether a denial is only of a copy of one of the writes: kept back, or given up by the page.
// The step is then judged by the one that left.
func (e event) stopsCopyOf(writes []*inflightWrite) bool {
	return slices.Contains([]string{op.CodeAlreadySent, op.CodeWriteUnsettled, op.CodeNotSent}, e.denial.Code) &&
		slices.ContainsFunc(writes, func(f *inflightWrite) bool {
			return e.denied != nil && e.denied.mayRepeat(f.row) && f.row.State != store.Failed
		})
}

// retriedBy reports whether later repeats f and succeeds, as after a page renews its token.
func (f *inflightWrite) retriedBy(later *inflightWrite) bool {
	same := later.row.Digest == f.row.Digest || f.once && later.once && later.mayRepeat(f.row)
	return same && later.row.State == store.Answered && later.err() == nil
}

func (r *Report) block(origin string, reason *op.Error) {
	for i := range r.Blocked {
		if r.Blocked[i].Origin == origin {
			r.Blocked[i].Count++
			return
		}
	}
	r.Blocked = append(r.Blocked, Blocked{Origin: origin, Count: 1, Reason: reason})
}

// Notes are lines for a result's text: what Status, Error and Writes leave unsaid.
func (r Report) Notes() []string {
	const maxNotes = 5
	notes := slices.Clone(r.Remarks)
	for _, site := range r.SiteChanges {
		notes = append(notes, "now on another site: "+site)
	}
	waived := slices.DeleteFunc(slices.Clone(r.Decisions),
		func(d trace.Decision) bool { return !strings.HasPrefix(d.Verdict, reportedAs("")) })
	for _, d := range waived[:min(len(waived), maxNotes)] {
		notes = append(notes, fmt.Sprintf("report mode: %s %s (%s)", d.Verdict, d.Subject, d.Reason))
	}
	for _, a := range r.Held {
		if r.Approval == nil || a.ID != r.Approval.ID {
			notes = append(notes, "held "+a.ID+": "+approval.WaitingError(a).Message)
		}
	}
	for _, d := range r.Denials[:min(len(r.Denials), maxNotes)] {
		if r.Error == nil || *d != *r.Error {
			notes = append(notes, "not sent: "+d.Error())
		}
	}
	for _, b := range r.Blocked[:min(len(r.Blocked), maxNotes)] {
		notes = append(notes,
			fmt.Sprintf("blocked %s to %s (%s)", op.Count(b.Count, "request"), b.Origin, b.Reason.Code))
	}
	if len(r.Blocked) > maxNotes {
		notes = append(notes, "blocked requests to "+op.Count(len(r.Blocked)-maxNotes, "other origin"))
	}
	return notes
}
