package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"belay/internal/op"
)

const (
	maxFile = 4 << 20   // a file that is sent to the daemon
	maxText = 256 << 10 // a file that a model reads or writes
)

// place is a path that has been judged, under a folder that no link can lead it out of.
type place struct{ root, path string }

func (p place) String() string { return filepath.Join(p.root, p.path) }

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// hidden names, such as .git and .mcp.json, hold credentials and settings that other programs run.
func hidden(name string) bool { return name != "." && strings.HasPrefix(name, ".") }

// isHome reports whether a resolved path is in belay's own folder, however the file system spells it.
func (b *Box) isHome(path string) bool {
	home, _ := os.Stat(b.Home)
	for named := resolve(b.Home); ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); path == named || err == nil && home != nil && os.SameFile(home, info) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
}

// locate judges a name, which starts from one folder and must end in one of roots.
func (b *Box) locate(name, from string, roots ...string) (place, error) {
	path, quoted := filepath.FromSlash(name), op.Quote(op.Clip(name, 200))
	if !filepath.IsAbs(path) {
		path = filepath.Join(from, path)
	}
	path = resolve(filepath.Clean(path))
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return place{}, op.Denied("bad_path", "%s is a link that leads nowhere", quoted).WithHint("Use another name")
	}
	for _, root := range roots {
		root = resolve(root)
		inside, err := filepath.Rel(root, path)
		if err == nil && filepath.IsAbs(root) && filepath.IsLocal(inside) && !b.isHome(path) {
			return place{root, inside}, nil
		}
	}
	return place{}, op.Denied("bad_path", "%s is outside the folder that this agent may use, or among belay's own files", quoted).
		WithHint("Use a path inside %s", op.Quote(from))
}

// named is locate, for a name of the agent's own choosing.
func (b *Box) named(name, from string, roots ...string) (place, error) {
	file, err := b.locate(name, from, roots...)
	if err == nil && slices.ContainsFunc(strings.Split(filepath.ToSlash(file.path), "/"), hidden) {
		err = op.Denied("bad_path", "%s is a hidden file, or in a hidden folder", op.Quote(op.Clip(name, 200))).
			WithHint("Use a name that does not start with a dot")
	}
	return file, err
}

func (b *Box) inWorkspace(name string) (place, error) {
	return b.named(name, b.Base.Workspace, b.Base.Workspace)
}

// readNamed reads a file of the working folder, or else of the workspace, where the agent writes its own.
func (b *Box) readNamed(name string, limit int) ([]byte, error) {
	file, err := b.named(name, b.Base.Dir, b.Base.Workspace, b.Base.Dir)
	if err != nil {
		return nil, err
	}
	data, err := file.read(limit)
	if own, ownErr := b.inWorkspace(name); op.HasCode(err, op.CodeNoFile) && ownErr == nil {
		return own.read(limit)
	}
	return data, err
}

// writable judges where output may go. Outside the workspace, a file that is the user's is never replaced.
func (b *Box) writable(name string) (place, error) {
	file, err := b.named(name, b.Base.Dir, b.Base.Workspace, b.Base.Dir)
	if err != nil {
		return file, err
	}
	_, own := b.saved.Load(file.String())
	info, statErr := os.Stat(file.String())
	if statErr == nil && !info.IsDir() && !own && file.root != resolve(b.Base.Workspace) {
		err = errExists(name)
	}
	return file, err
}

func errExists(name string) error {
	return op.Invalid("exists", "%s exists already", op.Quote(name)).WithHint("Set out to a new name")
}

// deliver saves a result's files. A picture that was given no name is for the model to see.
func (b *Box) deliver(name string, result *op.Result) (images []Image, err error) {
	if file := result.File; file != nil && file.Data != nil {
		result.File = nil
		if file.Path == "" && strings.HasPrefix(file.Type, "image/") {
			images = []Image{{file.Type, file.Data}}
		} else {
			saved, err := b.save(cmp.Or(file.Path, filepath.Base(file.Name)), *file)
			if err != nil {
				return nil, err
			}
			result.File = &op.File{Path: saved, Type: file.Type}
			result.Say(fmt.Sprintf("saved %s (%d bytes)", op.Quote(saved), len(file.Data)))
		}
	}
	files := result.Files
	result.Files = nil
	for _, file := range files {
		if file.Under != "" {
			if file.Path, err = b.saveUnder(file, name == "helper new" || name == "helper learn"); err != nil {
				return images, err
			}
		}
		result.Files = append(result.Files, op.File{Path: file.Path})
	}
	return images, nil
}

func (b *Box) save(name string, made op.File) (string, error) {
	file, err := b.writable(name)
	if _, absent := os.Lstat(file.String()); err == nil && made.New && absent == nil {
		err = errExists(name)
	}
	if err == nil {
		err = file.write(made.Data)
	}
	if err == nil {
		b.saved.Store(file.String(), true)
	}
	return file.String(), err
}

// saveUnder writes hidden files only when belay itself scaffolds the workspace, never for a script.
func (b *Box) saveUnder(file op.File, scaffolding bool) (string, error) {
	name := filepath.Join(file.Under, filepath.FromSlash(file.Path))
	if !scaffolding {
		return b.save(name, file)
	}
	target, err := b.locate(name, b.Base.Workspace, b.Base.Workspace)
	if err == nil {
		err = target.write(file.Data)
	}
	return target.String(), err
}

func (p place) read(limit int) ([]byte, error) {
	var file *os.File
	root, err := os.OpenRoot(p.root)
	if err == nil {
		defer root.Close()
		file, err = root.OpenFile(p.path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a pipe would wait for ever
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, op.Invalid(op.CodeNoFile, "there is no file %s", op.Quote(p.path)).WithHint("Check the path")
	} else if err != nil {
		return nil, op.Invalid("bad_file", "%s cannot be read", op.Quote(p.path)).WithHint("Check the path")
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > int64(limit) {
		return nil, op.Invalid("bad_file", "%s is not a plain file of at most %d KB", op.Quote(p.path), limit>>10).
			WithHint("Name another")
	}
	return io.ReadAll(io.LimitReader(file, int64(limit)))
}

func (p place) write(data []byte) error {
	var root *os.Root
	err := os.MkdirAll(p.root, 0o777)
	if err == nil {
		root, err = os.OpenRoot(p.root)
	}
	if err == nil {
		defer root.Close()
		err = root.MkdirAll(filepath.Dir(p.path), 0o777)
	}
	var file *os.File
	if err == nil {
		file, err = root.OpenFile(p.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NONBLOCK, 0o666)
	}
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return op.Failed("bad_file", "%s could not be saved: %s", op.Quote(p.path), op.Quote(err.Error())).
			WithHint("Use another name")
	}
	return nil
}
