package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/state/store"
)

// history is a run's writes, oldest first.
type history struct {
	run    *Run
	writes []store.Write
	shown  task.Reading  // what the site has just shown, if it has been asked
	wait   time.Duration // until the site must have listed a write
}

func (rs *Runs) historyOf(ctx context.Context, r *Run) (history, error) {
	writes, err := rs.Store.Writes(ctx, r.owner())
	return history{run: r, writes: writes, wait: r.Task.Within(rs.recoveryWait(), r.Trusted)}, err
}

func (rs *Runs) recoveryWait() time.Duration {
	return cmp.Or(rs.Policy(), policy.Default()).Recovery.Wait
}

// commits reports whether w is a write that the task's done speaks of. Where the
// task marks none as such, any write with no reply may be the one.
func (l history) commits(w store.Write) bool {
	return w.Once || w.Commits || !l.marksCommit() && (ledger.Unsettled(w) || w.State == store.Committed)
}

func (l history) marksCommit() bool {
	return slices.ContainsFunc(l.run.Task.Writes,
		func(rule policy.Rule) bool { return rule.Once.On || rule.Then == policy.Approve })
}

// mayListUnguarded reports whether the task marks no write as its commit, and one that it allowed may yet be listed.
func (l history) mayListUnguarded(asked time.Time) bool {
	return !l.marksCommit() && slices.ContainsFunc(l.writes, func(w store.Write) bool {
		return w.State == store.Answered && !ledger.Refused(w) && asked.Before(w.Updated.Add(l.wait))
	})
}

// inDoubt lists the writes that only the site or a person can settle.
func (l history) inDoubt() []store.Write {
	return slices.DeleteFunc(slices.Clone(l.writes), func(w store.Write) bool {
		return !l.commits(w) || !w.State.Stands() || w.State == store.Committed || l.passed(w)
	})
}

// unrefuted lists the writes in doubt that the site's own replies do not speak against.
func (l history) unrefuted() []store.Write { return slices.DeleteFunc(l.inDoubt(), ledger.Refused) }

// quietAt is when the site can no longer act on any write in doubt. One that it
// answered with success may be queued there, so only a refusal counts at once.
func (l history) quietAt() (at time.Time) {
	for _, w := range l.inDoubt() {
		end := w.Updated.Add(l.wait)
		if !ledger.Refused(w) && end.After(at) {
			at = end
		}
	}
	return at
}

// effects sums the ledger up for a question that was put to the site at a given time.
func (l history) effects(asked time.Time) effects {
	_, explained := l.shownWrite()
	return effects{
		inDoubt: len(l.inDoubt()) > 0,
		refused: len(l.inDoubt()) > 0 && len(l.unrefuted()) == 0,
		canLand: asked.Before(l.quietAt()) ||
			slices.ContainsFunc(l.inDoubt(), func(w store.Write) bool { return w.State == store.Claimed }),
		committed: slices.ContainsFunc(l.writes,
			func(w store.Write) bool { return l.commits(w) && w.State == store.Committed && !l.passed(w) }),
		midway:      slices.ContainsFunc(l.writes, l.passed),
		unexplained: l.shown.Finding == task.Partly && !explained,
		stray: slices.ContainsFunc(l.writes,
			func(w store.Write) bool { return !l.commits(w) && ledger.Unsettled(w) }),
		needed: slices.ContainsFunc(l.run.Task.Writes, func(rule policy.Rule) bool { return rule.Once.On }),
	}
}
