package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// The run states that the store acts on. The others are the caller's.
const (
	RunOpen    = "open" // the state of a new run that names none
	RunInDoubt = "needs_reconciliation"
	RunDone    = "done" // final, and reached by at most one run of a task and key
)

// Run is one carrying-out of a task.
type Run struct {
	ID              string
	Tenant, Session string
	Task            string // the task's name
	TaskHash        string
	TaskSource      string
	Trusted         bool // the operator started it or trusts its task
	Key             string
	Site            string // the origin that it starts at
	Inputs          json.RawMessage
	State           string
	Reason          string // why it is in that state
	Attempt         int    // only the current attempt may claim a write
	Checkpoint      json.RawMessage
	Receipt         json.RawMessage
	Output          json.RawMessage
	Reconciled      bool // its end is a person's word, and not the site's
	Rehearsal       bool // it was part of a helper's proof
	Created         time.Time
	Updated         time.Time
}

const selectRuns = `SELECT id, tenant, session, task, task_hash, task_source, trusted, business_key, inputs,
	state, reason, attempt, checkpoint, receipt, output, created, updated, site, reconciled, rehearsal FROM runs `

func scanRun(row scanner) (r Run, err error) {
	err = row.Scan(idColumn{runPrefix, &r.ID}, &r.Tenant, &r.Session, &r.Task, &r.TaskHash, &r.TaskSource,
		&r.Trusted, &r.Key, asJSON(&r.Inputs), &r.State, &r.Reason, &r.Attempt,
		asJSON(&r.Checkpoint), asJSON(&r.Receipt), asJSON(&r.Output), timeColumn{&r.Created}, timeColumn{&r.Updated},
		&r.Site, &r.Reconciled, &r.Rehearsal)
	return r, err
}

// CreateRun stores a new run, and returns it with its id and first attempt.
func (s *Store) CreateRun(ctx context.Context, r Run) (Run, error) {
	if r.State == "" {
		r.State = RunOpen
	}
	r.Attempt, r.Created = 1, storedNow()
	r.Updated = r.Created
	err := s.write(ctx, s.outliving(), func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `INSERT INTO runs (tenant, session, task, task_hash, task_source, trusted,
			business_key, inputs, state, checkpoint, created, updated, site)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $11, $12) RETURNING id`,
			r.Tenant, r.Session, r.Task, r.TaskHash, r.TaskSource, r.Trusted, r.Key, string(r.Inputs), r.State,
			string(r.Checkpoint), r.Created.UnixMilli(), r.Site).
			Scan(idColumn{runPrefix, &r.ID})
	})
	return r, err
}

// Run returns one of a tenant's runs, or ErrNotFound.
func (s *Store) Run(ctx context.Context, tenant, id string) (Run, error) {
	return first(ctx, s, scanRun, selectRuns+`WHERE id = $1 AND tenant = $2`, parseID(runPrefix, id), tenant)
}

// RunFilter selects among a tenant's runs. Other empty fields select all.
type RunFilter struct {
	Tenant, Session, State string
	Task, Key              string
	Before                 string // a run id: only older runs, for paging
	Limit                  int    // default 50
}

// Runs lists runs, newest first.
func (s *Store) Runs(ctx context.Context, f RunFilter) ([]Run, error) {
	query, args := selectRuns+`WHERE tenant = $1`, []any{f.Tenant}
	where := func(given string, condition string, value any) {
		if given != "" {
			args = append(args, value)
			query += fmt.Sprintf(" AND %s $%d", condition, len(args))
		}
	}
	where(f.Session, "session =", f.Session)
	where(f.State, "state =", f.State)
	where(f.Task, "task =", f.Task)
	where(f.Key, "business_key =", f.Key)
	where(f.Before, "id <", parseID(runPrefix, f.Before))
	if f.Limit <= 0 {
		f.Limit = 50
	}
	return list(ctx, s, scanRun, fmt.Sprintf("%s ORDER BY id DESC LIMIT %d", query, f.Limit), args...)
}

// KeyHolder returns the run that has committed a task's key, or whose write
// may have. It returns ErrNotFound while the key is free.
func (s *Store) KeyHolder(ctx context.Context, tenant, task, key string) (Run, error) {
	return first(ctx, s, scanRun, selectRuns+`WHERE id =
		(SELECT run FROM key_holders WHERE tenant = $1 AND task = $2 AND business_key = $3)`, tenant, task, key)
}

