package gate

import (
	"context"
	"time"

	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

// followEvery is how soon a decision that was made in another process reaches what is held here.
const followEvery = 250 * time.Millisecond

// Follow carries out the decisions that other processes store, until ctx ends.
func (d *Desk) Follow(ctx context.Context) {
	for range wake.Every(ctx, followEvery) {
		for _, id := range d.waitingIDs() {
			if a, err := d.store.Approval(
				ctx, id,
			); err == nil &&
				a.State != store.Pending { // an error is met again next time
				_, _, _ = d.look(ctx, id)
			}
		}
	}
}

func (d *Desk) waitingIDs() (ids []string) {
	d.deciding.Lock()
	defer d.deciding.Unlock()
	for id, h := range d.holds {
		if h.waits() {
			ids = append(ids, id)
		}
	}
	return ids
}

// catchUp applies a stored decision to a hold that still waits for it. It needs the desk's lock.
func (d *Desk) catchUp(a store.Approval) {
	h := d.holds[a.ID]
	if h == nil || !h.waits() {
		return
	}
	switch a.State {
	case store.Approved:
		h.take()
		go h.carryOut()
	case store.Rejected:
		d.drop(h, rejected(a))
	case store.Withdrawn, store.Used:
		d.drop(h, nil)
	case store.Pending, store.Expired:
	}
}

// LetGo aborts what is held under an approval, which stays for the same content
// to be sent later. It reports false if that is being carried out already.
func (d *Desk) LetGo(id string) bool {
	d.deciding.Lock()
	defer d.deciding.Unlock()
	h := d.holds[id]
	if h == nil || !h.waits() {
		return false
	}
	d.drop(h, nil)
	return true
}
