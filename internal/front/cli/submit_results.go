package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/op"
)

// resultsFile is where a batch's results go.
type resultsFile struct {
	path string
	mode os.FileMode
}

// newResultsFile chooses the path, and finds out before anything is queued whether it can be written.
func newResultsFile(out, rowsPath, taskPath string) (resultsFile, error) {
	refuse := func(format string, args ...any) (resultsFile, error) {
		return resultsFile{}, op.Invalid("bad_file", format, args...).WithHint("Name another file with --out")
	}
	r := resultsFile{path: out, mode: 0o600}
	if rows, err := os.Stat(rowsPath); err == nil && rows.Mode().IsRegular() && !strings.HasPrefix(rowsPath, "/dev/") {
		r.mode |= rows.Mode().Perm() & 0o666 // the results repeat the rows, so they are as private
	} else if out == "" {
		return refuse("%s is no ordinary file, so the results cannot go beside it", op.Quote(rowsPath))
	}
	if extension := filepath.Ext(rowsPath); out == "" {
		r.path = strings.TrimSuffix(rowsPath, extension) + ".results" + extension
	}
	if existing, err := os.Stat(r.path); err == nil {
		for _, input := range []string{rowsPath, taskPath} {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return refuse("the results would replace %s", op.Quote(input))
			}
		}
		target, err := filepath.EvalSymlinks(r.path)
		if err != nil || !existing.Mode().IsRegular() || strings.HasPrefix(r.path, "/dev/std") {
			return refuse("the results cannot go to %s, which is no ordinary file", op.Quote(r.path))
		}
		r.path, r.mode = target, existing.Mode().Perm()
	}
	draft, err := r.draft()
	if err != nil {
		return refuse("the results cannot be written to %s: %v", op.Quote(r.path), errors.Unwrap(err))
	}
	return r, errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func (r resultsFile) draft() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(r.path), ".belay-results-*")
}

// write replaces the file in one step, so that no reader and no crash sees half of it.
func (r resultsFile) write(data []byte) error {
	draft, err := r.draft()
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_ = draft.Chmod(r.mode) // some shared drives have no modes
	_, err = draft.Write(data)
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), r.path)
}
