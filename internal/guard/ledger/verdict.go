package ledger

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/state/store"
)

// The standings of a verdict.
const (
	Done       = "done"       // the site showed its record
	Reconciled = "reconciled" // a person said that it is there
	Unchecked  = "unchecked"  // it ended well, and its task has no way to ask the site
	Duplicated = "duplicated"
	InDoubt    = "in_doubt"
	Answered   = "answered"
	Committed  = "committed" // a write is committed, and its run is not done
	Partly     = "partly"    // some steps of a transaction have happened
	Elsewhere  = "elsewhere" // another run has the key
	Declined   = "refused"   // by the site
	Absent     = "absent"
	Wrote      = "wrote" // only unguarded writes were sent
	Nothing    = "nothing"
	Waiting    = "waiting"
)

// Record is what is stored about a run, a session or one of their approvals.
type Record struct {
	Approval *store.Approval // nil unless the question is about it
	Run      *store.Run      // nil outside a run
	Holder   *store.Run      // another run that has Run's key
	Writes   []store.Write   // the run's or the session's, oldest first
	// Checked says that the task has a done, and Duplicates that the site showed several receipts to it.
	Checked, Duplicates bool
	NextStep            string // of a transaction that has begun
	// Cause is what went wrong with an approved action, or stopped an approved write before the ledger had it.
	Cause *op.Error
}

// Judge describes an outcome, for the command line and the console alike.
func Judge(r Record) op.Verdict {
	if r.Approval == nil {
		return r.judgeAll()
	}
	v := r.judgeApproval()
	v.Decision = Decision(*r.Approval)
	return v
}

// Decision says who decided on an approval and how, or why nobody did. It is "" while that waits.
func Decision(a store.Approval) string {
	yes := a.ID + " was approved by " + a.By
	if a.HandsOver() {
		yes = a.ID + " was handed back by " + a.By
	}
	switch {
	case a.State == store.Pending:
		return ""
	case a.State == store.Rejected && a.Reason != "":
		return a.ID + " was rejected by " + a.By + ": " + op.Quote(a.Reason) + "."
	case a.State == store.Rejected:
		return a.ID + " was rejected by " + a.By + "."
	case a.By == "" && a.State == store.Expired:
		return a.ID + " expired before anyone decided."
	case a.By == "":
		return a.ID + " was withdrawn before anyone decided: " + a.Reason + "."
	case a.HandsOver():
	case a.State == store.Expired:
		return yes + ", and expired unused."
	case a.State == store.Withdrawn:
		return yes + ", and then withdrawn: " + a.Reason + "."
	}
	return yes + "."
}

func (r Record) judgeApproval() op.Verdict {
	a := r.Approval
	own := slices.IndexFunc(r.Writes, func(w store.Write) bool { return w.Approval == a.ID })
	switch {
	case a.State == store.Pending:
		return op.Verdict{Standing: Waiting, Tone: "plain", Title: "Waiting for a person"}
	case a.HandsOver():
		return r.judgeHandoff()
	case own >= 0:
		return r.judgeSent(own)
	case a.State == store.Used:
		return r.judgeAction()
	case r.Cause != nil:
		return op.Verdict{
			Standing: Nothing, Tone: "bad", Title: "Not sent: a last check stopped it",
			Details: []string{sentence(r.Cause.Message)}, Final: a.State != store.Approved,
		}
	case a.State == store.Approved:
		return op.Verdict{Standing: Waiting, Tone: "plain", Title: "Not sent yet", Details: []string{
			"It is sent once, when the agent or the queue next does the same.",
		}}
	}
	v := op.Verdict{Standing: Nothing, Tone: "plain", Title: "This request was not sent", Final: true}
	if others := left(r.Writes); r.Run != nil && len(others) > 0 {
		v.Details, v.Writes = []string{"Other writes of its run did leave."}, listed(others)
	}
	return v
}

func (r Record) judgeHandoff() op.Verdict {
	a := r.Approval
	end := cmp.Or(a.Ended, a.Expires)
	during := where(left(r.Writes), func(w store.Write) bool {
		return !w.Created.Before(a.Created) && !w.Created.After(end)
	})
	v := op.Verdict{Standing: Nothing, Tone: "plain", Title: "No write left during the handoff", Final: true}
	if len(during) > 0 {
		v.Standing, v.Title = Wrote, op.Count(len(during), "write")+" left during the handoff"
		v.Writes = listed(during)
	}
	if slices.ContainsFunc(during, Unsettled) {
		v.Standing, v.Tone, v.Final = InDoubt, "doubt", false
	}
	return v
}

