package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	if err := w.gate.checkOnce(ctx, w.line(), w.digest, w.onceKeys); err != nil {
		return err
	}
	g := w.gate
	if w.commits && g.config.Key != "" && (w.once || w.Verdict == policy.Approve) {
		holder, err := g.desk.store.KeyHolder(ctx, g.owner.Tenant, g.config.Task, g.config.Key)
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
	run, err := g.desk.store.Run(ctx, g.owner.Tenant, g.owner.Run)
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
	g.landAnswered()
	if twin, found := w.twinInFlight(guarded); found {
		return stillUnknown(w.line(), twin)
	}
	unknown, err := g.desk.store.UnknownWrites(ctx, g.owner.Tenant, w.target)
	if err != nil {
		return ledgerUnavailable(w.line(), err)
	}
	for _, row := range unknown {
		mine := row.Session == g.owner.Session && (row.Run == "" || g.owner.Run == "") ||
			row.Run != "" && row.Run == g.owner.Run
		switch {
		case row.Run != "" && row.Attempt < g.config.Attempt && !guarded && !row.Once && !row.Commits && row.Approval == "" && w.signsIn():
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

// twinInFlight finds an unanswered write that this one would repeat. A page may
// send the same thing twice at once, unless the write is guarded.
func (w *write) twinInFlight(guarded bool) (store.Write, bool) {
	g := w.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.IndexFunc(g.unrecorded, func(row store.Write) bool { return row.Target == w.target }); i >= 0 {
		return g.unrecorded[i], true
	}
	for _, f := range g.flights {
		again := w.step != nil && f.step != w.step && !w.step.action.loads()
		if (f.digest == w.digest || f.exact == w.exact) && (guarded || f.guarded() || again) {
			return f.row, true
		}
	}
	return store.Write{}, false
}

// checkOnce refuses what has been done once already, unless the site shows
// that it refused the first try.
func (g *Gate) checkOnce(ctx context.Context, line, digest string, onceKeys []string) error {
	for _, key := range onceKeys {
		earlier, err := g.desk.store.WriteOnce(ctx, g.owner.Tenant, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return ledgerUnavailable(line, err)
		}
		// The same content after a good answer is a double click, not a
		// correction, and a slow site may not list the record yet.
		corrected := earlier.Digest != digest || earlier.Status >= 400
		if earlier.State != store.Answered || earlier.Run != g.owner.Run || !corrected || g.config.ShowsAbsent == nil {
			return alreadySent(g, line, earlier)
		}
		if absent, err := g.config.ShowsAbsent(ctx); err != nil || !absent {
			return errors.Join(alreadySent(g, line, earlier), err)
		}
		if err := g.settleRefused(ctx, earlier); err != nil {
			return ledgerUnavailable(line, err)
		}
	}
	return nil
}

func (g *Gate) settleRefused(ctx context.Context, row store.Write) error {
	err := g.desk.store.Settle(ctx, g.owner.Tenant, row.ID, false, "it was answered, and the site shows no record")
	if errors.Is(err, store.ErrSettled) {
		return nil // another request has just done it
	}
	return err
}

// checkRepeat looks for a guarded write with the same content. A reload comes
// with no control, so the policy alone might let it pass.
func (w *write) checkRepeat(ctx context.Context) error {
	g := w.gate
	g.mu.Lock()
	id := g.guardedSent[w.exact]
	g.mu.Unlock()
	var earlier store.Write
	var err error
	if id != "" {
		earlier, err = g.desk.store.Write(ctx, g.owner.Tenant, id)
	} else {
		earlier, err = g.desk.store.LastWrite(ctx, g.owner, w.digest)
	}
	switch {
	case unlessNotFound(err) != nil:
		return ledgerUnavailable(w.line(), err)
	case err != nil, !earlier.State.Stands():
	case earlier.Once:
		return alreadySent(g, w.line(), earlier)
	case id != "" || earlier.Approval != "":
		w.escalate(
			fmt.Sprintf("the same content was already sent as %s, which was %s; approving sends it again", earlier.ID,
				fate(earlier)),
		)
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
