package records

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/service/auth"
)

// Backup makes a folder that is a home of its own. It has its name only once it is whole.
func (rec *Records) Backup(ctx context.Context, _ auth.Caller, call op.Call) (op.Result, error) {
	to := filepath.Clean(call.Args.String("folder"))
	if !filepath.IsAbs(to) {
		to = filepath.Join(call.Dir, to)
	}
	if _, err := os.Lstat(to); err == nil {
		return op.Result{}, op.Invalid(op.CodeFileExists, "%s exists, and a backup never replaces anything",
			op.Quote(to)).
			WithHint("Name a new folder")
	}
	if within, err := filepath.Rel(string(rec.Home), to); err == nil && filepath.IsLocal(within) {
		return op.Result{}, op.Invalid("bad_argument", "a backup cannot be inside the home that it copies").
			WithHint("Name a folder elsewhere")
	}
	rec.pruning.Lock()
	defer rec.pruning.Unlock()
	draft, err := os.MkdirTemp(filepath.Dir(to), filepath.Base(to)+".new-*")
	if err == nil {
		defer os.RemoveAll(draft)
		// The database goes first, so that every file that it refers to is there to be copied.
		if err := rec.Store.Backup(ctx, filepath.Join(draft, filepath.Base(rec.Home.Database()))); err != nil {
			return op.Result{}, err
		}
		err = rec.copyFiles(draft)
	}
	if err == nil {
		err = os.Rename(draft, to)
	}
	if err != nil {
		return op.Result{}, op.Failed("bad_file", "the backup could not be written: %v", err).
			WithHint("Check the free space, and that the folder above it exists")
	}
	result := op.OK("backed up to " + op.Quote(to) + ". It holds the operator's token and the vault: keep it private")
	result.File = &op.File{Path: to}
	return result, nil
}

// copyFiles copies all of the home but the database and what belongs to a running daemon.
func (rec *Records) copyFiles(to string) error {
	transient := []string{
		rec.Home.Lock(),
		rec.Home.Log(),
		rec.Home.Profiles(),
		rec.Home.Queue(),
		rec.Home.Join("workers"),
		filepath.Dir(rec.Home.Socket()),
		to,
	}
	return fs.WalkDir(os.DirFS(string(rec.Home)), ".", func(name string, entry fs.DirEntry, err error) error {
		switch path := rec.Home.Join(name); {
		case err != nil:
		case entry.IsDir() && slices.Contains(transient, path):
			return fs.SkipDir
		case entry.IsDir():
			err = os.MkdirAll(filepath.Join(to, name), 0o700)
		case !slices.Contains(transient, path) && !strings.HasPrefix(path, rec.Home.Database()):
			err = copyFile(path, filepath.Join(to, name))
		}
		if errors.Is(err, fs.ErrNotExist) { // it was a draft
			return nil
		}
		return err
	})
}

func copyFile(from, to string) error {
	if info, err := os.Stat(from); err != nil || !info.Mode().IsRegular() {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Sync(), target.Close())
}
