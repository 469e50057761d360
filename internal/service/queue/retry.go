package queue

import (
	"cmp"
	"time"

	"belay/internal/run"
	"belay/internal/state/store"
)

// maxTransientFailures is how often a job's work is begun. As many attempts again
// may only ask the site what became of it.
const maxTransientFailures = 5

const (
	// maxAskDoublings bounds the pause between two questions about a write that may yet land.
	maxAskDoublings = 9
	// A site that cannot say what became of a write is asked minAsks times, and until askGrace after the write
	// could last land. Then the row is left to a person.
	minAsks  = 3
	askGrace = 10 * time.Second
)

// attemptEnd is all that decides what becomes of a job whose helper has ended.
type attemptEnd struct {
	job       store.Job
	reason    string
	transient bool // the failure says nothing about the row
	now       time.Time

	runState  string
	resumable bool
	canAsk    bool // the task has a done
	sent      run.Sent
	sentNow   bool // the latest write is this attempt's
}

// nextAction is what the queue does with the job's run.
type nextAction int

const (
	keepRun     nextAction = iota // the next attempt goes on with it
	beginNewRun                   // it sent nothing and is over, so the next attempt begins another
	endJob                        // the job ends as the run does
)

// decide is the queue's retry policy. It never begins a new run beside a write that stands.
func (e attemptEnd) decide() (store.JobOutcome, nextAction) {
	failures := e.job.TransientFailures
	endedUnsent := e.runState == run.Failed || e.runState == run.LoginFailed || e.runState == run.Rejected
	switch {
	case e.transient && e.resumable:
		return retryLater(e.job, e.reason, e.now), keepRun
	case e.transient && endedUnsent && failures+1 < maxTransientFailures:
		return retryLater(e.job, e.reason, e.now), beginNewRun
	case e.resumable && e.sent.Midway && !e.sent.Refused && failures+1 < maxTransientFailures:
		return retryLater(e.job, e.reason, e.now), keepRun // its helper goes on from the next step
	case !e.resumable, !e.sent.Stands, !e.canAsk, e.sent.Midway:
		return store.JobOutcome{}, endJob
	case !e.sentNow && failures >= minAsks && e.now.After(e.sent.QuietAt.Add(askGrace)):
		return store.JobOutcome{}, endJob
	}
	return e.askAgain(), keepRun
}

// askAgain says when the site is next asked about a write that stands.
func (e attemptEnd) askAgain() store.JobOutcome {
	failures := e.job.TransientFailures
	again := store.JobOutcome{Reason: e.reason, Due: e.sent.QuietAt}
	if !e.sent.NoReply { // the site had the write and answered it, so the queue only asks, and never repeats it
		again.TransientFailures = max(0, maxTransientFailures-failures)
	} else if e.sentNow {
		again.TransientFailures = 1
	}
	if !e.now.Before(e.sent.QuietAt) {
		again.TransientFailures = max(1, again.TransientFailures)
		again.Due = e.now.Add(time.Second << min(failures, minAsks))
		return again
	}
	if soon := e.now.Add(time.Second << min(e.job.Attempt, maxAskDoublings)); soon.Before(again.Due) {
		again.Due = soon
	}
	if !e.sentNow { // the first cause says the most
		again.Reason = cmp.Or(e.job.Reason, e.reason)
	}
	return again
}

// retryLater queues a job again after a transient failure, with a pause that doubles.
func retryLater(job store.Job, reason string, now time.Time) store.JobOutcome {
	pause := time.Second << min(job.TransientFailures, maxTransientFailures)
	next := store.JobOutcome{TransientFailures: 1, Reason: reason, Due: now.Add(pause)}
	if job.TransientFailures > 2*maxTransientFailures { // even giving up fails
		next.EndedAs = run.NeedsReconciliation
	}
	return next
}
