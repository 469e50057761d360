package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// WriteState is what the ledger knows of a write.
type WriteState string

// A write is claimed, then has one of three outcomes. Asking the site, or a
// person, may then settle it as committed or absent.
const (
	Claimed   WriteState = "claimed"
	Answered  WriteState = "answered"
	Failed    WriteState = "failed" // it provably never left
	Unknown   WriteState = "unknown"
	Committed WriteState = "committed"
	Absent    WriteState = "absent"
)

// Stands reports whether the write has, or may have, taken effect.
func (s WriteState) Stands() bool { return s != Failed && s != Absent }

// Write is one row of the ledger.
type Write struct {
	ID string
	Owner
	Attempt     int    // of its run
	Approval    string // the approval that it spends, if any
	Method, URL string
	Target      string // method, origin and path
	// Operations are the names of those that write. With none, it stands for any at its target.
	Operations []string
	Digest     string          // of its content
	Once       bool            // it falls under a once rule
	Commits    bool            // it takes its run's key
	Step       string          // of its run's transaction, if it is one
	Kept       json.RawMessage // an object: what that step keeps for later ones
	Outcome
	Released bool // it was outside any run, and its session has been closed
	Created  time.Time
	Updated  time.Time
}

// Outcome is what became of a write.
type Outcome struct {
	State    WriteState
	Status   int    // the reply's, if there was one
	Location string // where the reply redirected to
	Detail   string // the cause, or who settled it and how
	ErrorInside
}

// ErrorInside is a protocol's own error, inside a 2xx.
type ErrorInside struct {
	Error   string // in the site's words
	Refused bool   // it proves that nothing was done
}

const selectWrites = `SELECT id, tenant, session, run, attempt, approval, method, url, target, digest, once, commits,
	state, status, location, detail, released, created, updated, operations, error, refused, step, kept FROM ledger `

func scanWrite(row scanner) (w Write, err error) {
	var operations json.RawMessage
	err = row.Scan(idColumn{writePrefix, &w.ID}, &w.Tenant, &w.Session, idColumn{runPrefix, &w.Run}, &w.Attempt,
		idColumn{approvalPrefix, &w.Approval}, &w.Method, &w.URL, &w.Target, &w.Digest, &w.Once, &w.Commits,
		&w.State, &w.Status, &w.Location, &w.Detail, &w.Released, timeColumn{&w.Created}, timeColumn{&w.Updated},
		asJSON(&operations), &w.Error, &w.Refused, &w.Step, asJSON(&w.Kept))
	if err == nil && operations != nil {
		err = json.Unmarshal(operations, &w.Operations)
	}
	return w, err
}

// Claim records, on disk, that a write is about to leave. The write may be
// sent only if Claim succeeds. In the same transaction it spends the approval
// (ErrNotGranted), checks the run's attempt (ErrStaleAttempt), takes the run's
// key (*KeyTakenError) and the once keys, which no two of a tenant's standing
// writes share (ErrRepeated).
func (s *Store) Claim(ctx context.Context, w Write, onceKeys ...string) (Write, error) {
	if err := s.checkFiles(); err != nil {
		return w, err
	}
	run := parseID(runPrefix, w.Run)
	w.Outcome, w.Created = Outcome{State: Claimed}, storedNow()
	w.Updated = w.Created
	onceKeys = slices.Sorted(slices.Values(onceKeys)) // so that two claims cannot wait for each other
	var operations []byte
	if len(w.Operations) > 0 {
		operations, _ = json.Marshal(w.Operations) // strings always encode
	}
	err := s.write(ctx, s.durable, func(tx *sql.Tx) error {
		if run != 0 {
			if err := s.admitRun(ctx, tx, run, w); err != nil {
				return err
			}
		}
		if w.Approval != "" {
			if err := useApproval(ctx, tx, w.Owner, w.Approval, w.Digest); err != nil {
				return err
			}
		}
		err := tx.QueryRowContext(ctx, `INSERT INTO ledger (tenant, session, run, attempt, approval, method, url,
			target, digest, once, commits, state, created, updated, claimant, operations, step)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 'claimed', $12, $12, $13, $14, $15) RETURNING id`,
			w.Tenant, w.Session, run, w.Attempt, parseID(approvalPrefix, w.Approval), w.Method, w.URL,
			w.Target, w.Digest, w.Once, w.Commits, w.Created.UnixMilli(), s.claimant, string(operations), w.Step).
			Scan(idColumn{writePrefix, &w.ID})
		for i := 0; i < len(onceKeys) && err == nil; i++ {
			_, err = tx.ExecContext(ctx, `INSERT INTO once_keys (tenant, once_key, ledger) VALUES ($1, $2, $3)`,
				w.Tenant, onceKeys[i], parseID(writePrefix, w.ID))
		}
		if isDuplicate(err) {
			return ErrRepeated
		}
		return err
	})
	return w, err
}

