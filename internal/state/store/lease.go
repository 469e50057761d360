package store

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"
	"time"

	"belay/internal/op"
)

// LeaseTTL is how long a job stays a worker's after its last word.
const LeaseTTL = 15 * time.Second

// Lease is a worker's right to one attempt at a job. Nothing is stored under a
// context that carries a lease once it is lost, so no write can be claimed either.
type Lease struct {
	job     int64
	attempt int
	batch   int64                     // the job's, as the attempt began
	until   atomic.Pointer[time.Time] // nil once it is over
}

func errLeaseLost() error {
	return op.Failed(op.CodeLeaseLost, "this worker no longer has the run").WithHint("Another goes on with it")
}

type leaseKey struct{}

// Under gives a context whose changes are stored only while the lease holds. A nil lease fences nothing.
func Under(ctx context.Context, l *Lease) context.Context {
	return context.WithValue(ctx, leaseKey{}, l)
}

// LeaseOf is the lease that ctx carries, or nil.
func LeaseOf(ctx context.Context) *Lease {
	l, _ := ctx.Value(leaseKey{}).(*Lease)
	return l
}

// Err is nil while the lease holds by this machine's clocks, and for no lease. It asks no database.
func (l *Lease) Err() error {
	if l == nil {
		return nil
	}
	// The monotonic clock stands still while a machine is suspended, and the other may be set back.
	if until := l.until.Load(); until == nil || time.Now().After(*until) || now() > until.UnixMilli() {
		l.Drop()
		return errLeaseLost()
	}
	return nil
}

// Drop ends the lease for all but EndAttempt.
func (l *Lease) Drop() { l.until.Store(nil) }

func needsFence(ctx context.Context, matters bool) bool {
	l := LeaseOf(ctx)
	return l != nil && matters || l.Err() != nil
}

// fenced refuses a change under a lease that is lost. One that matters also asks
// the database, and keeps the job from being taken away until it has committed.
func fenced(ctx context.Context, matters bool, change func(*sql.Tx) error) func(*sql.Tx) error {
	l := LeaseOf(ctx)
	if !needsFence(ctx, matters) {
		return change
	}
	return func(tx *sql.Tx) error {
		err := l.Err()
		if err == nil {
			err = l.change(ctx, tx, `turn = turn`)
		}
		if err != nil {
			return err
		}
		return change(tx)
	}
}

// change updates the job while it is this lease's. The assignments' arguments are numbered from 4.
func (l *Lease) change(ctx context.Context, tx *sql.Tx, assignments string, args ...any) error {
	changed, err := affected(tx.ExecContext(ctx,
		`UPDATE jobs SET `+assignments+` WHERE id = $1 AND turn = $2 AND state = 'running' AND lease > $3`,
		append([]any{l.job, l.attempt, now()}, args...)...))
	if err == nil && changed == 0 {
		l.Drop()
		return errLeaseLost()
	}
	return err
}

func (s *Store) changeLeased(ctx context.Context, l *Lease, assignments string, args ...any) error {
	ctx = Under(ctx, nil)
	return s.write(ctx, s.durable, func(tx *sql.Tx) error { return l.change(ctx, tx, assignments, args...) })
}

// BeginAttempt makes a dispatched job a worker's. An attempt that is past gets ErrNotFound.
func (s *Store) BeginAttempt(ctx context.Context, attempt Attempt, worker string) (job Job, l *Lease, err error) {
	until := time.Now().Add(LeaseTTL)
	err = s.write(ctx, s.durable, func(tx *sql.Tx) error {
		job, err = scanJob(
			tx.QueryRowContext(ctx, `UPDATE jobs SET state = 'running', worker = $3, lease = $4, updated = $5
			WHERE id = $1 AND turn = $2 AND state = 'dispatched'
			RETURNING `+jobColumns, attempt.Job, attempt.Number, worker, until.UnixMilli(), now()),
		)
		return err
	})
	l = &Lease{job: attempt.Job, attempt: attempt.Number, batch: parseID(batchPrefix, job.Batch)}
	l.until.Store(&until)
	return job, l, err
}

// Renew extends a lease that still holds.
func (s *Store) Renew(ctx context.Context, l *Lease) error {
	before, until := l.until.Load(), time.Now().Add(LeaseTTL)
	err := l.Err()
	if err == nil {
		err = s.changeLeased(ctx, l, `lease = $4`, until.UnixMilli())
	}
	if err == nil {
		l.until.CompareAndSwap(before, &until)
	}
	return err
}

// AttachRun records which run carries the job out.
func (s *Store) AttachRun(ctx context.Context, l *Lease, run string) error {
	return s.changeLeased(ctx, l, `run = $4`, parseID(runPrefix, run))
}

// ErrSigningIn means that another job is renewing the same login.
var ErrSigningIn = errors.New("another run is signing in")

// SigningIn begins or ends the job's renewal of its login. No other job with that login is dispatched meanwhile.
func (s *Store) SigningIn(ctx context.Context, l *Lease, begins bool) error {
	err := s.changeLeased(ctx, l, `signing_in = $4`, begins)
	if isDuplicate(err) {
		return ErrSigningIn
	}
	return err
}

// AwaitsPerson records the approval that a running job waits for, or "" for none.
func (s *Store) AwaitsPerson(ctx context.Context, l *Lease, approval string) error {
	return s.changeLeased(ctx, l, `approval = $4, updated = $3`, parseID(approvalPrefix, approval))
}

// JobOutcome is what becomes of a job after an attempt. The zero JobOutcome queues it again, at the front.
type JobOutcome struct {
	EndedAs           string    // the state that it has ended in
	Approval          string    // or what it waits for, with no browser
	Due               time.Time // or when it may go on
	TransientFailures int       // to add to its count
	Run               string
	Reason            string
}

// EndAttempt gives a job back. The lease is over whether or not that is stored.
// A job that has been approved beforehand since the attempt began is queued rather than parked.
func (s *Store) EndAttempt(ctx context.Context, l *Lease, next JobOutcome) error {
	l.Drop()
	state, ifMoved := JobQueued, JobQueued
	if next.EndedAs != "" {
		state, ifMoved = JobEnded, JobEnded
	} else if next.Approval != "" {
		state = JobParked
	}
	return s.changeLeased(ctx, l,
		`state = CASE WHEN batch = $11 THEN $4 ELSE $12 END, ended_as = $5, approval = $6, due = $7,
		mishaps = mishaps + $8, run = $9, reason = $10, signing_in = FALSE, updated = $3`,
		state, next.EndedAs, parseID(approvalPrefix, next.Approval), max(0, next.Due.UnixMilli()),
		next.TransientFailures, parseID(runPrefix, next.Run), next.Reason, l.batch, ifMoved)
}
