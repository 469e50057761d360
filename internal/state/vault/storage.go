package vault

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// storage is where a vault's encrypted files lie. A file or folder that is not there reads as nil.
type storage interface {
	read(path string) ([]byte, error)
	put(path string, data []byte) error
	// update lets no other process's update come between its reading and its writing.
	update(path string, change func(old []byte) ([]byte, error)) error
	remove(path string) error
	list(dir string) ([]string, error)
	prune(dir string, before time.Time) error
}

// disk is the storage of a vault that one process has to itself.
type disk struct{}

func (disk) read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, unreadable(err)
	}
	return append([]byte{}, data...), nil
}

func (disk) put(path string, data []byte) error { return writeFile(path, data) }

func (d disk) update(path string, change func([]byte) ([]byte, error)) error {
	data, err := d.read(path)
	if err != nil {
		return err
	}
	data, err = change(data)
	if err != nil {
		return err
	}
	return writeFile(path, data)
}

func (disk) remove(path string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unwritable(err)
	}
	return nil
}

func (disk) list(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

func (d disk) prune(dir string, before time.Time) error {
	names, err := d.list(dir)
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, statErr := os.Lstat(path); statErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, d.remove(path))
		}
	}
	return err
}

// writeFile leaves either the old file or the new one, whenever the power fails.
func writeFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unwritable(err)
	}
	temp, err := os.CreateTemp(dir, ".new-*")
	if err != nil {
		return unwritable(err)
	}
	_, err = temp.Write(data)
	err = errors.Join(err, temp.Sync(), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return unwritable(err)
	}
	if err := syncDir(dir); err != nil {
		return unwritable(err)
	}
	return nil
}