// UpdateRun applies change to a run atomically, and stores its Session, State,
// Reason, Attempt, Checkpoint, Receipt, Output and Reconciled. An error from change is
// returned and nothing is stored; change may read the store, but not write to it.
//
// A run that is done cannot change (ErrRunDone), and it cannot become done
// if another run holds its key (*KeyTakenError).
func (s *Store) UpdateRun(ctx context.Context, tenant, id string, change func(*Run) error) (Run, error) {
	return s.SettleRun(ctx, tenant, id, func(r *Run) ([]Settlement, error) { return nil, change(r) })
}

// SettleRun is UpdateRun, and settles writes in the same transaction.
func (s *Store) SettleRun(
	ctx context.Context, tenant, id string, change func(*Run) ([]Settlement, error),
) (r Run, err error) {
	row := parseID(runPrefix, id)
	err = s.write(ctx, s.durable, func(tx *sql.Tx) error {
		r, err = scanRun(tx.QueryRowContext(ctx, selectRuns+`WHERE id = $1 AND tenant = $2`+s.forUpdate(), row, tenant))
		if err != nil {
			return err
		}
		if r.State == RunDone {
			return ErrRunDone
		}
		settlements, err := change(&r)
		for i := 0; i < len(settlements) && err == nil; i++ {
			err = settle(ctx, tx, tenant, settlements[i])
		}
		if err != nil {
			return err
		}
		if r.State == RunDone {
			if err := takeKey(ctx, tx, row); err != nil {
				return err
			}
		}
		r.Updated = storedNow()
		_, err = tx.ExecContext(ctx,
			`UPDATE runs SET session = $2, state = $3, reason = $4, attempt = $5, checkpoint = $6,
			receipt = $7, output = $8, updated = $9, reconciled = $10 WHERE id = $1`,
			row, r.Session, r.State, r.Reason, r.Attempt, string(r.Checkpoint), string(r.Receipt),
			string(r.Output), r.Updated.UnixMilli(), r.Reconciled)
		return err
	})
	return r, err
}

// SaveCheckpoint replaces a run's checkpoint without waiting for the disk, so
// it is cheap enough for every step.
func (s *Store) SaveCheckpoint(ctx context.Context, tenant, id string, checkpoint json.RawMessage) error {
	return s.execOr(ctx, s.quick, ErrNotFound,
		`UPDATE runs SET checkpoint = $3, updated = $4 WHERE id = $1 AND tenant = $2`,
		parseID(runPrefix, id), tenant, string(checkpoint), now())
}

// MarkRehearsal records that a run is part of a helper's proof.
func (s *Store) MarkRehearsal(ctx context.Context, id string) error {
	_, err := s.exec(ctx, s.outliving(), `UPDATE runs SET rehearsal = TRUE WHERE id = $1`, parseID(runPrefix, id))
	return err
}

// AddReceipt gives a receipt to a run that a person recorded as done with none. Any other gets ErrRunDone.
func (s *Store) AddReceipt(ctx context.Context, tenant, id string, receipt json.RawMessage, reason string) error {
	return s.execOr(ctx, s.durable, ErrRunDone,
		`UPDATE runs SET receipt = $3, reason = reason || $4, updated = $5
		WHERE id = $1 AND tenant = $2 AND state = 'done' AND reconciled AND receipt IN ('', '{}', 'null')`,
		parseID(runPrefix, id), tenant, string(receipt), ". Later "+reason+", with the receipt", now())
}

// takeKey makes a run the holder of its key, if it has one.
func takeKey(ctx context.Context, tx *sql.Tx, run int64) error {
	var holder int64
	// The idle update makes one step of taking the key and learning who has it.
	err := tx.QueryRowContext(ctx, `INSERT INTO key_holders (tenant, task, business_key, run)
		SELECT tenant, task, business_key, id FROM runs WHERE id = $1 AND business_key <> ''
		ON CONFLICT (tenant, task, business_key) DO UPDATE SET run = key_holders.run RETURNING run`, run).Scan(&holder)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err == nil && holder != run {
		return &KeyTakenError{Run: formatID(runPrefix, holder)}
	}
	return err
}

// releaseKey frees a run's key once none of its writes can have committed.
func releaseKey(ctx context.Context, tx *sql.Tx, run int64) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM key_holders WHERE run = $1
		AND (tenant, task, business_key) IN
		(SELECT tenant, task, business_key FROM runs WHERE id = $1 AND state <> 'done')
		AND NOT EXISTS (SELECT 1 FROM ledger l WHERE l.tenant = key_holders.tenant AND l.run = $1
			AND l.commits AND l.state NOT IN ('failed', 'absent'))`, run)
	return err
}