// judgeAction describes an approved click or upload. Its writes, if it had any, are its run's.
func (r Record) judgeAction() op.Verdict {
	v := op.Verdict{Standing: Answered, Tone: "plain", Title: "Carried out, with no receipt"}
	v.Final = r.Run == nil || hasEnded(r.Run)
	if r.Run != nil && r.Run.State == store.RunDone {
		return r.judgeDone(nil)
	}
	if r.Cause == nil {
		return v
	}
	v.Details = []string{sentence(r.Cause.Message)}
	if r.Cause.Status == op.StatusUnknown {
		v.Standing, v.Tone, v.Title = InDoubt, "doubt", "Not known: it may have had its effect"
	} else if r.Cause.Status != op.StatusWaiting {
		v.Tone, v.Title = "bad", "Tried, and it did not end well"
	}
	return v
}

// judgeSent describes the write that used an approval. If it may have taken effect, its run's outcome is given.
func (r Record) judgeSent(own int) op.Verdict {
	w := r.Writes[own]
	if r.Run == nil || !w.State.Stands() || Refused(w) {
		v := judgeWrites([]store.Write{w})
		v.Final = !Unsettled(w)
		return v
	}
	r.Writes = where(r.Writes[own:], guarded)
	return r.judgeAll()
}

func (r Record) judgeAll() op.Verdict {
	v := judgeWrites(r.Writes)
	run := r.Run
	if run == nil {
		return v
	}
	v.Final = hasEnded(run)
	switch {
	case run.State == store.RunDone:
		return r.judgeDone(v.Writes)
	case r.isMidway() && v.Standing != InDoubt:
		v.Standing, v.Title = Partly, "Partly done: the step "+r.NextStep+" is next"
		v.Details = []string{"The steps before it have happened, and must not be repeated."}
		if run.State == store.RunInDoubt {
			v.Tone = "doubt"
		}
	case run.State == store.RunInDoubt && v.Standing != InDoubt:
		v = doubtAbout(v.Writes)
	case v.Standing == InDoubt, v.Standing == Answered, v.Standing == Committed:
	case r.Holder != nil:
		v.Standing, v.Tone, v.OtherRun = Elsewhere, "plain", r.Holder.ID
		v.Title = "Run " + r.Holder.ID + " has sent the write for this key, and has no receipt yet"
		if r.Holder.State == store.RunDone {
			v.Title = "Run " + r.Holder.ID + " has committed this key"
		}
		v.Details = []string{"This run did not."}
	case run.Reconciled:
		v.Standing, v.Title = Absent, "Not committed, on a person's word"
		v.Details = []string{sentence(run.Reason)}
	}
	return v
}

func hasEnded(run *store.Run) bool {
	return run.State != store.RunOpen && run.State != store.RunInDoubt
}

// isMidway reports whether a transaction has begun, and no write of its next step stands.
func (r Record) isMidway() bool {
	return r.NextStep != "" && !r.Run.Reconciled && !slices.ContainsFunc(r.Writes, func(w store.Write) bool {
		return w.Step == r.NextStep && w.State.Stands() && !Refused(w)
	})
}

func (r Record) judgeDone(writes []string) op.Verdict {
	v := op.Verdict{Standing: Done, Tone: "good", Title: "Done, with a receipt", Writes: writes, Final: true}
	_ = json.Unmarshal(r.Run.Receipt, &v.Receipt) // one that cannot be read is none
	v.Details = []string{"The site showed its record."}
	switch {
	case r.Run.Reconciled:
		v.Standing, v.Title = Reconciled, "Done on a person's word, with their receipt"
		v.Details = []string{sentence(r.Run.Reason)}
		if len(v.Receipt) == 0 {
			v.Tone, v.Title = "plain", "Done on a person's word, with no receipt"
		}
	case !r.Checked:
		v.Standing, v.Tone, v.Title = Unchecked, "plain", "Done, with no receipt"
		v.Details = []string{"Its task has no done, so the site was not asked."}
	case r.Duplicates:
		v.Standing, v.Tone, v.Title = Duplicated, "doubt", "Done, and perhaps twice"
		v.Details = []string{"The site shows more than one receipt for this key."}
	case len(v.Receipt) == 0:
		v.Title = "Done, as the site shows"
		v.Details = []string{"The task's done captures no value to keep as a receipt."}
	}
	return v
}

