// Package approval is where what a session holds meets the people who decide on it. It stores approvals,
// takes decisions, has what was approved carried out, and says what came of it.
//
// It must never have one approval carried out twice, nor let one session's wait for the database stop another's.
// It knows what is held only as Held.
package approval

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

// maxOutcomes is how many outcomes are remembered beyond what the store says of them.
const maxOutcomes = 256

// Approvals is all of a daemon's approvals. It is safe for concurrent use.
type Approvals struct {
	store    *store.Store
	changes  wake.Signal
	outcomes *lru.Cache[string, Outcome] // those that the store alone cannot tell

	mu    sync.Mutex // never held across a call to the store
	holds map[string]*Hold
	locks map[store.Owner]*ownerLock
}

// New returns the approvals of a store.
func New(db *store.Store) *Approvals {
	outcomes, _ := lru.New[string, Outcome](maxOutcomes) // it fails only for a size below 1
	return &Approvals{store: db, outcomes: outcomes, holds: map[string]*Hold{}, locks: map[store.Owner]*ownerLock{}}
}

// Request is one piece of content on one page, to be put to a person.
type Request struct {
	Owner                       store.Owner
	Target, Digest, PageVersion string // as in store.Approval
	View                        op.Approval
	Lifetime                    time.Duration
}

// Create stores a pending approval.
func (a *Approvals) Create(ctx context.Context, r Request) (store.Approval, error) {
	content, err := json.Marshal(r.View)
	if err != nil {
		return store.Approval{}, err
	}
	defer a.Notify()
	return a.store.CreateApproval(ctx, store.Approval{
		Owner:       r.Owner,
		Target:      r.Target,
		Content:     content,
		Digest:      r.Digest,
		PageVersion: r.PageVersion,
		Expires:     time.Now().Add(r.Lifetime).UTC().Truncate(time.Millisecond),
	})
}

// Pending lists what waits for a decision, oldest first. An empty tenant means all.
func (a *Approvals) Pending(ctx context.Context, tenant string) ([]op.Approval, error) {
	stored, err := a.store.PendingApprovals(ctx, tenant)
	views := make([]op.Approval, len(stored))
	for i, row := range stored {
		views[i] = View(row)
	}
	return views, err
}

// Changed is closed when an approval is next made, decided or carried out.
func (a *Approvals) Changed() <-chan struct{} { return a.changes.Next() }

// Notify wakes those who await an outcome, as when an approved write has had its reply.
func (a *Approvals) Notify() { a.changes.Notify() }

// Remember keeps an outcome for those who ask later.
func (a *Approvals) Remember(id string, outcome Outcome) {
	a.outcomes.Add(id, outcome)
	a.Notify()
}

func (a *Approvals) load(ctx context.Context, id string) (store.Approval, error) {
	row, err := a.store.Approval(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return row, noSuchApproval(id)
	}
	return row, err
}

// View is a stored approval as the approver sees it.
func View(row store.Approval) op.Approval {
	var view op.Approval
	if err := json.Unmarshal(row.Content, &view); err != nil {
		view = op.Approval{Summary: row.Target, Warnings: []string{"its stored content cannot be read; reject it"}}
	}
	view.ID, view.State, view.PageVersion, view.Expires = row.ID, string(row.State), row.PageVersion, row.Expires
	view.Tenant, view.Session, view.Run = row.Tenant, row.Session, row.Run
	return view
}
