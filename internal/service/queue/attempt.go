package queue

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
	"belay/internal/platform/wake"
	"belay/internal/rules/task"
	"belay/internal/run"
	"belay/internal/service/auth"
	"belay/internal/service/pool"
	"belay/internal/service/runner"
	"belay/internal/session"
	"belay/internal/state/store"
)

// jobAttempt is one attempt at a job by this process: a session, and the run's helper from its start.
type jobAttempt struct {
	q        *Queue
	job      store.Job
	batch    store.Batch
	lease    *store.Lease
	who      auth.Caller
	call     op.Call
	draining <-chan struct{}
	cancel   context.CancelFunc
	left     sync.Once
	next     store.JobOutcome

	outages int64  // the store's count as the attempt began
	lapses  int64  // and the policy's
	login   string // what the job's shared login was then

	quietAt time.Time // until when an earlier attempt's write may land

	mu  sync.Mutex
	run string

	lapsedAtWrite atomic.Bool // it had to sign in again after its write had left
}

// runAttempt carries out one attempt at a job, unless that attempt is past. Once draining
// is closed it waits for no person, and when ctx ends it gives the job back at once.
func (q *Queue) runAttempt(
	ctx context.Context, draining <-chan struct{}, dispatched store.Attempt, worker string,
) error {
	job, lease, err := q.Store.BeginAttempt(ctx, dispatched, worker)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	j := &jobAttempt{
		q:        q,
		job:      job,
		lease:    lease,
		draining: draining,
		run:      job.Run,
		outages:  q.Store.Outages(),
		lapses:   q.Policy.Lapses(),
	}
	j.call = op.Call{
		Tenant:    job.Tenant,
		Session:   fmt.Sprintf("job%d.%d%s", job.ID, job.Attempt, auth.QueueMark),
		KeepFiles: true,
	}
	leased, cancel := context.WithCancel(store.Under(context.WithoutCancel(ctx), lease))
	j.cancel = cancel
	defer cancel()
	defer context.AfterFunc(ctx, func() { j.leave(store.JobOutcome{}) })()
	go q.renew(leased, lease, cancel)
	next, err := j.work(leased)
	if err != nil {
		next = retryLater(job, op.AsError(err).Message, time.Now())
	}
	j.leave(next)
	q.Helpers.Forget(j.call.Tenant, j.call.Session)
	j.closeSession()
	q.Runs.Forget(j.runID())
	j.release()
	return nil
}

func (j *jobAttempt) work(ctx context.Context) (next store.JobOutcome, err error) {
	defer contain.Panic("a job", func() { err = op.Failed(op.CodeInternal, "belay failed in the middle of the row") })
	if err := j.prepare(ctx); err != nil {
		return store.JobOutcome{}, err
	}
	if next, finished, err := j.finishWithoutBrowser(ctx); finished || err != nil {
		return next, err
	}
	inputs, err := run.DecodeInputs(j.job.Inputs)
	if err != nil {
		return store.JobOutcome{}, err
	}
	result := j.q.Do(ctx, j.who, j.call.With("run", op.Args{
		"task":      j.batch.Task,
		"source":    base64.StdEncoding.EncodeToString([]byte(j.batch.TaskSource)),
		"input":     inputs,
		"keep_open": true,
	}))
	for result.Status == op.StatusWaiting && result.Approval != nil {
		held := *result.Approval
		if held.Kind == op.LoginKind {
			return j.awaitSignIn(ctx, held)
		}
		if parked, err := j.awaitDecision(ctx, held); parked || err != nil {
			return store.JobOutcome{Approval: held.ID}, err
		}
		result = j.q.Do(ctx, j.who, j.waitFor(held))
	}
	return j.conclude(ctx, result)
}

// prepare gives the attempt its batch's terms, and the helpers as they were submitted.
func (j *jobAttempt) prepare(ctx context.Context) (err error) {
	q := j.q
	if j.batch, err = q.Store.Batch(ctx, j.job.Tenant, j.job.Batch); err != nil {
		return err
	}
	j.who = auth.Caller{Principal: j.batch.SubmittedBy, Remote: j.batch.SubmittedBy != "", Job: j}
	j.call.Dir, j.call.Workspace = j.batch.Dir, q.Home.Join("pinned", j.batch.PackHash)
	if _, err := os.Stat(j.call.Workspace); err != nil {
		packed, err := q.Store.Pack(ctx, j.batch.PackHash)
		if err != nil {
			return err
		}
		if pack.Pack(packed).Hash() != j.batch.PackHash {
			return op.Failed("helper_changed", "the helpers of batch %s are not those that were submitted", j.batch.ID).
				WithHint("Restore a backup")
		}
		if _, err := pack.Pack(packed).Place(q.Home.Join("pinned")); err != nil {
			return err
		}
	}
	if info, err := os.Stat(j.call.Dir); err != nil || !info.IsDir() {
		if parsed, err := task.Parse(j.batch.Task, []byte(j.batch.TaskSource)); err == nil && parsed.Downloads != nil {
			return op.Failed("no_folder",
				"its files belong in %s, which this worker's machine does not have: mount it there at the same path",
				op.Quote(j.call.Dir))
		}
		j.call.Dir = j.call.Workspace // which is in the home, so that no file can come from it or go to it
	}
	j.login, err = j.loginStamp()
	return err
}

func (j *jobAttempt) runID() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.run
}

func (j *jobAttempt) setRun(id string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.run = id
}

// Attach makes r the job's run. It comes before r has a browser, so whatever r sends is found by the next attempt.
func (j *jobAttempt) Attach(ctx context.Context, r *run.Run) error {
	r.Afresh()
	if j.runID() == r.ID {
		return nil
	}
	j.setRun(r.ID)
	return j.q.Store.AttachRun(ctx, j.lease, r.ID)
}

