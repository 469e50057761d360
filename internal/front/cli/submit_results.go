package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/rows"
)

// resultsFile is where a batch's results go, or a run's output. With no path they go nowhere.
type resultsFile struct {
	path string
	mode os.FileMode
}

func refuseOut(format string, args ...any) (resultsFile, error) {
	return resultsFile{}, op.Invalid("bad_file", format, args...).WithHint("Name another file with --out")
}

// resultsFor chooses the path of a batch's results.
func resultsFor(file *rows.File, out string, args op.Args) (resultsFile, error) {
	rowsPath, mode := args.String("rows"), os.FileMode(0o600)
	info, err := os.Stat(rowsPath)
	switch {
	case out == "-":
		return refuseOut("the results cannot go to standard output, as they are replaced while the batch goes on")
	case rowsPath == op.FromStdin && out == "":
		return resultsFile{}, nil
	case rowsPath == op.FromStdin:
		rowsPath = "/dev/stdin" // it may be a file, which the results must not replace
	case err == nil && info.Mode().IsRegular() && !strings.HasPrefix(rowsPath, "/dev/"):
		mode |= info.Mode().Perm() & 0o666 // the results repeat the rows, so they are as private
	case out == "":
		return refuseOut("%s is no ordinary file, so the results cannot go beside it", op.Quote(rowsPath))
	}
	extension := filepath.Ext(rowsPath)
	stem := strings.TrimSuffix(rowsPath, extension)
	if file.IsWorkbook() {
		extension = ".xlsx"
	}
	out = cmp.Or(out, stem+".results"+extension)
	if file.IsWorkbook() && !strings.EqualFold(filepath.Ext(out), extension) {
		return refuseOut("the results of a workbook are a workbook, and %s does not end in .xlsx", op.Quote(out))
	}
	return newResultsFile(out, mode, rowsPath, args.String("task"))
}

// newResultsFile finds out, before any work is done, whether the path can be written and is none of the inputs.
func newResultsFile(path string, mode os.FileMode, inputs ...string) (resultsFile, error) {
	r := resultsFile{path: path, mode: mode}
	if existing, err := os.Stat(r.path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return refuseOut("the results would replace %s", op.Quote(input))
			}
		}
		target, err := filepath.EvalSymlinks(r.path)
		if err != nil || !existing.Mode().IsRegular() || strings.HasPrefix(r.path, "/dev/std") {
			return refuseOut("the results cannot go to %s, which is no ordinary file", op.Quote(r.path))
		}
		r.path, r.mode = target, existing.Mode().Perm()
	}
	draft, err := r.draft()
	if err != nil {
		return refuseOut("the results cannot be written to %s: %v", op.Quote(r.path), errors.Unwrap(err))
	}
	return r, errors.Join(draft.Close(), os.Remove(draft.Name()))
}

func (r resultsFile) draft() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(r.path), 0o777); err != nil {
		return nil, err
	}
	return os.CreateTemp(filepath.Dir(r.path), ".belay-results-*")
}

func (r resultsFile) save(file *rows.File, states []op.BatchRow) error {
	if r.path == "" {
		return nil
	}
	data, err := file.Results(states)
	if err != nil {
		return err
	}
	return r.write(data)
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
	err = errors.Join(err, draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), r.path)
}