func (s *Store) admitRun(ctx context.Context, tx *sql.Tx, run int64, w Write) error {
	var attempt int
	var state string
	query := `SELECT attempt, state FROM runs WHERE id = $1 AND tenant = $2` + s.forUpdate()
	err := tx.QueryRowContext(ctx, query, run, w.Tenant).Scan(&attempt, &state)
	switch {
	case err != nil:
		return err
	case attempt != w.Attempt:
		return ErrStaleAttempt
	case w.Commits && state == RunDone:
		return ErrRunDone
	case state != RunOpen && (w.Commits || w.Once || w.Approval != ""):
		return ErrRunEnded
	case !w.Commits:
		return nil
	}
	return takeKey(ctx, tx, run)
}

// Resolve records the outcome of a claimed write, or a late one for an unknown
// write. On SQLite it does not wait for the disk: an outcome that is lost reads as unknown.
func (s *Store) Resolve(ctx context.Context, id string, o Outcome) error {
	return s.write(ctx, s.outliving(), func(tx *sql.Tx) error {
		if err := s.lockRunOf(ctx, tx, id); err != nil {
			return err
		}
		var run int64
		err := tx.QueryRowContext(ctx, `UPDATE ledger SET state = $2, status = $3, location = $4, detail = $5,
			updated = $6, error = $7, refused = $8 WHERE id = $1 AND state IN ('claimed', 'unknown') RETURNING run`,
			parseID(writePrefix, id), string(o.State), o.Status, o.Location, o.Detail, now(), o.Error, o.Refused).
			Scan(&run)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrSettled
		}
		if err != nil || o.State.Stands() {
			return err
		}
		return release(ctx, tx, id, run)
	})
}

// Keep stores what a step keeps. Like an outcome, it may be lost with the machine's power.
func (s *Store) Keep(ctx context.Context, id string, kept json.RawMessage) error {
	_, err := s.exec(ctx, s.outliving(), `UPDATE ledger SET kept = $2 WHERE id = $1`, parseID(writePrefix, id),
		string(kept))
	return err
}

// lockRunOf keeps a write's run from claiming or being settled until the commit.
func (s *Store) lockRunOf(ctx context.Context, tx *sql.Tx, write string) error {
	if !s.shared {
		return nil
	}
	_, err := tx.ExecContext(ctx, `SELECT 1 FROM runs WHERE id = (SELECT run FROM ledger WHERE id = $1) FOR UPDATE`,
		parseID(writePrefix, write))
	return err
}

// Settlement is the truth about a write: that it was committed, or that it is absent and so may be tried again.
type Settlement struct {
	Write     string
	Committed bool
	Detail    string
}

// State is the state that it leaves the write in.
func (s Settlement) State() WriteState {
	if s.Committed {
		return Committed
	}
	return Absent
}

