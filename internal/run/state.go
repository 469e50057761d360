package run

import (
	"cmp"

	"belay/internal/rules/task"
	"belay/internal/state/store"
)

// The states of a run. All but Open and NeedsReconciliation are final.
const (
	Open                = store.RunOpen
	Done                = store.RunDone
	Failed              = "failed"
	LoginFailed         = "login_failed"
	Stopped             = "stopped"
	Rejected            = "rejected"
	SiteForbids         = "site_forbids"
	NeedsReconciliation = store.RunInDoubt
)

func isFinal(state string) bool { return state != Open && state != NeedsReconciliation }

// standing is all of a run that its transitions change.
type standing struct {
	State string `json:"state"`
	// EndedAs is the end that a write in doubt has put off.
	EndedAs string `json:"ended_as,omitempty"`
	// Unearned says that done held with no write of the run's to explain it, so asking again proves nothing.
	Unearned bool `json:"unearned,omitempty"`
	// Revoked says that its session was taken away, so no agent may take it up.
	Revoked bool `json:"revoked,omitempty"`
}

func (s standing) needsPerson() bool { return s.Unearned || s.Revoked }

// effects is what the ledger says of a run.
type effects struct {
	inDoubt     bool // a write that may commit the task has left, and is not settled
	refused     bool // but the site answered each such write with a refusal
	canLand     bool // and the site may yet act on it
	committed   bool // one is known to have committed it
	midway      bool // some steps of its transaction have happened, which the fields above leave out
	unexplained bool // the site shows a step for which the run has sent nothing
	stray       bool // some other write has had no reply
	needed      bool // the task cannot be done without such a write
}

func (e effects) stand() bool { return e.inDoubt || e.committed }

// unrefuted reports whether a write may have committed the task, with no evidence against it.
func (e effects) unrefuted() bool { return e.inDoubt && !e.refused || e.committed }

type cause int

const (
	givenUp     cause = iota // it is to end with no receipt, as event.as
	finished                 // finish has asked the site
	resumed                  // resume has asked the site
	foundBefore              // done held just before a once write
	reconciled               // a person has looked
)

// event is something that may change a run's state.
type event struct {
	cause   cause
	as      string
	revoked bool
	finding task.Finding
	owing   bool // the run has yet to deliver its output or files
}

// showsAbsent reports whether the site has no record of the writes in doubt. A step that it shows is not among them.
func (e event) showsAbsent() bool { return e.finding == task.Absent || e.finding == task.Partly }

// settlement is what a transition establishes about the writes in doubt.
type settlement int

const (
	unsettled settlement = iota
	committed
	absent
)

// next is the run's state machine.
func next(now standing, e event, writes effects) (standing, settlement) {
	if isFinal(now.State) {
		return now, unsettled
	}
	doubt := now
	doubt.State = NeedsReconciliation
	switch {
	case e.cause == reconciled && e.finding == task.Found:
		return standing{State: Done}, committed
	case e.cause == reconciled && !writes.committed:
		return standing{State: cmp.Or(now.EndedAs, Failed)}, absent
	case e.cause == reconciled, now.needsPerson():
		return now, unsettled
	case e.cause == givenUp && (writes.unrefuted() || writes.stray || writes.midway):
		if !isRefusal(doubt.EndedAs) {
			doubt.EndedAs = e.as
		}
		doubt.Revoked = e.revoked
		return doubt, unsettled
	case e.cause == givenUp && writes.refused:
		return standing{State: e.as}, absent
	case e.cause == givenUp:
		return standing{State: e.as}, unsettled
	case e.finding == task.Found && !writes.stand() && (writes.needed || e.cause == foundBefore),
		e.finding == task.Partly && writes.unexplained:
		doubt.Unearned = true
		return doubt, unsettled
	case e.cause == foundBefore:
		return doubt, unsettled
	case e.finding == task.Found && e.owing:
		return standing{State: Open}, committed
	case e.finding == task.Found:
		return standing{State: Done}, committed
	case e.cause == finished:
		return now, unsettled
	case writes.committed, writes.unrefuted() && (!e.showsAbsent() || writes.canLand):
		return doubt, unsettled
	case isRefusal(now.EndedAs) && !writes.midway: // a step that was refused is asked about again
		return standing{State: now.EndedAs}, absent
	}
	return standing{State: Open}, absent
}

// isRefusal reports whether an end was someone's no, which resuming must not undo.
func isRefusal(state string) bool { return state == Rejected || state == SiteForbids }
