package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Resumable reports whether asking the site could change the run's state.
func (r *Run) Resumable() bool {
	point := r.Checkpoint()
	return !isFinal(point.State) && !point.needsPerson()
}

// BeginResume reports false while another command is resuming the run.
func (rs *Runs) BeginResume(id string) (end func(), free bool) {
	_, busy := rs.resuming.LoadOrStore(id, true)
	return func() { rs.resuming.Delete(id) }, !busy
}

// Afresh gives a run that does its work over the whole of its task's limits again.
func (r *Run) Afresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.started, r.point.Steps = time.Now(), 0
}

// Sent is what a run's ledger says of the writes that may commit it.
type Sent struct {
	Stands  bool      // one has, or may have, taken effect
	NoReply bool      // one was never answered
	QuietAt time.Time // when the site can no longer act on any
	Midway  bool      // some steps have happened, and no write is in doubt
	Refused bool      // a person or a rule stopped the run
}

// Sent reads r's ledger.
func (rs *Runs) Sent(ctx context.Context, r *Run) (Sent, error) {
	l, err := rs.historyOf(ctx, r)
	writes := l.effects(time.Now())
	return Sent{
		Stands:  writes.unrefuted() || writes.midway,
		NoReply: slices.ContainsFunc(l.inDoubt(), ledger.Unsettled),
		QuietAt: l.quietAt(),
		Midway:  writes.midway && !writes.unrefuted(),
		Refused: isRefusal(r.Checkpoint().EndedAs),
	}, err
}

// CanStartOver reports whether a run that has just been resumed may have its helper begin again, and repeat no record.
func (rs *Runs) CanStartOver(ctx context.Context, r *Run) bool {
	l, err := rs.historyOf(ctx, r)
	writes := l.effects(time.Now())
	if err != nil || r.State() != Open || r.Task.Helper == "" || writes.unrefuted() || writes.midway || writes.stray {
		return false
	}
	showsNone := r.Checkpoint().Done.Finding == task.Absent && !l.mayListUnguarded(time.Now())
	return l.marksCommit() || showsNone || !slices.ContainsFunc(l.writes, ledger.Succeeded)
}

// TakeOver moves a run to a session. Its earlier one must be closed, and can claim no write from now on.
func (rs *Runs) TakeOver(ctx context.Context, r *Run, sessionName string) error {
	_, err := rs.Store.UpdateRun(ctx, r.Tenant, r.ID, func(row *store.Run) error {
		row.Session = sessionName
		row.Attempt++
		return nil
	})
	if err != nil {
		return err
	}
	writes, err := rs.Store.Writes(ctx, r.owner())
	for _, w := range writes {
		if w.State == store.Claimed {
			outcome := store.Outcome{State: store.Unknown, Detail: "its outcome was not recorded"}
			err = errors.Join(err, rs.Store.Resolve(ctx, w.ID, outcome))
		}
	}
	return err
}

// Resume signs in, and asks the site what became of a run that a session has taken over.
// If there is more to do, it shows the page to go on from.
func (rs *Runs) Resume(ctx context.Context, in SignIn) op.Result {
	s, r, call := in.Session, in.Run, in.Call
	if len(r.Task.Accounts) == 0 {
		for _, account := range r.Checkpoint().Accounts {
			_ = s.UseAccount(ctx, account) // if it is gone, the site asks for a sign-in
		}
	}
	signed := in.Ensure(ctx)
	signed.Run = r.ID
	if signed.Status == op.StatusWaiting {
		signed.Say("Then run belay resume " + r.ID + " again")
		return signed
	} else if op.HasCode(signed.Err(), LoginFailed) {
		return signed
	}
	var a answer
	result := s.Step(ctx, call.With("resume", op.Args{"run": r.ID}), func(ctx context.Context) (result op.Result) {
		var err error
		a, err = rs.askAndRecord(ctx, s, r)
		if err == nil {
			result, err = rs.Outcome(ctx, r)
		}
		if err != nil {
			result.Fail(err)
		}
		return result
	})
	switch state := r.State(); {
	case state == NeedsReconciliation && r.Resumable() && a.Finding == task.Neither && a.page.URL != "" &&
		a.page.Unfinished == "":
		page := s.Do(ctx, call.With("open", op.Args{"url": r.Task.Start}))
		result.Page = page.Page
		result.Say("If the page asks for it, sign in and resume again", page.Text)
	case state == Open && result.Status == op.StatusOK:
		return rs.goOn(ctx, s, r, call, a)
	}
	return result
}

// askAndRecord asks the site, and records what follows from its answer.
func (rs *Runs) askAndRecord(ctx context.Context, s *session.Session, r *Run) (answer, error) {
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return answer{}, err
	}
	a, askErr := rs.askAbout(ctx, s, l)
	rep := a.report(resumed)
	l = l.given(a.Reading)
	switch {
	case askErr != nil:
		rep.finding = task.Neither
		rep.reason = "a write of its has left, and the site could not be asked about it: " + op.AsError(askErr).Message
	case a.Finding == task.Found:
		rep.owing = r.Task.Output != nil || r.Task.Downloads != nil
		return a, rs.conclude(ctx, r, rep)
	case a.Finding == task.Neither:
		rep.reason = "a write of its has left, and " + noReceipt(a, l).Message
	case a.asked.Before(l.quietAt()):
		rep.reason = l.notListedYet()
	case a.Finding == task.Partly:
		rep.reason = "the site shows the step " + a.Step + ", and no later one"
	default:
		rep.reason = "the site shows no record of its write"
	}
	return a, rs.apply(ctx, r, rep)
}

