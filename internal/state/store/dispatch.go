package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// MaxParked is how many of a batch's runs may wait for approval before no further one begins.
const MaxParked = 200

// Attempt is one dispatch of a job.
type Attempt struct {
	Job    int64 `json:"job"`
	Number int   `json:"turn"`
}

// QueuedJob is where a job stands among the others.
type QueuedJob struct {
	Job          int64
	Tenant, Site string
	Batch        int64
	Served       time.Time // when a job of its batch was last dispatched
}

// Board is the queue at one moment.
type Board struct {
	Free   int                  // the slots of live workers that have no job
	Active []QueuedJob          // dispatched or running
	Ready  []QueuedJob          // the first few of each batch that could begin, in their order
	Meters map[string]time.Time // when each quota next allows a beginning
}

// Dispatched is what one round of Dispatch did.
type Dispatched struct {
	Attempts  []Attempt
	TakenOver int // jobs whose worker's lease had run out
}

// Dispatch takes jobs from workers that have fallen silent, queues those whose approval has
// been decided, and dispatches those that pick chooses. One process at a time does so.
func (s *Store) Dispatch(ctx context.Context, pick func(*Board) []QueuedJob) (round Dispatched, err error) {
	err = s.write(ctx, s.quick, func(tx *sql.Tx) error {
		if err := lockQueue(ctx, tx); err != nil {
			return err
		}
		round.TakenOver, err = requeue(ctx, tx, now())
		if err != nil {
			return err
		}
		board, err := readBoard(ctx, tx)
		if err != nil || len(board.Ready) == 0 {
			return err
		}
		for _, place := range pick(board) {
			attempt := Attempt{Job: place.Job}
			err := tx.QueryRowContext(ctx, `UPDATE jobs SET state = 'dispatched', turn = turn + 1, worker = '',
				lease = $2
				WHERE id = $1 RETURNING turn`, place.Job, now()+LeaseTTL.Milliseconds()).
				Scan(&attempt.Number)
			if err == nil {
				_, err = tx.ExecContext(ctx, `UPDATE batches SET served = $2 WHERE id = $1`, place.Batch,
					place.Served.UnixMicro())
			}
			if err != nil {
				return err
			}
			round.Attempts = append(round.Attempts, attempt)
		}
		for name, next := range board.Meters {
			_, err := tx.ExecContext(
				ctx, `INSERT INTO meters (name, next_at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET next_at = $2`,
				name, next.UnixMilli(),
			)
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return Dispatched{}, err
	}
	return round, nil
}

// ForgetWorkers ends every lease at once. It is for the only process of a database, as it starts.
func (s *Store) ForgetWorkers(ctx context.Context) error {
	return s.write(ctx, s.durable, func(tx *sql.Tx) error {
		_, err := requeue(ctx, tx, now()+LeaseTTL.Milliseconds())
		if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM workers`)
		}
		return err
	})
}

func lockQueue(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE meters SET next_at = 0 WHERE name = ''`)
	return err
}

// requeue puts at the front the jobs whose leases end by a time, and those that no longer wait for a person.
func requeue(ctx context.Context, tx *sql.Tx, by int64) (takenOver int, err error) {
	lost, err := affected(tx.ExecContext(ctx,
		`UPDATE jobs SET state = 'queued', due = 0, turn = turn + 1, mishaps = mishaps + 1, approval = 0,
		signing_in = FALSE, reason = 'its worker was lost', updated = $2 WHERE state = 'running' AND lease <= $1`,
		by, now()))
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE jobs SET state = 'queued' WHERE state = 'dispatched' AND lease <= $1`, by)
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE jobs SET state = 'queued', due = 0, updated = $1 WHERE state = 'parked'
			AND NOT EXISTS (SELECT 1 FROM approvals a WHERE a.id = jobs.approval AND a.state = 'pending'
			AND a.expires > $1)`, now())
	}
	return int(lost), err
}

func readBoard(ctx context.Context, tx *sql.Tx) (*Board, error) {
	board := &Board{Meters: map[string]time.Time{}}
	// The jobs of a worker that has gone, or is draining, take no live worker's slot.
	err := tx.QueryRowContext(ctx,
		`SELECT (SELECT COALESCE(SUM(slots), 0) FROM workers WHERE expires > $1) - (SELECT COUNT(*) FROM jobs
		WHERE state IN ('dispatched', 'running')
		AND (worker = '' OR worker IN (SELECT name FROM workers WHERE expires > $1)))`, now()).
		Scan(&board.Free)
	if err != nil || board.Free <= 0 {
		return board, err
	}
	places := func(into *[]QueuedJob, rest string, args ...any) error {
		return each(ctx, tx, func(row scanner) error {
			var p QueuedJob
			var served int64
			err := row.Scan(&p.Job, &p.Tenant, &p.Site, &p.Batch, &served)
			p.Served = time.UnixMicro(served)
			*into = append(*into, p)
			return err
		}, `SELECT j.id, j.tenant, j.site, j.batch, b.served FROM jobs j JOIN batches b ON b.id = j.batch WHERE `+rest,
			args...)
	}
	for batch := int64(0); err == nil; {
		var parked int
		err = tx.QueryRowContext(ctx,
			`SELECT batch, (SELECT COUNT(*) FROM jobs p WHERE p.state = 'parked' AND p.batch = j.batch)
			FROM jobs j WHERE state = 'queued' AND batch > $1 ORDER BY batch LIMIT 1`, batch).
			Scan(&batch, &parked)
		due := now()
		if parked >= MaxParked {
			due = 0 // only those that have begun
		}
		if err == nil {
			err = places(&board.Ready, `j.state = 'queued' AND j.batch = $1 AND j.due <= $2
				AND NOT EXISTS (SELECT 1 FROM jobs o WHERE o.signing_in AND o.tenant = b.tenant AND o.login = j.login)
				ORDER BY j.due, j.id LIMIT $3`, batch, due, board.Free)
		}
	}
	if !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	} else if len(board.Ready) == 0 {
		return board, nil
	}
	if err := places(&board.Active, `j.state IN ('dispatched', 'running')`); err != nil {
		return nil, err
	}
	return board, each(ctx, tx, func(row scanner) error {
		var name string
		var next time.Time
		err := row.Scan(&name, timeColumn{&next})
		board.Meters[name] = next
		return err
	}, `SELECT name, next_at FROM meters WHERE next_at > $1`, now()-time.Minute.Milliseconds())
}