// Settle records the truth about a write. One that never left or is settled
// already gets ErrSettled, and one in flight can only be found committed.
// A committed step may yet become absent, as when a person deletes the draft that it made.
func (s *Store) Settle(ctx context.Context, tenant, id string, committed bool, detail string) error {
	return s.write(ctx, s.durable, func(tx *sql.Tx) error {
		if err := s.lockRunOf(ctx, tx, id); err != nil {
			return err
		}
		return settle(ctx, tx, tenant, Settlement{id, committed, detail})
	})
}

func settle(ctx context.Context, tx *sql.Tx, tenant string, s Settlement) error {
	var run int64
	err := tx.QueryRowContext(ctx, `UPDATE ledger SET state = $3, detail = $4, updated = $5
		WHERE id = $1 AND tenant = $2
		AND (state IN ('answered', 'unknown') OR state = 'claimed' AND $3 = 'committed'
			OR state = 'committed' AND step <> '' AND $3 = 'absent') RETURNING run`,
		parseID(writePrefix, s.Write), tenant, string(s.State()), s.Detail, now()).Scan(&run)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrSettled
	}
	if err != nil || s.Committed {
		return err
	}
	return release(ctx, tx, s.Write, run)
}

// release frees the keys of a write that did not take effect.
func release(ctx context.Context, tx *sql.Tx, write string, run int64) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM once_keys WHERE ledger = $1`, parseID(writePrefix, write))
	if err != nil {
		return err
	}
	return releaseKey(ctx, tx, run)
}

// Write returns one of a tenant's writes, or ErrNotFound.
func (s *Store) Write(ctx context.Context, tenant, id string) (Write, error) {
	return first(ctx, s, scanWrite, selectWrites+`WHERE id = $1 AND tenant = $2`, parseID(writePrefix, id), tenant)
}

// Writes lists an owner's writes, oldest first.
func (s *Store) Writes(ctx context.Context, o Owner) ([]Write, error) {
	where, args := o.where()
	return list(ctx, s, scanWrite, selectWrites+where+` AND NOT released ORDER BY id`, args...)
}

// WritesForKey lists the writes of all the runs of a task and key, oldest first.
func (s *Store) WritesForKey(ctx context.Context, tenant, task, key string) ([]Write, error) {
	return list(ctx, s, scanWrite, selectWrites+`WHERE tenant = $1 AND run IN
		(SELECT id FROM runs WHERE tenant = $1 AND task = $2 AND business_key = $3) ORDER BY id`, tenant, task, key)
}

// LastWrite returns an owner's latest standing write with this digest, or ErrNotFound.
func (s *Store) LastWrite(ctx context.Context, o Owner, digest string) (Write, error) {
	where, args := o.where(digest)
	return first(ctx, s, scanWrite, selectWrites+where+` AND digest = $4 AND NOT released
		AND state NOT IN ('failed', 'absent') ORDER BY id DESC LIMIT 1`, args...)
}

// WriteOnce returns the standing write that has a once key, or ErrNotFound.
func (s *Store) WriteOnce(ctx context.Context, tenant, onceKey string) (Write, error) {
	return first(ctx, s, scanWrite,
		selectWrites+`WHERE id = (SELECT ledger FROM once_keys WHERE tenant = $1 AND once_key = $2)`, tenant, onceKey)
}

// WriteApprovedBy returns the write that spent an approval, or ErrNotFound.
func (s *Store) WriteApprovedBy(ctx context.Context, approval string) (Write, error) {
	return first(ctx, s, scanWrite, selectWrites+`WHERE approval = $1 AND approval <> 0`,
		parseID(approvalPrefix, approval))
}

// UnknownWrites lists a tenant's writes whose outcome is unknown, oldest
// first: those to one target, or all if it is empty.
func (s *Store) UnknownWrites(ctx context.Context, tenant, target string) ([]Write, error) {
	return list(ctx, s, scanWrite,
		selectWrites+`WHERE state = 'unknown' AND tenant = $1 AND (target = $2 OR $2 = '') ORDER BY id`, tenant, target)
}
