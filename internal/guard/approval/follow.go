package approval

import (
	"context"
	"time"

	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

// followInterval is how soon a decision that was made in another process reaches what is held here.
const followInterval = 250 * time.Millisecond

// Follow carries out the decisions that other processes store, until ctx ends.
func (a *Approvals) Follow(ctx context.Context) {
	for range wake.Every(ctx, followInterval) {
		for _, h := range a.holdsWhere((*Hold).Waits) {
			row, err := a.store.Approval(ctx, h.View.ID)
			if err == nil && row.State != store.Pending { // an error is met again next time
				_, _, _ = a.look(ctx, row.ID)
			}
		}
	}
}

// catchUp applies a stored decision to a hold that still waits for it.
func (l *Locked) catchUp(row store.Approval) {
	h := l.Hold(row.ID)
	if h == nil || !h.Waits() {
		return
	}
	switch row.State {
	case store.Approved:
		h.take()
		go l.approvals.carryOut(h)
	case store.Rejected:
		l.Drop(h, RejectedError(row))
	case store.Withdrawn, store.Used:
		l.Drop(h, nil)
	case store.Pending, store.Expired:
	}
}
