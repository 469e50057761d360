package decisions

import (
	"cmp"
	"context"
	"log/slog"

	"belay/internal/guard/approval"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/state/store"
)

// Verdict says what came of an approval of the caller's tenant.
func (dc *Decisions) Verdict(ctx context.Context, who auth.Caller, id string) (op.Verdict, error) {
	outcome, outcomeErr := dc.Approvals.Outcome(ctx, id) // first, so that it is never newer than what is stored
	stored, err := dc.Find(ctx, who, id)
	if err = cmp.Or(err, outcomeErr); err != nil {
		return op.Verdict{}, err
	}
	asked := ledger.Record{Approval: &stored}
	ended := (outcome.Stage == approval.Refused || outcome.Stage == approval.Performed) && !outcome.InFlight
	if cause := outcome.Result.Err(); ended && cause != nil {
		asked.Cause = op.AsError(cause)
	}
	verdict, err := dc.Runs.Verdict(ctx, stored.Owner, asked)
	verdict.Final = verdict.Final && !outcome.InFlight &&
		(outcome.Stage != approval.Pending || outcome.Approval.ID != id) // unless it was decided between the readings
	return verdict, err
}

// addVerdict adds the verdict to a decision's result. A handoff's is also printed if writes were sent during it.
func (dc *Decisions) addVerdict(ctx context.Context, who auth.Caller, held op.Approval, result *op.Result) {
	verdict, err := dc.Verdict(context.WithoutCancel(ctx), who, held.ID)
	if err != nil { // the decision stands, and its result must reach the approver
		slog.Warn("an approval's outcome could not be read", "approval", held.ID, "error", err)
		return
	}
	result.Verdict = &verdict
	if held.HandsOver() && len(verdict.Writes) > 0 {
		result.Say(verdict.String())
	}
}

// checkStillOpen withdraws a handoff whose session has gone, as there is nothing to hand back.
// The queue signs a row in anew, and in a fleet the session may be another process's.
func (dc *Decisions) checkStillOpen(ctx context.Context, who auth.Caller, id string) error {
	stored, err := dc.Find(ctx, who, id)
	if err != nil || stored.State != store.Pending || !dc.isGone(approval.View(stored)) {
		return err
	}
	locked := dc.Approvals.Lock(stored.Owner)
	defer locked.Unlock()
	if err := locked.Withdraw(ctx, id, "its session is gone, with its pages"); err != nil {
		return err
	}
	gone := op.Failed(op.CodeSessionLost, "session %s is gone, with its pages, so nothing was handed back",
		op.Quote(stored.Session))
	if stored.Run != "" {
		return gone.WithHint("Run %s can be resumed in a new browser", stored.Run)
	}
	return gone.WithHint("The agent must open the page again")
}

// isGone reports whether an approval is a handoff whose session no longer has a browser.
func (dc *Decisions) isGone(a op.Approval) bool {
	return a.HandsOver() && !dc.isHere(a) && !dc.Store.Shared() && !(auth.Caller{}).OwnedByQueue(&a)
}

func (dc *Decisions) isHere(a op.Approval) bool {
	return dc.Pool.Live(op.Call{Tenant: a.Tenant, Session: a.Session}) != nil
}
