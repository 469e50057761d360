package approval

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/op"
	"belay/internal/state/store"
)

// Held is what waits in memory behind an approval: paused requests, or an action.
type Held interface {
	// Check says why it may not be approved just now, or is nil.
	Check() error
	// Take is told that CarryOut is about to be called. Its owner is locked.
	Take()
	// CarryOut does what was approved. The zero Outcome means that nothing was left to do.
	CarryOut() Outcome
	// Progress is how things stand while CarryOut runs.
	Progress() Outcome
	// MarkUnknown is told that somebody has given up waiting for CarryOut.
	MarkUnknown()
	// Drop aborts what still waits. why may be nil. Its owner is locked.
	Drop(why *op.Error)
}

// Hold joins a stored approval to what is held behind it.
type Hold struct {
	View op.Approval
	Held Held

	owner  store.Owner
	taken  atomic.Bool // it is being carried out, or is over
	expiry *time.Timer
}

// Waits reports whether the hold is still undecided.
func (h *Hold) Waits() bool { return !h.taken.Load() }

type ownerLock struct {
	sync.Mutex
	users int
}

// Locked makes one step of reading an owner's approvals and acting on their holds.
// It is taken before any lock of a gate's.
type Locked struct {
	approvals *Approvals
	owner     store.Owner
	lock      *ownerLock
}

// lockName leaves out a run's session, since a run keeps its approvals when it moves to another.
func lockName(owner store.Owner) store.Owner {
	if owner.Run != "" {
		owner.Session = ""
	}
	return owner
}

// Lock waits for one run or session only.
func (a *Approvals) Lock(owner store.Owner) *Locked {
	owner = lockName(owner)
	a.mu.Lock()
	lock := a.locks[owner]
	if lock == nil {
		lock = new(ownerLock)
		a.locks[owner] = lock
	}
	lock.users++
	a.mu.Unlock()
	lock.Lock()
	return &Locked{approvals: a, owner: owner, lock: lock}
}

// Unlock ends the step.
func (l *Locked) Unlock() {
	l.lock.Unlock()
	a := l.approvals
	a.mu.Lock()
	defer a.mu.Unlock()
	l.lock.users--
	if l.lock.users == 0 {
		delete(a.locks, l.owner)
	}
}

func (a *Approvals) hold(id string) *Hold {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.holds[id]
}

func (a *Approvals) holdsWhere(match func(*Hold) bool) (holds []*Hold) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range a.holds {
		if match(h) {
			holds = append(holds, h)
		}
	}
	return holds
}

// Hold is the hold of one of the owner's approvals, or nil.
func (l *Locked) Hold(id string) *Hold { return l.approvals.hold(id) }

// Holds lists the owner's holds.
func (l *Locked) Holds() []*Hold {
	return l.approvals.holdsWhere(func(h *Hold) bool { return h.owner == l.owner })
}

// Register has held wait behind a pending approval, until that is decided or expires.
func (l *Locked) Register(row store.Approval, held Held) *Hold {
	a := l.approvals
	if old := l.Hold(row.ID); old != nil { // the run has moved to another session
		l.Drop(old, nil)
	}
	h := &Hold{View: View(row), Held: held, owner: l.owner}
	h.expiry = time.AfterFunc(time.Until(row.Expires), func() { a.dropWaiting(h, expired(row.ID)) })
	a.mu.Lock()
	a.holds[row.ID] = h
	a.mu.Unlock()
	a.Notify()
	return h
}

// Withdraw ends an approval that is pending or unused, and aborts what waits behind it.
func (l *Locked) Withdraw(ctx context.Context, id, reason string) error {
	err := l.approvals.store.Withdraw(ctx, id, reason)
	if h := l.Hold(id); h != nil && h.Waits() {
		l.Drop(h, nil)
	}
	l.approvals.Notify()
	return err
}

// Supersede withdraws an approval whose page has changed, and points those who await it to its successor.
func (l *Locked) Supersede(ctx context.Context, id string, successor *Hold) error {
	if err := l.Withdraw(ctx, id, "the page changed, so it is now "+successor.View.ID); err != nil {
		return err
	}
	l.approvals.Remember(id, PendingOutcome(successor.View))
	return nil
}

// Drop ends a hold and aborts what waits. Its approval stays as it is.
func (l *Locked) Drop(h *Hold, why *op.Error) {
	a := l.approvals
	h.Held.Drop(why)
	h.taken.Store(true)
	h.expiry.Stop()
	a.mu.Lock()
	if a.holds[h.View.ID] == h {
		delete(a.holds, h.View.ID)
	}
	a.mu.Unlock()
	a.Notify()
}

func (a *Approvals) dropWaiting(h *Hold, why *op.Error) (dropped bool) {
	locked := a.Lock(h.owner)
	defer locked.Unlock()
	if !h.Waits() {
		return false
	}
	locked.Drop(h, why)
	return true
}

// LetGo aborts what is held under an approval, which stays for the same content
// to be sent later. It reports false if that is being carried out already.
func (a *Approvals) LetGo(id string) bool {
	h := a.hold(id)
	return h != nil && a.dropWaiting(h, nil)
}
