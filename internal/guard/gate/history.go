package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"belay/internal/guard/ledger"
	"belay/internal/platform/faults"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// checkHistory refuses a write that the ledger rules out, before anyone is
// asked to approve it, and has a person look at one that repeats another.
// The claim enforces the same rules again, atomically.
func (w *write) checkHistory(ctx context.Context) error {
	if err := w.checkClear(ctx, w.once || w.Verdict == policy.Approve); err != nil || faults.Off("ledger") {
		return err
	}
	if err := w.gate.checkOnce(ctx, w.line(), w.onceKeys); err != nil {
		return err
	}
	if err := w.checkOrder(ctx); err != nil {
		return err
	}
	g := w.gate
	if w.commits && g.config.Key != "" && (w.once || w.Verdict == policy.Approve) {
		holder, err := g.gates.Store.KeyHolder(ctx, g.owner.Tenant, g.config.Task, g.config.Key)
		if err == nil && holder.ID != g.owner.Run {
			return keyTaken(w.line(), holder.ID)
		}
		if err := unlessNotFound(err); err != nil {
			return ledgerUnavailable(w.line(), err)
		}
	}
	if err := w.checkRepeat(ctx); err != nil {
		return err
	}
	return w.checkRunOpen(ctx)
}

// checkRunOpen refuses the writes of a run that has ended. One in doubt may still
// send what a rule allows, since it may have to sign in to ask the site.
func (w *write) checkRunOpen(ctx context.Context) error {
	g := w.gate
	if g.owner.Run == "" {
		return nil
	}
	run, err := g.gates.Store.Run(ctx, g.owner.Tenant, g.owner.Run)
	switch {
	case err != nil:
		return ledgerUnavailable(w.line(), err)
	case run.State == store.RunOpen, run.State == store.RunInDoubt && w.Verdict == policy.Allow && !w.once:
		return nil
	}
	return claimError(g, w.line(), store.ErrRunEnded)
}

// signsIn reports whether the write carries a secret and cannot be the one that commits the task.
func (w *write) signsIn() bool {
	return (w.gate.Scope().SigningIn || !w.commits) && len(w.gate.config.Redactor.FindAll(string(w.Body))) > 0
}

// checkClear refuses a write that is frozen, or whose twin is unsettled.
func (w *write) checkClear(ctx context.Context, guarded bool) error {
	g := w.gate
	if err := g.checkFrozen(w.origin); err != nil || faults.Off("ledger") {
		return err
	}
	g.recordAnswered()
	if twin, found := w.twinInFlight(guarded); found {
		return stillUnknown(w.line(), twin)
	}
	unknown, err := g.gates.Store.UnknownWrites(ctx, g.owner.Tenant, w.target)
	if err != nil {
		return ledgerUnavailable(w.line(), err)
	}
	for _, row := range unknown {
		mine := row.Session == g.owner.Session && (row.Run == "" || g.owner.Run == "") ||
			row.Run != "" && row.Run == g.owner.Run
		ofEarlierAttempt := row.Run != "" && row.Attempt < g.config.Attempt
		switch {
		case !w.mayRepeat(row):
		case ofEarlierAttempt && !guarded && !wasGuarded(row) && w.signsIn():
			// A resumed run could otherwise never ask the site about anything.
		case mine && !row.Released:
			return stillUnknown(w.line(), row)
		case row.Released && row.Session == g.owner.Session && row.Digest == w.digest:
			// Closing a session and opening it again must not be a way to repeat.
			w.escalate("the same content was sent before this session was closed, and its outcome is unknown")
		}
	}
	return nil
}

// wasGuarded reports whether a write in the ledger had to reach the server at most once.
func wasGuarded(row store.Write) bool { return row.Once || row.Commits || row.Approval != "" }

