// Package helper lets an agent extend belay. It runs scripts and helpers in the
// sandbox, suspends them at approvals, proves helpers and learns them from runs.
//
// It must never act on a page but through its Host, write into a workspace
// itself (the caller's own process does), run git, or send a held write.
package helper

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"belay/internal/op"
	"belay/internal/platform/home"
)

const (
	maxSource  = 1 << 20
	maxSources = 400
	maxUpload  = 25 << 20
	typesFile  = "belay.d.ts"
)

// workspace is a folder that the agent may edit, and so is trusted in nothing.
type workspace struct {
	dir  string
	home home.Dir
}

func fileOf(name string) string { return "helpers/" + name + ".ts" }

func checkName(name string) error {
	odd := strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("-_.", r)
	})
	if odd || name == "" || len(name) > 100 || name[0] == '.' || name[0] == '-' {
		return op.Invalid(op.CodeBadName, "%s is not a name for a helper", op.Quote(op.Clip(name, 80))).
			WithHint("Use letters, digits, - and _")
	}
	return nil
}

func (w workspace) open() (*os.Root, error) {
	if !filepath.IsAbs(w.dir) {
		return nil, op.Invalid("no_workspace", "this call has no workspace").WithHint("Set BELAY_WORKSPACE")
	}
	root, err := os.OpenRoot(w.dir)
	if err != nil {
		return nil, op.Invalid(op.CodeNoFile, "there is no workspace at %s", op.Quote(w.dir)).
			WithHint("Make one with belay helper new NAME, or set BELAY_WORKSPACE")
	}
	self, err := root.Stat(".")
	state, _ := filepath.EvalSymlinks(string(w.home))
	for dir := state; err == nil && dir != ""; dir = parentOf(dir) {
		if other, statErr := os.Stat(dir); statErr == nil && os.SameFile(self, other) {
			err = op.Denied("bad_workspace", "the workspace holds belay's own state").
				WithHint("Set BELAY_WORKSPACE to a folder of its own")
		}
	}
	if err != nil {
		root.Close()
		return nil, err
	}
	return root, nil
}

// parentOf is "" at the top.
func parentOf(dir string) string {
	if parent := filepath.Dir(dir); parent != dir {
		return parent
	}
	return ""
}

// read gives a regular file of the workspace. No path or link leads out of it.
func (w workspace) read(name string, limit int64) ([]byte, error) {
	root, err := w.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	quoted := op.Quote(op.Clip(name, 200))
	// A caller names its own workspace, so data is read only from a folder that is one.
	if ext := path.Ext(name); ext != ".ts" && ext != ".js" && !exists(root, "helpers") && !exists(root, typesFile) {
		return nil, op.Invalid(op.CodeNoFile, "%s is not a workspace", op.Quote(w.dir)).
			WithHint("Make one with belay helper new NAME")
	}
	// Without O_NONBLOCK, opening a pipe would wait for ever.
	file, err := root.OpenFile(filepath.FromSlash(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, op.Invalid(op.CodeNoFile, "the workspace has no %s", quoted)
	} else if err != nil {
		return nil, op.Invalid("bad_import", "%s is outside the workspace, or cannot be read", quoted).
			WithHint("Copy it into the workspace; a link may not lead out")
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, op.Invalid("bad_import", "%s is not a plain file", quoted)
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, op.Invalid(op.CodeTooLarge, "%s is larger than %d MB", quoted, limit>>20)
	}
	return data, err
}

func exists(root *os.Root, name string) bool {
	_, err := root.Lstat(name)
	return err == nil
}

func (w workspace) has(name string) bool {
	root, err := w.open()
	if err != nil {
		return false
	}
	defer root.Close()
	return exists(root, name)
}

// names lists the helpers.
func (w workspace) names() ([]string, error) {
	root, err := w.open()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat("helpers"); err != nil || !info.IsDir() {
		return nil, nil //nolint:nilerr // it has no helpers yet
	}
	entries, err := fs.ReadDir(root.FS(), "helpers")
	var names []string
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), ".ts")
		if ok && checkName(name) == nil && !strings.HasSuffix(name, ".d") {
			names = append(names, name)
		}
	}
	return names, err
}

// file is a file for the caller to write into the workspace.
func (w workspace) file(name, content string) op.File {
	return op.File{Under: w.dir, Path: name, Data: []byte(content)}
}