// OfferSlots says that a worker is alive, and how many jobs it takes at once. With none, it has left.
func (s *Store) OfferSlots(ctx context.Context, worker string, slots int) error {
	return s.write(ctx, s.quick, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM workers WHERE name = $1 OR expires < $2`, worker,
			now()-time.Hour.Milliseconds())
		if err == nil && slots > 0 {
			_, err = tx.ExecContext(ctx, `INSERT INTO workers (name, slots, expires) VALUES ($1, $2, $3)`, worker,
				slots, now()+LeaseTTL.Milliseconds())
		}
		return err
	})
}

// QueueLoad is how much the queue holds.
type QueueLoad struct {
	Queued, Running, Parked int
	Workers, Slots          int
	OldestWait              time.Duration // of a queued job that is due, since it last changed
}

// Unfinished counts the jobs that have not ended.
func (l QueueLoad) Unfinished() int { return l.Queued + l.Running + l.Parked }

// QueueLoad measures the whole queue.
func (s *Store) QueueLoad(ctx context.Context) (QueueLoad, error) {
	return first(ctx, s, func(row scanner) (l QueueLoad, err error) {
		var oldest int64
		err = row.Scan(&l.Queued, &l.Running, &l.Parked, &l.Workers, &l.Slots, &oldest)
		l.OldestWait = time.Duration(max(0, now()-oldest)) * time.Millisecond
		return l, err
	}, `SELECT (SELECT COUNT(*) FROM jobs WHERE state IN ('queued', 'dispatched')),
		(SELECT COUNT(*) FROM jobs WHERE state = 'running'),
		(SELECT COUNT(*) FROM jobs WHERE state = 'parked'), (SELECT COUNT(*) FROM workers WHERE expires > $1),
		(SELECT COALESCE(SUM(slots), 0) FROM workers WHERE expires > $1),
		(SELECT COALESCE(MIN(updated), $1) FROM jobs WHERE state = 'queued' AND due <= $1)`, now())
}

// HasJobs reports whether any job has not ended.
func (s *Store) HasJobs(ctx context.Context) (bool, error) {
	return first(ctx, s, scanValue[bool],
		`SELECT EXISTS (SELECT 1 FROM jobs WHERE state IN ('queued', 'dispatched', 'running', 'parked'))`)
}

// HasDueJobs reports whether any job is queued and could begin now.
func (s *Store) HasDueJobs(ctx context.Context) (bool, error) {
	return first(ctx, s, scanValue[bool],
		`SELECT EXISTS (SELECT 1 FROM jobs WHERE state = 'queued' AND due <= $1)`, now())
}
