package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"belay/internal/op"
)

func read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, op.Failed("bad_file", "%v", err).WithHint("Check that you can read it")
	}
	return data, nil
}

// Apply replaces the file in one step, keeping its mode and any link that leads to it.
func (c Change) Apply() error {
	now, err := read(c.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, c.before) {
		return op.Failed("file_changed", "%s has changed since it was read", op.Quote(c.Path)).WithHint("Run it again")
	}
	if err := replace(c.Path, c.after); err != nil {
		return op.Failed("bad_file", "%s could not be written: %v", op.Quote(c.Path), err).
			WithHint("Check that you can write it")
	}
	return nil
}

func replace(path string, data []byte) error {
	mode := fs.FileMode(0o600) // an agent may later keep its keys in it
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if mode&0o200 == 0 {
			return errors.New("it is read-only")
		}
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	} else if _, err := os.Lstat(path); err == nil {
		return errors.New("it is a link that leads nowhere")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".belay-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
