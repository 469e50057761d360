package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io/fs"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// connector opens SQLite connections to the data source that it names.
type connector string

func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Driver().Open(string(c)) }
func (connector) Driver() driver.Driver                          { return &sqlite.Driver{} }

func isCorrupt(err error) bool {
	var e *sqlite.Error
	return errors.As(err, &e) && (e.Code()&0xff == codes.SQLITE_CORRUPT || e.Code()&0xff == codes.SQLITE_NOTADB)
}

func isDuplicate(err error) bool {
	var e *sqlite.Error
	return postgresCode(err) == "23505" ||
		errors.As(err, &e) &&
			(e.Code() == codes.SQLITE_CONSTRAINT_UNIQUE || e.Code() == codes.SQLITE_CONSTRAINT_PRIMARYKEY)
}

// isStorageFault reports a fault of the disk or the file, not of the data.
func isStorageFault(err error) bool {
	var e *sqlite.Error
	if !errors.As(err, &e) {
		return errors.As(err, new(*fs.PathError))
	}
	switch e.Code() & 0xff {
	case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_READONLY,
		codes.SQLITE_CANTOPEN, codes.SQLITE_PERM, codes.SQLITE_BUSY:
		return true
	}
	return false
}
