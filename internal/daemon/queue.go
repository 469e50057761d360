package daemon

import (
	"context"
	"errors"
	"strings"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// queueMark ends the name of each session of the queue's, which no agent can therefore spell.
const queueMark = agentMark + "queue"

// Rules is the policy in force, read again if its file has changed. It is nil while that file is bad.
func (d *Daemon) Rules() *policy.Policy {
	_ = d.policy.refresh() // each call reports a bad file
	return d.policy.current()
}

// Queued is closed when this process next gives the queue something to do.
func (d *Daemon) Queued() <-chan struct{} { return d.queued.Next() }

// Stay keeps the daemon from leaving as idle until release is called.
func (d *Daemon) Stay() (release func()) {
	d.count(1)
	return func() { d.count(-1) }
}

// IsFrozen reports whether all of a tenant's writes to a site are frozen.
func (d *Daemon) IsFrozen(tenant, site string) bool {
	origin, _ := policy.ParseOrigin(site)
	return d.Freezes.Frozen(store.Owner{Tenant: tenant}, origin) != nil
}

// checkNotQueued keeps a run that the queue is carrying out from being taken up by anyone else.
func (d *Daemon) checkNotQueued(ctx context.Context, who caller, run string) error {
	job, err := d.Store.JobOfRun(ctx, run)
	switch {
	case errors.Is(err, store.ErrNotFound), err == nil && who.turn != nil && who.turn.job.ID == job.ID:
		return nil
	case err != nil:
		return err
	}
	return op.Failed("queued", "run %s is of batch %s, and the queue goes on with it", run, job.Batch).
		WithHint("See belay batch status %s", job.Batch)
}

// isQueues reports whether an approval is one that the queue, and not the caller, goes on from.
func isQueues(who caller, a *op.Approval) bool {
	return who.turn == nil && a != nil && strings.HasSuffix(a.Session, queueMark)
}

// renew keeps a lease until ctx ends, and calls lost if it cannot.
func (d *Daemon) renew(ctx context.Context, lease *store.Lease, lost func()) {
	defer lost()
	for range wake.Every(ctx, store.LeaseTTL/6) {
		_ = d.Store.Renew(ctx, lease) // the database may be back before the lease runs out
		if lease.Err() != nil {
			return
		}
	}
}