// twinInFlight finds an unanswered write that this one would repeat. A page may
// send the same thing twice at once, unless the write is guarded.
func (w *write) twinInFlight(guarded bool) (store.Write, bool) {
	g := w.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.IndexFunc(g.unrecorded, w.mayRepeat); i >= 0 {
		return g.unrecorded[i], true
	}
	for _, f := range g.inflight {
		again := w.step != nil && f.step != w.step && !w.step.action.loads()
		if (f.digest == w.digest || f.exact == w.exact) && (guarded || f.guarded() || again) {
			return f.row, true
		}
	}
	return store.Write{}, false
}

// checkOnce refuses what has been done once already, unless there is evidence against the earlier write.
// That this one differs is none: pages add request ids and times.
func (g *Gate) checkOnce(ctx context.Context, line string, onceKeys []string) error {
	for _, key := range onceKeys {
		earlier, err := g.gates.Store.WriteOnce(ctx, g.owner.Tenant, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return ledgerUnavailable(line, err)
		}
		evidence, err := g.evidenceAgainst(ctx, earlier)
		if evidence == "" {
			return errors.Join(alreadySent(g, line, earlier), err)
		}
		if err := g.SettleAbsent(ctx, earlier.ID, evidence); err != nil {
			return ledgerUnavailable(line, err)
		}
	}
	return nil
}

// evidenceAgainst says what shows that an answered write of the owner's took no effect, or is "".
func (g *Gate) evidenceAgainst(ctx context.Context, row store.Write) (string, error) {
	switch {
	case row.State != store.Answered || row.Run != g.owner.Run:
		return "", nil
	case ledger.Refused(row):
		return "the site refused it", nil
	case g.config.ShowsAbsent == nil:
		return "", nil
	}
	if absent, err := g.config.ShowsAbsent(ctx, row.ID); err != nil || !absent {
		return "", err
	}
	return "it was answered, and the site shows no record", nil
}

// SettleAbsent records the evidence that a write took no effect, so that it may go again.
func (g *Gate) SettleAbsent(ctx context.Context, write, evidence string) error {
	err := g.gates.Store.Settle(ctx, g.owner.Tenant, write, false, g.redact(evidence))
	if errors.Is(err, store.ErrSettled) {
		return nil // another request has just done it
	}
	return err
}

// LastGuarded is the latest guarded write since the latest action began.
func (g *Gate) LastGuarded() (row store.Write, found bool) {
	g.recordAnswered()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastStep == nil || len(g.lastStep.guardedWrites) == 0 {
		return row, false
	}
	writes := g.lastStep.guardedWrites
	return writes[len(writes)-1].row, true
}

// checkRepeat looks for a guarded write with the same content. A reload comes
// with no control, so the policy alone might let it pass.
func (w *write) checkRepeat(ctx context.Context) error {
	g := w.gate
	if f := w.retried(); f != nil && !w.once && (w.Verdict == policy.Approve || w.approvedControl != "") {
		w.escalate("it looks like the page's own retry of " + f.row.ID + ", which has left; approving sends it again")
	}
	id, _ := g.guardedSent.Get(w.exact)
	var earlier store.Write
	var err error
	if id != "" {
		earlier, err = g.gates.Store.Write(ctx, g.owner.Tenant, id)
	} else {
		earlier, err = g.gates.Store.LastWrite(ctx, g.owner, w.digest)
	}
	switch {
	case unlessNotFound(err) != nil:
		return ledgerUnavailable(w.line(), err)
	case err != nil, !earlier.State.Stands(), earlier.Once && ledger.Refused(earlier):
	case earlier.Once:
		return alreadySent(g, w.line(), earlier)
	case id != "" || earlier.Approval != "":
		w.escalate(fmt.Sprintf("the same content was already sent as %s, which was %s; approving sends it again",
			earlier.ID, ledger.Fate(earlier)))
	}
	return nil
}

// escalate has a person decide, with a warning.
func (w *write) escalate(warning string) {
	w.warning = warning
	if w.Verdict == policy.Allow {
		w.Verdict, w.Reason, w.Message = policy.Approve, "repeat", "it repeats an earlier write"
	}
}

func unlessNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
