package home

import (
	"errors"
	"os"
	"path/filepath"
)

// Replace writes a private file of belay's own, whole or not at all. It does not wait for the disk.
func Replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	err = errors.Join(err, draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
