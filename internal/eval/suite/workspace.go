package suite

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"belay/internal/eval/suite/cases"
)

// walkWorkspace visits each file of a case's workspace, but not its history or evidence.
func walkWorkspace(c *cases.Case, visit func(name string, data []byte) error) error {
	if c.Workspace == "" {
		return nil
	}
	files := os.DirFS(c.Path(c.Workspace))
	if c.Files != nil {
		files, _ = fs.Sub(c.Files, c.Workspace) // the built-in cases name a valid path
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == ".git" || name == "evidence" || name == "node_modules") {
			return fs.SkipDir
		} else if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return visit(name, data)
	})
}

func workspaceDigest(c *cases.Case) string {
	hash := sha256.New()
	_ = walkWorkspace(c, func(name string, data []byte) error { // a trial reports what cannot be read
		_, err := fmt.Fprintf(hash, "%q %q", name, data)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// copyWorkspace gives the trial its own helpers, aimed at its own origin, so that no trial learns from another.
func (t *trial) copyWorkspace(to string) error {
	return walkWorkspace(t.Case, func(name string, data []byte) error {
		if ending := path.Ext(name); ending == ".ts" || ending == ".md" {
			data = []byte(t.Moved(string(data), t.values))
		}
		target := filepath.Join(to, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		return os.WriteFile(target, data, 0o666)
	})
}
