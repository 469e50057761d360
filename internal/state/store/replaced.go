package store

import (
	"io/fs"
	"os"

	"belay/internal/op"
)

// noteFiles remembers which files an SQLite database is in. Its log stays for as long as it is open.
func (s *Store) noteFiles() error {
	s.files = map[string]fs.FileInfo{}
	for _, path := range []string{s.path, s.path + "-wal"} {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		s.files[path] = info
	}
	return nil
}

// checkFiles refuses to rely on a database that has been deleted or replaced.
// SQLite goes on writing to such a file, which no later process would find.
func (s *Store) checkFiles() error {
	for path, opened := range s.files {
		if now, err := os.Stat(path); err != nil || !os.SameFile(opened, now) {
			return op.Failed("database_damaged", "%s has been deleted or replaced while belay had it open",
				op.Quote(path)).
				WithHint("Run belay daemon stop, and restore a backup before you go on")
		}
	}
	return nil
}
