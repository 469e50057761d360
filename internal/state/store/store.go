// Package store keeps belay's durable state in SQLite or PostgreSQL: sessions, runs, approvals, the
// ledger of writes, trace steps, trusted tasks, freezes, alerts, tokens, events and the queue's jobs.
//
// The rules that must survive a race or a crash (a key commits once, an
// approval is used once, the first decision wins) are constraints, conditional
// updates and row locks here. A transaction locks a run before its writes,
// approvals and keys. The store must never delete a ledger row or a
// receipt, and never change a database that it cannot read. It does not
// redact: callers hand it text that is safe to keep.
package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
)

// Store is an open database. It is safe for concurrent use.
type Store struct {
	path     string // of the file, or the server and database; never a password
	shared   bool
	claimant string // see Recover
	outages  atomic.Int64
	files    map[string]fs.FileInfo // SQLite's, as they were opened

	readers *sql.DB
	quick   *sql.DB // commits survive the process dying
	durable *sql.DB // commits survive the machine losing power

	// SQLite has one writer at a time, and waits for it by sleeping.
	writing sync.Mutex
}

// Shared reports whether other processes may be using the database too.
func (s *Store) Shared() bool { return s.shared }

// Outages counts the times that the database could not be used.
func (s *Store) Outages() int64 { return s.outages.Load() }

// Name says which database this is, and holds no password.
func (s *Store) Name() string { return s.path }

// Close closes the database.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return errors.Join(s.readers.Close(), s.quick.Close(), s.durable.Close())
}

// outliving is for a quick change that this process goes on to rely on. A
// server can crash and lose it while the process lives, so there it is durable.
func (s *Store) outliving() *sql.DB {
	if s.shared {
		return s.durable
	}
	return s.quick
}

// read runs look on the database as it is at one moment.
func (s *Store) read(ctx context.Context, look func(*sql.Tx) error) error {
	tx, err := s.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return s.explain(err)
	}
	defer tx.Rollback()
	return s.explain(look(tx))
}

// write runs change in one transaction on db. On PostgreSQL others run beside
// it, so it must lock what it reads and then relies on: see forUpdate.
func (s *Store) write(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	change = fenced(ctx, db == s.durable, change)
	if !s.shared {
		s.writing.Lock()
		defer s.writing.Unlock()
	}
	// A caller that gives up must not leave it in doubt whether the commit happened.
	tx, err := db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return s.explain(err)
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains it
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// exec runs one statement on db and returns how many rows it changed.
func (s *Store) exec(ctx context.Context, db *sql.DB, query string, args ...any) (changed int64, err error) {
	// With no transaction it takes one round trip, and no lock is held while this process might pause.
	if s.shared && ctx.Err() == nil && !needsFence(ctx, db == s.durable) {
		changed, err = affected(db.ExecContext(context.WithoutCancel(ctx), query, args...))
		return changed, s.explain(err)
	}
	err = s.write(ctx, db, func(tx *sql.Tx) error {
		changed, err = affected(tx.ExecContext(ctx, query, args...))
		return err
	})
	return changed, err
}

// execOr is exec for a statement that must change a row. It returns unchanged if none matched.
func (s *Store) execOr(ctx context.Context, db *sql.DB, unchanged error, query string, args ...any) error {
	changed, err := s.exec(ctx, db, query, args...)
	if err == nil && changed == 0 {
		return unchanged
	}
	return err
}
