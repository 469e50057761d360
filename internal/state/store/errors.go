package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"

	"belay/internal/op"
)

// Refusals that a caller turns into its own words.
var (
	ErrNotFound     = errors.New("not found")
	ErrNotPending   = errors.New("the approval is no longer pending")
	ErrNotGranted   = errors.New("the approval is not granted for this content, or is used or expired")
	ErrRepeated     = errors.New("a write with this once key already stands")
	ErrStaleAttempt = errors.New("the run has been resumed elsewhere")
	ErrRunDone      = errors.New("the run is done")
	ErrRunEnded     = errors.New("the run is not open")
	ErrSettled      = errors.New("the write is not open to that outcome")
)

// KeyTakenError says that another run has committed a task's key, or may have.
type KeyTakenError struct{ Run string }

func (e *KeyTakenError) Error() string { return fmt.Sprintf("run %s holds this task's key", e.Run) }

func (s *Store) explain(err error) error {
	if s.shared && err != nil {
		err = explainPostgres(s.path, err)
	} else {
		err = explain(s.path, err)
	}
	if op.HasCode(err, op.CodeDatabaseUnavailable) {
		s.outages.Add(1)
	}
	return err
}

// explain turns the driver's errors into ones that say what to do. Others pass through.
func explain(path string, err error) error {
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, sql.ErrNoRows):
		return ErrNotFound
	case isCorrupt(err):
		return damaged(path, err.Error())
	case isStorageFault(err):
		return op.Failed(op.CodeDatabaseUnavailable, "the database %s cannot be used: %v", path, err).
			WithHint("Check the free space and the permissions of %s", filepath.Dir(path))
	}
	return err
}

func damaged(path, cause string) error {
	return op.Failed("database_damaged", "the database %s is damaged and has been left as it is: %s", path, cause).
		WithHint("Stop the daemon, move the file and its -wal and -shm files away, and put a backup in its place. " +
			"With no backup, salvage it with sqlite3's .recover, or start empty, which forgets what has been submitted")
}

func newer(path string, format int) error {
	return op.Failed(op.CodeNewerFormat, "the database %s has format %d, and this belay reads up to %d; it has been left as it is", path, format, Format).
		WithHint("Upgrade belay, or set BELAY_HOME to another folder")
}

func backupExists(path string) error {
	return op.Invalid(op.CodeFileExists, "%s exists, and a backup never replaces a file",
		path).WithHint("Name a new file")
}
