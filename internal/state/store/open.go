package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Format is the version of the database that this build writes. It is the
// number of the last migration.
const Format = 8

// Checking takes time in proportion to size, and the first command waits for
// it. A larger database is checked by Check, and by SQLite as pages are read.
const checkAtOpenUpTo = 8 << 20

// Each migration is two files of one name, in migrations/sqlite and migrations/postgres.
//
//go:embed migrations
var migrations embed.FS

// Open opens the database at path, creating or migrating it as needed. A
// newer or damaged one is refused and left as it is.
//
// Writes that were claimed but have no outcome become unknown, since the
// process that sent them is gone. So only the daemon may call Open; Check is
// safe beside it.
func Open(path string) (*Store, error) {
	ctx := context.Background()
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = create(ctx, path)
	case err == nil:
		err = inspect(ctx, path, info.Size() <= checkAtOpenUpTo)
	}
	if err != nil {
		return nil, explain(path, err)
	}
	const writer = "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=checkpoint_fullfsync(1)"
	s := &Store{
		path:    path,
		readers: connect(path, 4, "_pragma=query_only(1)"),
		quick:   connect(path, 1, writer+"&_pragma=synchronous(NORMAL)"),
		durable: connect(path, 1, writer+"&_pragma=synchronous(FULL)&_pragma=fullfsync(1)"),
	}
	err = s.write(ctx, s.durable, func(tx *sql.Tx) error {
		if err := migrate(ctx, tx); err != nil {
			return err
		}
		return s.recoverFromStop(ctx, tx)
	})
	if err == nil {
		err = s.noteFiles()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Check reads the whole database at path and reports damage or a newer
// format. It changes nothing, and may run while a daemon has the file open.
func Check(ctx context.Context, path string) error {
	return explain(path, inspect(ctx, path, true))
}

func connect(path string, connections int, options string) *sql.DB {
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	db := sql.OpenDB(connector("file:" + escaped + "?_pragma=busy_timeout(10000)&" + options))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// create builds the database under another name first, so that a file at path
// with no schema can only mean damage.
func create(ctx context.Context, path string) error {
	if log, err := os.Stat(path + "-wal"); err == nil && log.Size() > 0 {
		return damaged(path, "it is missing, but its write-ahead log is still there")
	}
	return placeFile(path, func(draft string) error {
		db := connect(draft, 1, "_pragma=synchronous(OFF)&_pragma=journal_mode(MEMORY)")
		defer func() { _ = db.Close() }()
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := migrate(ctx, tx); err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	})
}

// placeFile has fill write a private empty file, then syncs it and moves it to path.
func placeFile(path string, fill func(draft string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(fill(draft.Name()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// inspect judges an existing file without writing to it.
func inspect(ctx context.Context, path string, thorough bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Size() == 0 { // SQLite would take it for a new database and drop its log
		return damaged(path, "it is empty")
	}
	db := connect(path, 1, "mode=ro")
	defer func() { _ = db.Close() }()
	var format int
	if err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); err != nil {
		return err
	}
	switch {
	case format > Format:
		return newer(path, format)
	case format < 1:
		return damaged(path, "it is not a belay database")
	case !thorough:
		return nil
	}
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return damaged(path, strings.Join(strings.Fields(verdict), " "))
	}
	return nil
}

func migrate(ctx context.Context, tx *sql.Tx) error {
	var format int
	if err := tx.QueryRowContext(ctx, "PRAGMA user_version").Scan(&format); err != nil {
		return err
	}
	return migrateFrom("sqlite", format, func(script string, format int) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA user_version = %d", script, format))
		return err
	})
}

// migrateFrom applies each migration that comes after a format, with the format that it leads to.
func migrateFrom(dialect string, format int, apply func(script string, format int) error) error {
	files, err := fs.Glob(migrations, "migrations/"+dialect+"/*.sql")
	if err != nil {
		return err
	}
	for ; format < len(files); format++ {
		script, err := migrations.ReadFile(files[format])
		if err != nil {
			return err
		}
		if err := apply(string(script), format+1); err != nil {
			return fmt.Errorf("%s: %w", files[format], err)
		}
	}
	return nil
}

func (s *Store) recoverFromStop(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx,
		`UPDATE ledger SET state = 'unknown', detail = $1, updated = $2 WHERE state = 'claimed'
			AND (claimant = $3 OR $4)`,
		"belay stopped before the reply was recorded", now(), s.claimant, !s.shared)
	return err
}
