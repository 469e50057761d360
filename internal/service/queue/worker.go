package queue

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/guard/freeze"
	"belay/internal/helper"
	"belay/internal/platform/home"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/service/alerts"
	"belay/internal/service/auth"
	"belay/internal/service/decisions"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/service/runner"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

// Queue is what a process needs to carry jobs out.
type Queue struct {
	Store     *store.Store
	Vault     *vault.Vault
	Approvals *approval.Approvals
	Freezes   *freeze.Freezes
	Home      home.Dir
	Policy    *policyfile.File
	Pool      *pool.Pool
	Runs      *run.Runs
	Helpers   *helper.Runner
	Runner    *runner.Runner
	Decisions *decisions.Decisions
	Alerts    *alerts.Alerts
	Batches   *Batches
	Do        auth.Dispatch
	Queued    *wake.Signal // the queue has something to do
	News      *wake.Signal // something that the console or the webhook shows may have changed
	// Stay keeps the daemon from leaving as idle until release is called.
	Stay func() (release func())

	// Takeovers counts the jobs that this process has taken from workers that fell silent.
	Takeovers atomic.Int64
}

const (
	// roundEvery is how soon the queue notices what no signal tells it of:
	// another process's work, or the passing of time.
	roundEvery = 250 * time.Millisecond
	// DrainTimeout is how long the runs under way have to end, when the process is told to stop.
	DrainTimeout = 20 * time.Second
)

// Worker is this process's part in the queue.
type Worker struct {
	// Database is the URL that the daemon's store was opened with, or "" for the home's own.
	Database string
	// Slots is how many runs it carries out at once. Zero means the policy's queue.slots.
	Slots int
	// Ready, if set, is called once it takes jobs.
	Ready func(name string, slots int)
}

// InProcess is the queue of a daemon with a database of its own. It costs nothing until something is submitted.
// On a shared database it does nothing, as workers do the work.
func InProcess(ctx context.Context, q *Queue) error {
	for ctx.Err() == nil && !q.Store.Shared() {
		submitted := q.Queued.Next()
		var again <-chan time.Time
		if err := workUntilEmpty(ctx, q); err != nil && ctx.Err() == nil {
			slog.Error("the queue cannot be worked", "error", err)
			again = time.After(5 * time.Second)
		}
		select {
		case <-submitted:
		case <-again:
		case <-ctx.Done():
		}
	}
	<-ctx.Done()
	return nil
}

// workUntilEmpty works the queue until it is empty.
func workUntilEmpty(ctx context.Context, q *Queue) error {
	if some, err := q.Store.HasJobs(ctx); !some {
		return err
	}
	defer q.Stay()()
	if err := q.Store.ForgetWorkers(ctx); err != nil {
		return err
	}
	return Worker{}.Work(ctx, q)
}

// Work takes jobs until ctx ends, and then drains. On a database of its own it also returns when no job is left.
func (w Worker) Work(ctx context.Context, q *Queue) error {
	host, _ := os.Hostname() // it only helps a person find the process
	name := fmt.Sprintf("%.60s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:6]))
	slots := cmp.Or(w.Slots, cmp.Or(q.Policy.Latest(), policy.Default()).Queue.Slots)
	draining := make(chan struct{})
	client, err := startRiver(ctx, riverConfig{
		database: w.Database, file: q.Home.Queue(), name: name, slots: slots,
		work: func(ctx context.Context, attempt store.Attempt) error {
			return q.runAttempt(ctx, draining, attempt, name)
		},
	})
	if err != nil {
		return err
	}
	if err = q.Store.OfferSlots(ctx, name, slots); err == nil {
		if w.Ready != nil {
			w.Ready(name, slots)
		}
		d := dispatcher{q: q, client: client, name: name, slots: slots}
		d.run(ctx)
	}
	close(draining)
	if err := q.Store.OfferSlots(context.WithoutCancel(ctx), name, 0); err != nil {
		slog.Warn("this worker is still listed, until its entry expires", "error", err)
	}
	client.drain(DrainTimeout)
	return err
}

// dispatcher is one process's share in choosing jobs. All take turns at it, so there is no leader to lose.
type dispatcher struct {
	q       *Queue
	client  *riverClient
	name    string
	slots   int
	offered time.Time
	failing bool
}

func (p *dispatcher) run(ctx context.Context) {
	ticker := time.NewTicker(roundEvery)
	defer ticker.Stop()
	for {
		queued := p.q.Queued.Next()
		more, err := p.round(ctx)
		if ctx.Err() != nil || err == nil && !more && !p.q.Store.Shared() {
			return
		}
		if err != nil && !p.failing {
			slog.Error("the queue cannot be read, and is tried again until it can", "error", err)
		}
		p.failing = err != nil
		select {
		case <-queued:
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (p *dispatcher) round(ctx context.Context) (more bool, err error) {
	q := p.q
	if time.Since(p.offered) > store.LeaseTTL/6 {
		if err := q.Store.OfferSlots(ctx, p.name, p.slots); err != nil {
			return true, err
		}
		p.offered = time.Now()
	}
	more, err = q.Store.HasJobs(ctx)
	if !more {
		return false, err
	}
	rules := q.Policy.Latest()
	round, err := q.Store.Dispatch(ctx, func(board *store.Board) []store.QueuedJob {
		return picker{now: time.Now(), quotas: p.quotasUnder(rules)}.pick(board)
	})
	if round.TakenOver > 0 {
		slog.Warn("jobs were taken from workers that fell silent", "jobs", round.TakenOver)
		q.Takeovers.Add(int64(round.TakenOver))
	}
	if err != nil || len(round.Attempts) == 0 {
		return true, err
	}
	return true, p.client.send(context.WithoutCancel(ctx), round.Attempts)
}

// quotasUnder holds every job back while the policy is bad, and those whose writes are frozen.
func (p *dispatcher) quotasUnder(rules *policy.Policy) func(store.QueuedJob) ([]policy.Quota, bool) {
	type lane struct{ tenant, site string }
	type terms struct {
		quotas []policy.Quota
		open   bool
	}
	known := map[lane]terms{}
	return func(job store.QueuedJob) ([]policy.Quota, bool) {
		found, ok := known[lane{job.Tenant, job.Site}]
		if !ok && rules != nil {
			site, _ := policy.ParseOrigin(job.Site) // one that has none has only its tenant's quota
			found = terms{rules.Quotas(job.Tenant, site), !p.q.Batches.IsFrozen(job.Tenant, job.Site)}
			known[lane{job.Tenant, job.Site}] = found
		}
		return found.quotas, found.open
	}
}
