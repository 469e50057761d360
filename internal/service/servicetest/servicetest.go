// Package servicetest holds what the services' tests share. Only tests may import it.
package servicetest

import (
	"path/filepath"
	"testing"

	"belay/internal/op"
	"belay/internal/state/store"
)

// OpenStore opens an empty SQLite store, which is closed when the test ends.
func OpenStore(t testing.TB) *store.Store {
	t.Helper()
	db, err := store.Open(filepath.Join(t.TempDir(), "belay.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// CodeOf is an error's code, or "" for no error.
func CodeOf(err error) string {
	if err == nil {
		return ""
	}
	return op.AsError(err).Code
}
