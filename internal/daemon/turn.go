package daemon

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/platform/pack"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
)

// turn is one go at a job by this process: a session, and the run's helper from its start.
type turn struct {
	d        *Daemon
	job      store.Job
	batch    store.Batch
	lease    *store.Lease
	who      caller
	call     op.Call
	draining <-chan struct{}
	cancel   context.CancelFunc
	left     sync.Once
	next     store.JobOutcome

	outages int64  // the store's count as the turn began
	lapses  int64  // and the policy's
	login   string // what the job's shared login was then

	quietAt time.Time // until when an earlier turn's write may land

	mu  sync.Mutex
	run string

	lapsedAtWrite atomic.Bool // it had to sign in again after its write had left
}

// WorkTurn carries out one turn at a job, unless that turn is past. Once draining
// is closed it waits for no person, and when ctx ends it gives the job back at once.
func (d *Daemon) WorkTurn(ctx context.Context, draining <-chan struct{}, dispatched store.Attempt, worker string) error {
	job, lease, err := d.Store.BeginAttempt(ctx, dispatched, worker)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	t := &turn{
		d:        d,
		job:      job,
		lease:    lease,
		draining: draining,
		run:      job.Run,
		outages:  d.Store.Outages(),
		lapses:   d.policy.lapses.Load(),
	}
	t.call = op.Call{
		Tenant:    job.Tenant,
		Session:   fmt.Sprintf("job%d.%d%s", job.ID, job.Attempt, queueMark),
		KeepFiles: true,
	}
	leased, cancel := context.WithCancel(store.Under(context.WithoutCancel(ctx), lease))
	t.cancel = cancel
	defer cancel()
	defer context.AfterFunc(ctx, func() { t.leave(store.JobOutcome{}) })()
	go d.renew(leased, lease, cancel)
	next, err := t.work(leased)
	if err != nil {
		next = t.afterMishap(op.AsError(err).Message)
	}
	t.leave(next)
	d.helpers.Forget(t.call.Tenant, t.call.Session)
	t.closeSession()
	d.runs.Forget(t.runID())
	t.giveBack()
	return nil
}

func (t *turn) work(ctx context.Context) (next store.JobOutcome, err error) {
	defer contain.Panic("a job", func() { err = op.Failed("internal", "belay failed in the middle of the row") })
	if err := t.prepare(ctx); err != nil {
		return store.JobOutcome{}, err
	}
	if next, settled, err := t.settleUnseen(ctx); settled || err != nil {
		return next, err
	}
	inputs, err := run.DecodeInputs(t.job.Inputs)
	if err != nil {
		return store.JobOutcome{}, err
	}
	result := t.d.do(ctx, t.who, t.call.With("run", op.Args{
		"task":      t.batch.Task,
		"source":    base64.StdEncoding.EncodeToString([]byte(t.batch.TaskSource)),
		"input":     inputs,
		"keep_open": true,
	}))
	for result.Status == op.StatusWaiting && result.Approval != nil {
		held := *result.Approval
		if held.Kind == session.LoginKind {
			return t.awaitSignIn(ctx, held)
		}
		if parked, err := t.awaitDecision(ctx, held); parked || err != nil {
			return store.JobOutcome{Approval: held.ID}, err
		}
		result = t.d.do(ctx, t.who, t.waitFor(held))
	}
	return t.conclude(ctx, result)
}

// prepare gives the turn its batch's terms, and the helpers as they were submitted.
func (t *turn) prepare(ctx context.Context) (err error) {
	d := t.d
	if t.batch, err = d.Store.Batch(ctx, t.job.Tenant, t.job.Batch); err != nil {
		return err
	}
	t.who = caller{principal: t.batch.SubmittedBy, remote: t.batch.SubmittedBy != "", turn: t}
	t.call.Dir, t.call.Workspace = t.batch.Dir, d.home.Join("pinned", t.batch.PackHash)
	if _, err := os.Stat(t.call.Workspace); err != nil {
		packed, err := d.Store.Pack(ctx, t.batch.PackHash)
		if err != nil {
			return err
		}
		if pack.Pack(packed).Hash() != t.batch.PackHash {
			return op.Failed("helper_changed", "the helpers of batch %s are not those that were submitted", t.batch.ID).
				WithHint("Restore a backup")
		}
		if _, err := pack.Pack(packed).Place(d.home.Join("pinned")); err != nil {
			return err
		}
	}
	if info, err := os.Stat(t.call.Dir); err != nil || !info.IsDir() {
		if parsed, err := task.Parse(t.batch.Task, []byte(t.batch.TaskSource)); err == nil && parsed.Downloads != nil {
			return op.Failed("no_folder",
				"its files belong in %s, which this worker's machine does not have: mount it there at the same path",
				op.Quote(t.call.Dir))
		}
		t.call.Dir = t.call.Workspace // which is in the home, so that no file can come from it or go to it
	}
	t.login, err = t.loginStamp()
	return err
}

func (t *turn) runID() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.run
}

func (t *turn) setRun(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.run = id
}