// Begin readies a new run and the session that it is about to get.
func (j *jobAttempt) Begin(ctx context.Context, r *run.Run, config *session.Config) error {
	if err := j.Attach(ctx, r); err != nil {
		return err
	}
	state, err := j.sharedState()
	if err != nil {
		return err
	}
	config.ApprovedBeforehand = approvalCovers(j.batch, r)
	return config.SignInWith(state)
}

// ResumeJob is start for a job that has a run already. It gives nil, and then no error, if a new run is to begin.
func (j *jobAttempt) ResumeJob(
	ctx context.Context, call op.Call, bound *task.Bound, keepPin func(run string) error,
) (*op.Result, error) {
	q, id := j.q, j.runID()
	if id == "" {
		return nil, nil //nolint:nilnil // see above
	}
	result := &op.Result{Run: id}
	r, err := q.Runs.Load(ctx, call.Tenant, id)
	if err != nil {
		return result, err
	}
	sent, err := q.Runs.Sent(ctx, r)
	if err == nil && r.Task.Hash == bound.Hash {
		err = keepPin(id)
	}
	if err == nil && (sent.Stands || r.State() != run.Open) {
		if err = j.lendCookies(r); err == nil {
			*result, err = j.askSite(ctx, call, r, sent.QuietAt)
		}
		if err != nil || result.Status != op.StatusOK || result.Receipt != nil {
			return result, err
		}
		r, err = q.Runs.Load(ctx, call.Tenant, id)
	}
	switch {
	case err != nil:
		return result, err
	case j.job.TransientFailures >= maxTransientFailures: // it was only to ask the site
		return result, op.Failed(op.CodeGaveUp, "%s", j.job.Reason)
	case r.Task.Hash != bound.Hash:
		j.closeSession()
		if err := q.Runs.End(ctx, r, run.Stopped, "its row was submitted again with another task"); err != nil {
			return result, err
		}
		return nil, nil //nolint:nilnil // see above
	}
	*result, err = j.startOver(ctx, call, r)
	result.Run = id
	return result, err
}

// startOver gives a run that has committed nothing the browser that a new run would have, as its helper expects.
func (j *jobAttempt) startOver(ctx context.Context, call op.Call, r *run.Run) (op.Result, error) {
	q := j.q
	j.closeSession()
	if err := errors.Join(j.Attach(ctx, r), q.Vault.ForgetRun(r.Tenant, r.ID), j.lendCookies(r)); err != nil {
		return op.Result{}, err
	}
	s, err := q.Runner.TakeOver(ctx, call, r)
	if err != nil {
		return op.Result{}, err
	}
	return q.Runner.OpenStart(ctx, j.who, s, r, call), nil
}

// leave says, once, what is to become of the job. The lease is dropped before the
// work is cut short, so that the cut can neither send anything nor end the run.
func (j *jobAttempt) leave(next store.JobOutcome) {
	j.left.Do(func() {
		j.next = next
		j.lease.Drop()
		j.cancel()
	})
}

func (j *jobAttempt) release() {
	q, next := j.q, j.next
	next.Run, next.Reason = cmp.Or(next.Run, j.runID()), op.Clip(next.Reason, 1000)
	if err := q.Store.EndAttempt(context.Background(), j.lease, next); err != nil {
		slog.Warn("an attempt's end was not stored, so another takes the job up", "job", j.job.ID, "run", next.Run,
			"error", err)
	} else if next.EndedAs != "" {
		slog.Info("a queued run has ended", "tenant", j.job.Tenant, "batch", j.job.Batch, "run", next.Run,
			"state", next.EndedAs)
		j.afterJob(next)
	}
	q.News.Notify()
	q.Queued.Notify()
}

// closeSession closes the attempt's browser, and leaves its run as it stands.
func (j *jobAttempt) closeSession() {
	q := j.q
	ctx, cancel := context.WithTimeout(context.Background(), pool.CloseTimeout)
	defer cancel()
	slot := q.Pool.Slot(j.call)
	slot.Lock()
	defer slot.Unlock()
	if err := errors.Join(slot.Empty(ctx), q.Approvals.Forget(ctx, j.call.Tenant, j.call.Session)); err != nil {
		slog.Warn("closing a queued run's session", "session", j.call.Session, "error", err)
	}
}

func (j *jobAttempt) waitFor(held op.Approval) op.Call {
	wait := j.call.With("wait", op.Args{"approval": held.ID})
	wait.Timeout = 2 * time.Minute // for the site's reply
	return wait
}

// askSite resumes a run. While its write has long to land it asks once, and keeps no browser waiting for that time.
func (j *jobAttempt) askSite(ctx context.Context, call op.Call, r *run.Run, quietAt time.Time) (op.Result, error) {
	const askTimeout = time.Minute
	if time.Until(quietAt) > askTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, askTimeout)
		defer cancel()
	}
	return j.q.Runner.ResumeRun(ctx, j.who, call, r)
}

// renew keeps a lease until ctx ends, and calls lost if it cannot.
func (q *Queue) renew(ctx context.Context, lease *store.Lease, lost func()) {
	defer lost()
	for range wake.Every(ctx, store.LeaseTTL/6) {
		_ = q.Store.Renew(ctx, lease) // the database may be back before the lease runs out
		if lease.Err() != nil {
			return
		}
	}
}

// ID implements runner.Job.
func (j *jobAttempt) ID() int64 { return j.job.ID }

// VouchesFor implements auth.Job.
func (j *jobAttempt) VouchesFor(hash string) bool { return j.batch.Trusted && j.batch.TaskHash == hash }

var _ runner.Job = (*jobAttempt)(nil)
