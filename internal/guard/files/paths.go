package files

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// ResolveExisting resolves the links in as much of path as exists.
func ResolveExisting(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(ResolveExisting(parent), filepath.Base(path))
	}
	return path
}

func within(folder, path string) (relative string, ok bool) {
	relative, err := filepath.Rel(ResolveExisting(folder), path)
	return relative, err == nil && filepath.IsAbs(folder) && filepath.IsLocal(relative)
}

// isHidden reports whether any part of a clean relative path starts with a dot.
func isHidden(relative string) bool {
	return relative != "." && strings.Contains("/"+filepath.ToSlash(relative), "/.")
}

// inHome compares folders by identity, which no link or spelling gets around.
// path has had its links resolved.
func (c Checks) inHome(path string) bool {
	home, err := os.Stat(c.Home)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	for ; ; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, home) {
			return true
		}
		if filepath.Dir(path) == path {
			return false
		}
	}
}

// InHome reports whether a path, which need not exist, leads into belay's own folder.
func InHome(home, path string) bool { return Checks{Home: home}.inHome(ResolveExisting(path)) }
