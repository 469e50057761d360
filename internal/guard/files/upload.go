package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"belay/internal/op"
)

// Uploads checks files on their way to a site.
type Uploads struct {
	Checks
	// Folders are the absolute paths that the policy names. With none, it is the
	// caller's working folder, less hidden files and keys.
	Folders []string
	// Staging is where the private copies go. Chrome must be able to read it.
	Staging string
}

// Staged is a checked copy of a file, under the same name.
type Staged struct {
	Report
	Path string `json:"-"`
}

// Remove deletes the copy. Chrome reads it only when the form is sent, so keep
// it until the session ends.
func (s *Staged) Remove() error { return os.RemoveAll(filepath.Dir(s.Path)) }

// Stage copies the file at path, which may be relative to the caller's absolute
// workdir, and checks the copy.
func (u Uploads) Stage(ctx context.Context, workdir, path string) (*Staged, error) {
	if !filepath.IsAbs(path) {
		if !filepath.IsAbs(workdir) {
			return nil, op.Invalid(op.CodeNoFile, "%s is relative, and the working folder is not known",
				op.Quote(path)).
				WithHint("Give the whole path")
		}
		path = workdir + string(filepath.Separator) + path // not cleaned: ".." follows links
	}
	source, problem := u.open(workdir, path)
	if problem != nil {
		return nil, problem
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(u.Staging, 0o700); err != nil {
		return nil, diskError(err)
	}
	dir, err := os.MkdirTemp(u.Staging, "upload-")
	if err != nil {
		return nil, diskError(err)
	}
	name := filepath.Base(path)
	staged := &Staged{Path: filepath.Join(dir, name)}
	// One byte more than the limit shows a file that grew meanwhile.
	if err := writeNew(staged.Path, io.LimitReader(source, u.maxSize()+1)); err != nil {
		problem = diskError(err)
	} else {
		staged.Report, _, problem = u.examine(ctx, staged.Path, name)
	}
	if problem == nil && len(staged.Sensitive) > 0 {
		problem = op.Denied("sensitive_file", "%s holds %s", op.Quote(name), strings.Join(staged.Sensitive, " and ")).
			WithHint("Upload a copy without it, or hand the upload to a person")
	}
	if problem != nil {
		_ = staged.Remove()
		return nil, problem
	}
	return staged, nil
}

func (u Uploads) open(workdir, path string) (*os.File, *op.Error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		// Whether a file exists outside the folders is not the caller's to learn.
		if problem := u.permit(workdir, ResolveExisting(filepath.Clean(path))); problem != nil {
			return nil, problem
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, op.Invalid(op.CodeNoFile, "there is no file %s", op.Quote(filepath.Clean(path))).
				WithHint("Check the path; a relative one starts at the working folder")
		}
		return nil, diskError(err)
	}
	if problem := u.permit(workdir, resolved); problem != nil {
		return nil, problem
	}
	notRegular := op.Invalid("not_a_file", "%s is not an ordinary file", op.Quote(path)).WithHint("Name one file")
	before, err := os.Lstat(resolved)
	if err != nil || !before.Mode().IsRegular() {
		return nil, notRegular
	}
	if before.Size() > u.maxSize() {
		return nil, u.tooLarge(filepath.Base(path))
	}
	file, err := openWithoutLinks(resolved)
	if err != nil {
		return nil, diskError(err)
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(before, opened) {
		_ = file.Close()
		return nil, notRegular
	}
	return file, nil
}

// openWithoutLinks opens a resolved path one folder at a time, so that a link
// put in since it was judged cannot lead elsewhere.
func openWithoutLinks(path string) (*os.File, error) {
	top := filepath.VolumeName(path) + string(filepath.Separator)
	parts := strings.Split(path[len(top):], string(filepath.Separator))
	dir, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	changed := &fs.PathError{Op: "open", Path: path, Err: errors.New("it changed while it was opened")}
	for _, part := range parts[:len(parts)-1] {
		next, err := dir.OpenRoot(part)
		if errors.Is(err, fs.ErrPermission) {
			// A folder that can be passed but not listed cannot be held open.
			return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		}
		if err != nil {
			return nil, err
		}
		opened, err := next.Stat(".")
		same := err == nil && isEntry(dir, part, opened)
		_ = dir.Close()
		dir = next
		if !same {
			return nil, changed
		}
	}
	// Without O_NONBLOCK, a pipe put in the file's place would hang the open.
	return dir.OpenFile(parts[len(parts)-1], os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func isEntry(dir *os.Root, name string, opened fs.FileInfo) bool {
	entry, err := dir.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}

// permit judges a path whose links have been resolved.
func (u Uploads) permit(workdir, path string) *op.Error {
	deny := func(why string) *op.Error {
		return op.Denied("file_not_allowed", "%s %s", op.Quote(filepath.Base(path)), why)
	}
	const hint = "The operator can name its folder in policy.yaml"
	if u.inHome(path) {
		return deny("is in belay's own folder").WithHint("Nothing there can be uploaded")
	}
	for _, folder := range u.Folders {
		if _, ok := within(folder, path); ok {
			return nil
		}
	}
	if len(u.Folders) > 0 {
		return deny("is outside the folders that the policy names: " + strings.Join(u.Folders, ", ")).WithHint(hint)
	}
	relative, ok := within(workdir, path)
	if !ok || filepath.Dir(ResolveExisting(workdir)) == ResolveExisting(workdir) {
		return deny("is outside the working folder").WithHint(hint)
	}
	if isHidden(relative) || holdsKeys(path) {
		return deny("is a hidden file or a key").WithHint(hint)
	}
	return nil
}

// holdsKeys looks at the whole path, because the caller picks the working folder.
func holdsKeys(path string) bool {
	path = strings.ToLower(filepath.ToSlash(path))
	for part := range strings.SplitSeq(path, "/") {
		switch part {
		case ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config", ".git", ".mozilla",
			".password-store", "keyrings", "keychains", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
			"credentials.json", "operator.token":
			return true
		}
	}
	switch extension(path) {
	case "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "env", "tfstate":
		return true
	}
	return false
}

// writeNew makes a private file.
func writeNew(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