// attach makes r the job's run. It comes before r has a browser, so whatever r sends is found by the next turn.
func (t *turn) attach(ctx context.Context, r *run.Run) error {
	r.Afresh()
	if t.runID() == r.ID {
		return nil
	}
	t.setRun(r.ID)
	return t.d.Store.AttachRun(ctx, t.lease, r.ID)
}

// begin readies a new run and the session that it is about to get.
func (t *turn) begin(ctx context.Context, r *run.Run, config *session.Config) (err error) {
	if err := t.attach(ctx, r); err != nil {
		return err
	}
	config.Cookies, err = t.sharedCookies()
	return err
}

// takeUp is start for a job that has a run already. It gives nil, and then no error, if a new run is to begin.
func (t *turn) takeUp(
	ctx context.Context, call op.Call, bound *task.Bound, keepPin func(run string) error,
) (*op.Result, error) {
	d, id := t.d, t.runID()
	if id == "" {
		return nil, nil //nolint:nilnil // see above
	}
	result := &op.Result{Run: id}
	r, err := d.runs.Load(ctx, call.Tenant, id)
	if err != nil {
		return result, err
	}
	sent, err := d.runs.Sent(ctx, r)
	if err == nil && r.Task.Hash == bound.Hash {
		err = keepPin(id)
	}
	if err == nil && (sent.Stands || r.State() != run.Open) {
		if err = t.lendCookies(r); err == nil {
			*result, err = t.askSite(ctx, call, r, sent.QuietAt)
		}
		if err != nil || result.Status != op.StatusOK || result.Receipt != nil {
			return result, err
		}
		r, err = d.runs.Load(ctx, call.Tenant, id)
	}
	switch {
	case err != nil:
		return result, err
	case t.job.TransientFailures >= mostMishaps: // it was only to ask the site
		return result, op.Failed("gave_up", "%s", t.job.Reason)
	case r.Task.Hash != bound.Hash:
		t.closeSession()
		if err := d.runs.End(ctx, r, run.Stopped, "its row was submitted again with another task"); err != nil {
			return result, err
		}
		return nil, nil //nolint:nilnil // see above
	}
	*result, err = t.startOver(ctx, call, r)
	result.Run = id
	return result, err
}

// startOver gives a run that has committed nothing the browser that a new run would have, as its helper expects.
func (t *turn) startOver(ctx context.Context, call op.Call, r *run.Run) (op.Result, error) {
	d := t.d
	t.closeSession()
	if err := errors.Join(t.attach(ctx, r), d.Vault.ForgetRun(r.Tenant, r.ID), t.lendCookies(r)); err != nil {
		return op.Result{}, err
	}
	s, err := d.takeOver(ctx, call, r)
	if err != nil {
		return op.Result{}, err
	}
	return d.openStart(ctx, t.who, s, r, call), nil
}

// leave says, once, what is to become of the job. The lease is dropped before the
// work is cut short, so that the cut can neither send anything nor end the run.
func (t *turn) leave(next store.JobOutcome) {
	t.left.Do(func() {
		t.next = next
		t.lease.Drop()
		t.cancel()
	})
}

func (t *turn) giveBack() {
	d, next := t.d, t.next
	next.Run, next.Reason = cmp.Or(next.Run, t.runID()), op.Clip(next.Reason, 1000)
	if err := d.Store.EndAttempt(context.Background(), t.lease, next); err != nil {
		slog.Warn("a turn's end was not stored, so another takes the job up", "job", t.job.ID, "run", next.Run,
			"error", err)
	} else if next.EndedAs != "" {
		slog.Info("a queued run has ended", "tenant", t.job.Tenant, "batch", t.job.Batch, "run", next.Run,
			"state", next.EndedAs)
		t.afterJob(next)
	}
	d.console.news.Notify()
	d.queued.Notify()
}

// closeSession closes the turn's browser, and leaves its run as it stands.
func (t *turn) closeSession() {
	d := t.d
	ctx, cancel := context.WithTimeout(context.Background(), closeFor)
	defer cancel()
	slot := d.slotOf(t.call)
	slot.Lock()
	defer slot.Unlock()
	if err := errors.Join(slot.empty(ctx), d.Desk.Forget(ctx, t.call.Tenant, t.call.Session)); err != nil {
		slog.Warn("closing a queued run's session", "session", t.call.Session, "error", err)
	}
}

func (t *turn) waitFor(held op.Approval) op.Call {
	wait := t.call.With("wait", op.Args{"approval": held.ID})
	wait.Timeout = 2 * time.Minute // for the site's reply
	return wait
}

// askSite resumes a run. While its write has long to land it asks once, and keeps no browser waiting for that time.
func (t *turn) askSite(ctx context.Context, call op.Call, r *run.Run, quietAt time.Time) (op.Result, error) {
	const askTimeout = time.Minute
	if time.Until(quietAt) > askTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, askTimeout)
		defer cancel()
	}
	return t.d.resumeRun(ctx, t.who, call, r)
}