// goOn opens the page to go on from, and says what the run still waits for.
func (rs *Runs) goOn(ctx context.Context, s *session.Session, r *Run, call op.Call, a answer) op.Result {
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return op.Failure(err)
	}
	// Loading a page again must repeat nothing, so after a write, or where a link may be one, it starts over.
	url, point := r.Task.Start, r.Checkpoint()
	linksAct := slices.ContainsFunc(r.Task.Writes, func(rule policy.Rule) bool {
		return rule.Request == "" && rule.Then != policy.Deny && rule.Then != policy.Read
	})
	if call.Op == "resume" && point.Reloadable && !linksAct &&
		!slices.ContainsFunc(l.writes, func(w store.Write) bool { return w.State == store.Absent }) {
		url = point.URL
	}
	result := s.Do(ctx, call.With("open", op.Args{"url": url}))
	if result.Status == op.StatusFailed && url != r.Task.Start {
		result = s.Do(ctx, call.With("open", op.Args{"url": r.Task.Start}))
	}
	page := result.Text
	result.Text = "run " + r.ID + " goes on in a new browser, goal " + op.Quote(r.Task.Goal)
	if a.Finding == task.Found {
		result.Say("the site shows its receipt: deliver what the task asks for, and run belay finish")
	}
	if steps := l.describeSteps(); steps != "" && a.Finding != task.Found {
		result.Say(steps + ": go on from there")
	}
	for _, w := range l.writes {
		if w.State == store.Absent {
			result.Say(fmt.Sprintf("write %s %s was not committed, and may be tried again", w.ID, w.Target))
		} else if ledger.Unsettled(w) {
			result.Say(
				fmt.Sprintf("write %s %s was %s, which only a person can settle: belay reconcile %[1]s", w.ID,
					w.Target, ledger.Fate(w)),
			)
		}
	}
	approvals, _ := rs.Store.Approvals(ctx, r.owner()) // without these lines, the action itself says the same
	for _, approval := range approvals {
		if approval.State == store.Pending || approval.State == store.Approved {
			result.Say(
				fmt.Sprintf("approval %s is %s, and nothing was sent: do the same action again", approval.ID,
					approval.State),
			)
		}
	}
	result.Say(page)
	return result
}

// Reconcile records a person's word on whether a run was committed.
func (rs *Runs) Reconcile(
	ctx context.Context, r *Run, wasCommitted bool, receipt map[string]string, reason string,
) (op.Result, error) {
	if r.State() == Done && len(receipt) > 0 {
		return rs.addReceipt(ctx, r, receipt, reason)
	}
	l, err := rs.historyOf(ctx, r)
	if err != nil {
		return op.Result{}, err
	}
	rep := report{event: event{cause: reconciled, finding: task.Absent}, reason: reason, receipt: receipt}
	switch writes := l.effects(time.Now()); {
	case r.State() != NeedsReconciliation && (r.State() != Open || !writes.stand() && !writes.midway):
		return op.Result{}, op.Failed("not_in_doubt", "run %s is %s, with nothing in doubt", r.ID, r.State()).
			WithHint("See belay status %s", r.ID)
	case wasCommitted:
		rep.finding = task.Found
	case writes.committed:
		return op.Result{}, op.Failed("already_settled", "a write of run %s is on record as committed", r.ID).
			WithHint("Close the run with --committed")
	case slices.ContainsFunc(l.writes, func(w store.Write) bool { return w.State == store.Claimed }):
		return op.Result{}, op.Failed("in_flight", "a write of run %s still awaits its reply", r.ID).
			WithHint("Wait for it, or run belay resume %s", r.ID)
	}
	err = rs.apply(ctx, r, rep)
	if taken, ok := errors.AsType[*store.KeyTakenError](err); ok {
		err = op.Failed(op.CodeKeyTaken, "run %s holds this task's key, and one key commits once", taken.Run).
			WithHint("Close this run with --absent")
	}
	if err != nil {
		return op.Result{}, err
	}
	return rs.Status(ctx, r.Tenant, r.ID)
}

// addReceipt completes the word of a person who had no receipt at the time.
func (rs *Runs) addReceipt(ctx context.Context, r *Run, receipt map[string]string, reason string) (op.Result, error) {
	data, _ := json.Marshal(receipt) // text always encodes
	err := rs.Store.AddReceipt(ctx, r.Tenant, r.ID, data, reason)
	if errors.Is(err, store.ErrRunDone) {
		err = op.Failed("not_in_doubt", "run %s is done, and its receipt cannot be changed", r.ID).
			WithHint("See belay status %s", r.ID)
	}
	if err != nil {
		return op.Result{}, err
	}
	return rs.Status(ctx, r.Tenant, r.ID)
}
