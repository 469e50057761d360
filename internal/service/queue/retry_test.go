package queue

import (
	"testing"
	"time"

	"belay/internal/run"
	"belay/internal/state/store"
)

func TestWhatBecomesOfAJob(t *testing.T) {
	now := time.Now()
	lost := run.Sent{Stands: true, NoReply: true, QuietAt: now.Add(time.Minute)}
	answered := run.Sent{Stands: true, QuietAt: now.Add(time.Minute)}
	past := func(by time.Duration) run.Sent { return run.Sent{Stands: true, NoReply: true, QuietAt: now.Add(-by)} }
	for name, c := range map[string]struct {
		end      attemptEnd
		failures int // so far
		action   nextAction
		adds     int
		after    time.Duration
	}{
		"done":                 {end: attemptEnd{runState: run.Done}, action: endJob},
		"the row's own fault":  {end: attemptEnd{runState: run.Open}, action: endJob},
		"a browser that ended": {attemptEnd{runState: run.Open, transient: true}, 2, keepRun, 1, 4 * time.Second},
		"an outage ended it":   {attemptEnd{runState: run.Failed, transient: true}, 0, beginNewRun, 1, time.Second},
		"and did so too often": {attemptEnd{runState: run.Failed, transient: true}, 4, endJob, 0, 0},
		"an outage beside a write in doubt": {
			attemptEnd{runState: run.NeedsReconciliation, transient: true, sent: lost}, 0, keepRun, 1, time.Second,
		},
		"a lost reply counts once": {
			attemptEnd{runState: run.Open, sent: lost, sentNow: true}, 0, keepRun, 1, 2 * time.Second,
		},
		"and asking about it does not": {
			attemptEnd{runState: run.NeedsReconciliation, sent: lost}, 1, keepRun, 0, 2 * time.Second,
		},
		"an answered write uses up the tries": {
			attemptEnd{runState: run.Open, sent: answered, sentNow: true}, 1, keepRun, 4, 2 * time.Second,
		},
		"no answer just after the deadline": {
			attemptEnd{runState: run.NeedsReconciliation, sent: past(time.Second)}, 5, keepRun, 1, 8 * time.Second,
		},
		"no answer, at the first asking": {
			attemptEnd{runState: run.NeedsReconciliation, sent: past(time.Hour)}, 1, keepRun, 1, 2 * time.Second,
		},
		"no answer, and asked enough": {
			attemptEnd{runState: run.NeedsReconciliation, sent: past(time.Hour)}, 3, endJob, 0, 0,
		},
	} {
		end := c.end
		end.now, end.canAsk, end.job = now, true, store.Job{Attempt: 1, TransientFailures: c.failures}
		end.resumable = end.runState == run.Open || end.runState == run.NeedsReconciliation
		outcome, action := end.decide()
		if action != c.action || outcome.TransientFailures != c.adds ||
			action != endJob && !outcome.Due.Equal(now.Add(c.after)) {
			t.Errorf("%s: got action %d, %d more failures, due in %s", name, action, outcome.TransientFailures,
				outcome.Due.Sub(now))
		}
	}
}

func TestWriteThatCannotBeAskedAboutGoesToAPersonAtOnce(t *testing.T) {
	end := attemptEnd{now: time.Now(), runState: run.Open, resumable: true, sentNow: true}
	end.sent = run.Sent{Stands: true, NoReply: true, QuietAt: end.now.Add(time.Hour)}
	if _, action := end.decide(); action != endJob {
		t.Errorf("got action %d", action)
	}
}

func TestJobThatAlwaysFailsComesToAnEnd(t *testing.T) {
	var job store.Job
	for range 3 * maxTransientFailures {
		outcome := retryLater(job, "an outage", time.Now())
		if outcome.EndedAs != "" {
			return
		}
		job.TransientFailures += outcome.TransientFailures
	}
	t.Error("it is still queued")
}