// judgeWrites reports the worst case: a write in doubt, then one that took effect, then one that did not.
func judgeWrites(writes []store.Write) op.Verdict {
	v := op.Verdict{Tone: "plain", Writes: listed(left(writes))}
	weighty := where(writes, guarded)
	standing := where(weighty, func(w store.Write) bool { return w.State.Stands() && !Refused(w) })
	allowed := where(left(writes), func(w store.Write) bool { return !guarded(w) && !Refused(w) })
	switch {
	case slices.ContainsFunc(writes, Unsettled):
		return doubtAbout(v.Writes)
	case slices.ContainsFunc(standing, func(w store.Write) bool { return Err(w) != nil }):
		v = doubtAbout(v.Writes)
		v.Title = "Not known: the site answered with an error, and may have done some of it"
	case slices.ContainsFunc(standing, func(w store.Write) bool { return w.State == store.Answered }):
		v.Standing, v.Title = Answered, "Sent, with no receipt"
		v.Details = []string{"The site has not shown that it kept the record."}
	case len(standing) > 0:
		v.Standing, v.Title = Committed, "Committed, with no receipt"
		v.Details = []string{sentence(standing[len(standing)-1].Detail)}
	case len(weighty) > 0:
		v = failureOf(weighty[len(weighty)-1], v.Writes)
		if len(allowed) > 0 {
			v.Standing, v.Details = Wrote, append(v.Details, "Other writes reached the site.")
		}
	case len(allowed) > 0:
		v.Standing, v.Title = Wrote, "No receipt, but writes reached the site"
		v.Details = []string{"The rules allowed them without asking. Each may have changed something."}
	default:
		v.Standing, v.Title = Nothing, "Nothing committed"
		v.Details = []string{"No write that the site accepted is on record."}
	}
	return v
}

func doubtAbout(writes []string) op.Verdict {
	return op.Verdict{
		Standing: InDoubt, Tone: "doubt", Title: "Not known: it may have been committed",
		Details: []string{"Do not repeat it. The site must be asked, or a person must look."}, Writes: writes,
	}
}

// failureOf describes a guarded write that did not take effect.
func failureOf(w store.Write, writes []string) op.Verdict {
	v := op.Verdict{Standing: Absent, Tone: "bad", Title: "Sent, and not committed", Writes: writes}
	switch {
	case w.State == store.Failed:
		v.Standing, v.Title = Nothing, "Not sent: "+Line(w)+" never left"
	case Refused(w):
		v.Standing, v.Title = Declined, "Refused by the site"
	}
	if w.Detail != "" {
		v.Details = []string{sentence(w.Detail)}
	}
	return v
}

// guarded reports whether a rule or a person made a write more than an ordinary one.
func guarded(w store.Write) bool {
	return w.Once || w.Commits || w.Approval != "" || w.Step != "" || w.State == store.Committed ||
		w.State == store.Absent
}

// left keeps the writes that were sent, or may have been.
func left(writes []store.Write) []store.Write {
	return where(writes, func(w store.Write) bool { return w.State != store.Failed })
}

func where(writes []store.Write, keep func(store.Write) bool) []store.Write {
	return slices.DeleteFunc(slices.Clone(writes), func(w store.Write) bool { return !keep(w) })
}

// listed gives the latest writes a line each.
func listed(writes []store.Write) (lines []string) {
	const maxListed = 10
	if earlier := len(writes) - maxListed; earlier > 0 {
		lines, writes = []string{op.Count(earlier, "earlier write") + " not listed"}, writes[earlier:]
	}
	for _, w := range writes {
		lines = append(lines, Line(w)+" "+Story(w))
	}
	return lines
}

// Story says what happened to a write, and where its reply redirected, which may be a sign-in page.
func Story(w store.Write) string {
	story := "was " + Fate(w)
	if w.State == store.Answered && w.Status != 0 {
		story = "was sent and " + Fate(w)
	}
	if to, err := url.Parse(w.Location); err == nil && to.Path != "" && w.State == store.Answered {
		story += ", which led to " + op.Clip(to.EscapedPath(), 120)
	}
	return story
}

// sentence leaves the first word as it is, unless it is "the": it may be a person's name.
func sentence(text string) string {
	if rest, found := strings.CutPrefix(text, "the "); found {
		text = "The " + rest
	}
	return op.Printable(text) + "."
}
