package gate

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// redirectTimeout is how long the browser has to follow a 307 or 308.
const redirectTimeout = 5 * time.Second

// Check implements approval.Held.
func (h *hold) Check() error { return h.gate.checkFrozen(h.origin) }

// Take implements approval.Held.
func (h *hold) Take() {
	for _, w := range h.writes {
		h.gate.countDeciding(w.step, +1) // a step that is still open must not report ok meanwhile
	}
}

// CarryOut does what was approved, if the page is still as the approver saw it.
func (h *hold) CarryOut() approval.Outcome {
	outcome, sent := h.sendOrAskAgain()
	if sent == nil {
		return outcome
	}
	h.withdrawRivals()
	return h.follow(sent)
}

// sendOrAskAgain leaves none of the hold's requests waiting behind it.
func (h *hold) sendOrAskAgain() (outcome approval.Outcome, sent *inflightWrite) {
	g, all := h.gate, h.writes
	ctx, cancel := context.WithTimeout(g.ctx, 2*siteCheckTimeout)
	defer cancel()
	live := slices.DeleteFunc(slices.Clone(all), func(w *write) bool { return w.isGone() })
	h.writes = nil
	defer func() {
		for _, w := range all {
			movedOn := outcome.Stage == approval.Pending && slices.Contains(live, w)
			if !movedOn && (sent == nil || w != sent.write) {
				w.abort()
			}
			g.countDeciding(w.step, -1)
		}
	}()
	if len(live) == 0 && h.effect == nil {
		return outcome, nil
	}

	var err error
	now := g.readPage(ctx, h.page.tab)
	switch {
	case h.outdatedBy(now):
		outcome, err = h.askAgain(ctx, now, live)
	case h.effect != nil:
		outcome, err = h.effect.run(ctx, h.View.ID, h.effect.later)
	default:
		sent, err = h.send(ctx, live[len(live)-1])
	}
	if err == nil || errors.Is(err, errGone) || g.ctx.Err() != nil {
		return outcome, sent
	}
	why := g.redactError(op.AsError(err))
	outcome = approval.Outcome{Stage: approval.Refused, Result: op.Failure(why)}
	if err := g.gates.Store.Withdraw(context.WithoutCancel(ctx), h.View.ID, why.Message); err != nil {
		outcome.Result.Say("The approval could not be withdrawn: " + err.Error())
	}
	for _, w := range live {
		g.tell(event{step: w.step, denial: why})
	}
	return outcome, nil
}

// askAgain moves what is held to a new approval, which shows the page as it is now.
func (h *hold) askAgain(ctx context.Context, now page, writes []*write) (approval.Outcome, error) {
	g := h.gate
	locked := g.lockApprovals()
	defer locked.Unlock()
	q := h.question
	q.page, q.pageAtHold, q.ticking = now, now, slices.Clone(h.ticking)
	view := h.View
	view.Foreseen, view.Warnings = false, slices.Clone(view.Warnings)
	view.Differences = g.pageChanges("since "+h.View.ID, h.page, now)
	// A counter that never rests would otherwise void every approval. An action takes its content
	// from the page, so only a request, whose content is fixed, is spared.
	if h.effect == nil && h.lastStep == g.lastActed() {
		for _, f := range changedFields(h.page, now) {
			if !isStake(f) && !slices.Contains(q.ticking, f.Name) {
				q.ticking = append(q.ticking, f.Name)
				view.Warnings = append(view.Warnings,
					brief(g.redact(f.Name))+" changes by itself, and will not be asked about again")
			}
		}
	}
	q.describe = func([]store.Approval) op.Approval { return view }
	next, err := g.create(ctx, locked, q, nil)
	if err == nil {
		err = locked.Supersede(ctx, h.View.ID, next.Hold)
	}
	if err != nil {
		return approval.Outcome{}, err
	}
	next.effect = h.effect
	for _, w := range writes {
		next.attach(w)
	}
	return approval.PendingOutcome(next.View), nil
}

func (h *hold) send(ctx context.Context, w *write) (*inflightWrite, error) {
	// The policy or the session's limits may have tightened while it waited.
	now := h.gate.judge(w.Request, w.action, false)
	if err := now.Err(); err != nil {
		return nil, err
	}
	if now.Verdict == policy.Read { // it has been approved as one
		w.commits = false
	}
	return w.send(ctx, grant{spend: h.View.ID})
}

// withdrawRivals ends the approvals that wait to send the once write that has just left.
func (h *hold) withdrawRivals() {
	g := h.gate
	locked := g.lockApprovals()
	defer locked.Unlock()
	for _, other := range g.holds(locked) {
		if !other.Waits() || !other.sharesOnceKey(h.question) {
			continue
		}
		reason := "its write may be sent only once, and has been under " + h.View.ID
		if err := locked.Withdraw(g.ctx, other.View.ID, reason); err != nil { // the claim would refuse it anyway
			slog.Warn("an approval was not withdrawn", "approval", other.View.ID, "error", err)
		}
	}
}

// follow waits for the outcome of a write and of those that its redirects lead to.
func (h *hold) follow(f *inflightWrite) approval.Outcome {
	for {
		h.inflight.Store(f)
		<-f.recorded
		row, redirects := h.rowOf(f)
		outcome := approval.SentOutcome(row)
		if !redirects {
			return outcome
		}
		select {
		case f = <-f.followed:
			if f != nil {
				continue
			}
		case <-time.After(redirectTimeout):
		case <-h.gate.ctx.Done():
		}
		outcome.Result.Fail(op.Failed("redirect_not_followed", "%s was answered %d %s, and has not been sent on to %s",
			ledger.Line(row), row.Status, http.StatusText(row.Status), op.Quote(row.Location)).
			WithHint("Look at the page: the new address may be refused, or held for its own approval"))
		return outcome
	}
}

func (h *hold) rowOf(f *inflightWrite) (row store.Write, redirects bool) {
	h.gate.mu.Lock()
	defer h.gate.mu.Unlock()
	row = f.row
	row.Approval = h.View.ID
	return row, f.redirects()
}

// Progress implements approval.Held.
func (h *hold) Progress() approval.Outcome {
	f := h.inflight.Load()
	if f == nil {
		why := op.Unknown(op.CodeInProgress, "%s is approved and is being carried out", h.View.ID).
			WithHint("Do not repeat it. Run: belay wait --approval %s", h.View.ID)
		return approval.Outcome{Stage: approval.Sent, Result: op.Failure(why)}
	}
	row, redirects := h.rowOf(f)
	if redirects {
		row.Outcome = store.Outcome{State: store.Claimed}
	}
	return approval.SentOutcome(row)
}

// MarkUnknown implements approval.Held.
func (h *hold) MarkUnknown() {
	if f := h.inflight.Load(); f != nil {
		f.markUnknown("no reply came in time")
	}
}
