// Package pack carries a workspace to a process that cannot read it, as one
// value with one hash. It must never follow a link, or write outside the folder that it is given.
package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/op"
)

const (
	format = 1
	// MaxSize bounds the files of a pack together, in bytes.
	MaxSize = 8 << 20
	// MaxFiles bounds their number.
	MaxFiles = 2000
)

// Pack is a workspace's files. Equal files give equal bytes.
type Pack []byte

type contents struct {
	Format int               `json:"format"`
	Files  map[string][]byte `json:"files"`
}

// Read packs a workspace, without its evidence, its hidden files and node_modules. One that is missing is empty.
func Read(workspace string) (Pack, error) {
	packed, size := contents{format, map[string][]byte{}}, int64(0)
	root, err := os.OpenRoot(workspace)
	if errors.Is(err, fs.ErrNotExist) {
		return json.Marshal(packed)
	} else if err != nil {
		return nil, unreadable(workspace, err)
	}
	defer root.Close()
	if !isWorkspace(root) { // a caller names the folder, which may be any
		return json.Marshal(packed)
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		leftOut := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || name == "evidence"
		if leftOut && entry.IsDir() {
			return fs.SkipDir
		} else if leftOut || !entry.Type().IsRegular() {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		if size > MaxSize || len(packed.Files) == MaxFiles {
			return errTooLarge()
		}
		packed.Files[name], err = root.ReadFile(name)
		return err
	})
	if op.HasCode(err, op.CodeTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, unreadable(workspace, err)
	}
	return json.Marshal(packed)
}

func isWorkspace(root *os.Root) bool {
	info, err := root.Lstat("helpers")
	return err == nil && info.IsDir()
}

// Hash names the pack.
func (p Pack) Hash() string {
	sum := sha256.Sum256(p)
	return hex.EncodeToString(sum[:])
}

// Place gives a workspace with the pack's files: a folder in parent, named by its hash.
// It has that name only once it is whole.
func (p Pack) Place(parent string) (workspace string, err error) {
	workspace = filepath.Join(parent, p.Hash())
	if _, err := os.Stat(workspace); err == nil {
		return workspace, nil
	}
	files, err := p.files()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", err
	}
	draft, err := os.MkdirTemp(parent, "new-*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	for name, data := range files {
		path := filepath.Join(draft, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
			return "", op.Invalid("bad_workspace", "the workspace's %s cannot be kept", op.Quote(op.Clip(name, 200))).
				WithHint("Rename it")
		}
	}
	if err := os.Rename(draft, workspace); err != nil {
		if _, placedMeanwhile := os.Stat(workspace); placedMeanwhile != nil {
			return "", err
		}
	}
	return workspace, nil
}

func (p Pack) files() (map[string][]byte, error) {
	var packed contents
	if json.Unmarshal(p, &packed) != nil || packed.Format != format {
		return nil, op.Invalid("bad_workspace", "the packed workspace is damaged, or of another version of belay").
			WithHint("Use the same version on each machine")
	}
	size := 0
	for name, data := range packed.Files {
		size += len(data)
		if size > MaxSize || len(packed.Files) > MaxFiles {
			return nil, errTooLarge()
		}
		if _, err := filepath.Localize(name); err != nil {
			return nil, op.Invalid("bad_workspace", "the packed workspace names %s, which is outside it",
				op.Quote(op.Clip(name, 200)))
		}
	}
	return packed.Files, nil
}

func errTooLarge() error {
	return op.Invalid(op.CodeTooLarge, "the workspace has more than %d MB or %d files", MaxSize>>20, MaxFiles).
		WithHint("Move out what its helpers do not need")
}

func unreadable(workspace string, err error) error {
	return op.Invalid("bad_workspace", "the workspace %s cannot be read: %v", op.Quote(workspace), err).
		WithHint("Check BELAY_WORKSPACE")
}
