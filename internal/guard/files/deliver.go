package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/op"
)

// Target is where a download is to go.
type Target struct {
	// Folder is absolute, and is made if need be. Nothing is written outside it.
	Folder string
	// Name is a path within Folder. The default is the download's own name.
	Name      string
	Overwrite bool
	// Approved lets a Sensitive file through: a person or a task has said yes.
	Approved bool
	// Reuse takes a file that is there already, with the same bytes, for the delivery.
	Reuse bool `json:"-"`
	// Owner names the work that wants the file. A later try at it may replace what an earlier one delivered.
	Owner string `json:"-"`
}

// Deliver moves a download that passed out of quarantine, and returns its path.
// On any error the download stays.
func (q *Quarantine) Deliver(id string, to Target) (string, error) {
	item, err := q.Item(id)
	switch {
	case err != nil:
		return "", err
	case item.Verdict == Passed, item.Verdict == Sensitive && to.Approved:
		return q.moveOut(item, to)
	case item.Reason != nil:
		return "", item.Reason
	}
	return "", op.Denied("sensitive_file", "%s holds %s", op.Quote(item.Name), strings.Join(item.Sensitive, " and ")).
		WithHint("A person must approve this download")
}

// Release is the operator's Deliver, which overrules every check but the
// scanner. The file is scanned again, so one held while clamd was down can go.
func (q *Quarantine) Release(ctx context.Context, id string, to Target) (string, error) {
	item, err := q.Item(id)
	if err != nil {
		return "", err
	}
	if item.Scan == ScanInfected && item.Reason != nil {
		return "", item.Reason
	}
	content, err := os.Open(q.contentPath(id))
	if err != nil {
		return "", diskError(err)
	}
	_, problem := q.checks.scan(ctx, content, item.Name)
	_ = content.Close()
	if problem != nil {
		return "", problem
	}
	return q.moveOut(item, to)
}

func (q *Quarantine) moveOut(item Item, to Target) (string, error) {
	name := cmp.Or(to.Name, item.Name)
	if to.Name == "" && !safeName(name) || !filepath.IsLocal(name) || !filepath.IsAbs(to.Folder) {
		return "", op.Invalid("unsafe_name", "%s is not a name within %s", op.Quote(name), op.Quote(to.Folder)).
			WithHint("Give the file another name")
	}
	name = filepath.Clean(name)
	path := filepath.Join(to.Folder, name)
	if q.checks.inHome(ResolveExisting(filepath.Dir(path))) {
		return "", op.Denied("file_not_allowed", "%s is in belay's own folder", op.Quote(path)).
			WithHint("Deliver it to another folder")
	}
	err := q.place(item, to, name)
	if errors.Is(err, errTaken) {
		return "", op.Failed(op.CodeFileExists, "%s exists already; the download stays in quarantine as %s",
			op.Quote(path), item.ID).
			WithHint("Choose another name, or remove that file")
	}
	if err != nil {
		return "", diskError(err)
	}
	return path, q.Discard(item.ID)
}

var errTaken = errors.New("the name is taken")

// copyOut works through os.Root, which follows no link out of the folder.
func (q *Quarantine) copyOut(item Item, to Target, name string) error {
	if err := os.MkdirAll(to.Folder, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(to.Folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	source, err := os.Open(q.contentPath(item.ID))
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	// A rename replaces a link itself, and never writes through it.
	written := name
	if to.Overwrite {
		written = filepath.Join(filepath.Dir(name), ".belay-"+rand.Text())
	}
	file, err := root.OpenFile(written, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errTaken
	}
	if err != nil {
		return err
	}
	hash := sha256.New()
	_, err = io.Copy(file, io.TeeReader(source, hash))
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil && hex.EncodeToString(hash.Sum(nil)) != item.SHA256 {
		err = errors.New("the file changed in quarantine after it was checked")
	}
	if err == nil && to.Overwrite {
		err = root.Rename(written, name)
	}
	if err != nil {
		_ = root.Remove(written)
	}
	return err
}
