// Package confine runs a coding agent where it can write only the folders that it
// is given, and can reach only belay and a proxy to named hosts. It must never run
// a command with less than that: what the OS cannot enforce, it refuses.
package confine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// StageCommand is the hidden command with which belay starts itself inside. Its arguments go to Stage.
const StageCommand = "confine-stage"

// Config says what a confined command may do.
type Config struct {
	Command []string
	// Daemon makes the command's calls to belay. Its binding's workspace is writable, and must exist.
	Daemon wire.Client
	Write  []string // further folders and files that it may write
	Hide   []string // further folders and files that it may not read
	Hosts  []string // origins that the proxy reaches; a bare host means https

	Stdin, Stdout, Stderr *os.File

	maxABI int // lets a test stand on an older Landlock
}

// Outcome is how a confined command ended.
type Outcome struct {
	Exit    int      // 128 and the signal's number, if one ended it
	Blocked []string // the origins that the proxy refused
}

// plan is what the first stage inside needs to know. Every path is absolute and holds no link.
type plan struct {
	ABI       int
	Write     []string
	Hide      []string
	Workspace string
	Proxy     string // the proxy's credentials, or "" for no proxy
}

func unenforceable(format string, args ...any) *op.Error {
	return op.Denied("cannot_confine", "the command was not run, as it cannot be confined here: "+format, args...).
		WithHint("Confining needs Linux 6.12 or later, with Landlock and user namespaces")
}

// folders resolves what may be written and what is hidden, and refuses to let them overlap.
func (c Config) folders(scratch string) (write, hide []string, err error) {
	for _, path := range slices.Concat([]string{c.Daemon.Binding.Workspace, scratch}, c.Write) {
		if _, err := os.Stat(path); err != nil {
			return nil, nil, op.Invalid("bad_argument", "%s cannot be made writable: %v", op.Quote(path),
				errors.Unwrap(err)).
				WithHint("Create it first")
		}
		write = append(write, Resolve(path))
	}
	state := c.Daemon.Home
	for _, path := range slices.Concat([]string{string(state), filepath.Dir(state.Socket())},
		privateFolders(), c.Hide) {
		hide = append(hide, Resolve(path))
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	for _, w := range write {
		for _, h := range hide {
			if within(h, w) || within(w, h) {
				return nil, nil, op.Invalid("bad_argument", "%s cannot be writable, as it overlaps %s, which the command may not read", op.Quote(w), op.Quote(h)).
					WithHint("Name a narrower folder")
			}
		}
		if within(Resolve(self), w) {
			return nil, nil, op.Invalid("bad_argument", "%s cannot be writable, as belay itself is in it", op.Quote(w)).
				WithHint("Name a narrower folder, or move belay")
		}
	}
	return write, hide, nil
}

// Resolve makes a path absolute and free of links, as far as it exists.
func Resolve(path string) string {
	path, _ = filepath.Abs(path)
	return files.ResolveExisting(path)
}

// within reports whether path is folder, or is under it.
func within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// environment is the caller's, less its token and whatever leads to a browser or another proxy.
func environment(inherited []string, workspace, scratch string) []string {
	kept := slices.DeleteFunc(home.WithoutFleet(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return strings.HasSuffix(strings.ToUpper(name), "_PROXY") ||
			slices.Contains([]string{"BELAY_TOKEN", "BELAY_CDP", "BELAY_SERVER", wire.RelayVariable}, name)
	})
	return append(kept, "BELAY_WORKSPACE="+workspace, "TMPDIR="+scratch)
}
