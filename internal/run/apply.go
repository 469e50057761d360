package run

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/rules/task"
	"belay/internal/state/store"
)

// report is an event with what is to be stored about it.
type report struct {
	event
	asked   time.Time // when the question was put to the site
	reason  string
	step    string // for task.Partly
	receipt map[string]string
	others  []map[string]string // further receipts for the same key
	output  []byte
}

var errNoChange = errors.New("the event changes nothing")

// apply is the only way that a run's state changes. The ledger is read, and the
// state and settlements are stored, in one transaction: no write can be claimed in between.
func (rs *Runs) apply(ctx context.Context, r *Run, rep report) error {
	ctx = context.WithoutCancel(ctx)
	r.storing.Lock()
	defer r.storing.Unlock()
	point := r.Checkpoint()
	_, err := rs.Store.SettleRun(ctx, r.Tenant, r.ID, func(row *store.Run) (settled []store.Settlement, err error) {
		l, err := rs.historyOf(ctx, r)
		if err != nil {
			return nil, err
		}
		var stored Checkpoint // another process may have changed how it stands
		if err := decodeJSON(row.Checkpoint, &stored); err != nil {
			return nil, err
		}
		before := stored.standing
		before.State = row.State
		point.standing = before
		l = l.given(task.Reading{Finding: rep.finding, Step: rep.step})
		after, verdict := next(before, rep.event, l.effects(rep.asked))
		settled = l.settle(verdict, rep)
		if after == before && len(settled) == 0 && (rep.cause != resumed || before.needsPerson()) {
			return nil, errNoChange
		}
		row.State, row.Reason = after.State, l.explain(after, rep)
		if after.State == Done {
			row.Receipt, _ = json.Marshal(rep.receipt) // text always encodes
			row.Output, point.Done.Duplicates = rep.output, rep.others
		}
		point.standing, point.Writes = after, l.noted()
		_, point.NextStep = l.nextStep()
		row.Reconciled = rep.cause == reconciled
		if rep.finding != "" && !row.Reconciled {
			point.Done.Finding = rep.finding
		}
		row.Checkpoint, err = json.Marshal(point)
		return settled, err
	})
	if errors.Is(err, store.ErrRunDone) {
		point.standing, err = standing{State: Done}, errNoChange
	}
	if errors.Is(err, errNoChange) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.point.standing = point.standing
		return nil
	} else if err != nil {
		return err
	}
	r.mu.Lock()
	r.point.standing, r.point.Writes, r.point.Done = point.standing, point.Writes, point.Done
	r.point.NextStep = point.NextStep
	r.evidenceDue = point.State != Open && point.State != Done
	r.mu.Unlock()
	if rs.Settled != nil && point.State != NeedsReconciliation {
		rs.Settled(ctx, r.owner())
	}
	if point.State == Open {
		return nil
	}
	if !r.Resumable() {
		err = rs.Vault.ForgetRun(r.Tenant, r.ID)
	}
	return errors.Join(err, rs.Approvals.WithdrawAll(ctx, r.owner(), "the run has ended"))
}

// settle changes the writes as a verdict says, and lists the changes.
func (l history) settle(verdict settlement, rep report) (settled []store.Settlement) {
	steps := l.run.Task.Steps()
	for _, w := range l.writes {
		happened := verdict == committed
		switch {
		case !l.commits(w) || !w.State.Stands():
			continue
		case rep.cause == reconciled && verdict == absent && w.Step != "": // a person has removed what it made
		case w.State == store.Committed:
			continue
		case rep.finding == task.Partly && l.passed(w) && slices.Index(steps, w.Step) <= slices.Index(steps, rep.step):
			happened = true
		case verdict == unsettled, verdict == absent && l.passed(w):
			continue
		}
		settled = append(settled, store.Settlement{Write: w.ID, Committed: happened, Detail: rep.reason})
	}
	for _, s := range settled {
		l.writes[slices.IndexFunc(l.writes, func(w store.Write) bool { return w.ID == s.Write })].State = s.State()
	}
	return settled
}

// unearnedReason explains a run whose done held with no write of its own.
const unearnedReason = "the task's done held before its write: the record exists already, or the check is too weak"

// explain is the reason that is stored with a state.
func (l history) explain(now standing, rep report) string {
	switch {
	case now.State == Open:
		return ""
	case now.Unearned:
		return unearnedReason
	case now.State == NeedsReconciliation && l.describeSteps() != "" && len(l.unrefuted()) == 0:
		return l.describeSteps() + ", but " + rep.reason
	case now.State != NeedsReconciliation || rep.cause != givenUp:
		return rep.reason
	case slices.ContainsFunc(l.writes, ledger.Unsettled):
		return rep.reason + ", and a write's outcome is unknown"
	}
	return rep.reason + ", and its write has left with no receipt to show for it"
}
