// Package home says where belay keeps its state, and locks and replaces its files. It must never read that state.
package home

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"belay/internal/op"
)

// maxSocketPath is the longest socket path that every platform accepts.
const maxSocketPath = 100

// Dir is the folder that holds all state, configuration and the daemon's socket.
type Dir string

// Locate gives BELAY_HOME, or the platform's usual folder.
func Locate() (Dir, error) {
	path := os.Getenv("BELAY_HOME")
	if path == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", op.Failed("no_home", "there is no folder for belay's state: %v", err).WithHint("Set BELAY_HOME")
		}
		path = filepath.Join(config, "belay")
	}
	absolute, err := filepath.Abs(path)
	return Dir(absolute), err
}

// Create makes the folders that the daemon needs, for this user alone.
func (d Dir) Create() error {
	for _, path := range []string{string(d), filepath.Dir(d.Socket())} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return op.Failed("no_home", "belay cannot keep its state: %v", err).
				WithHint("Set BELAY_HOME to a folder that you can write")
		}
	}
	// Only a folder's owner may do this, so one that someone else prepared is refused.
	if err := os.Chmod(filepath.Dir(d.Socket()), 0o700); err != nil {
		return op.Failed("no_home", "the socket's folder is not private: %v", err).
			WithHint("Remove it, or set BELAY_HOME")
	}
	return nil
}

// Join is a path inside the folder.
func (d Dir) Join(names ...string) string {
	return filepath.Join(append([]string{string(d)}, names...)...)
}

// Socket is where the daemon listens. A home too deep for a socket gets a private temporary folder.
func (d Dir) Socket() string {
	if path := d.Join("run", "daemon.sock"); len(path) <= maxSocketPath {
		return path
	}
	sum := sha256.Sum256([]byte(d))
	name := filepath.Join(fmt.Sprintf("belay-%d-%s", os.Getuid(), hex.EncodeToString(sum[:6])), "daemon.sock")
	if os.PathSeparator == '/' {
		return filepath.Join("/tmp", name) // not TMPDIR, which differs between callers and may be as deep
	}
	return filepath.Join(os.TempDir(), name)
}

// Lock is held by the running daemon.
func (d Dir) Lock() string { return d.Join("daemon.lock") }

// Log is the daemon's log.
func (d Dir) Log() string { return d.Join("daemon.log") }

// Token holds what every operator's command must present.
func (d Dir) Token() string { return d.Join("operator.token") }

// Policy is the operator's policy file.
func (d Dir) Policy() string { return d.Join("policy.yaml") }

// Database holds runs, approvals, the ledger and steps.
func (d Dir) Database() string { return d.Join("belay.db") }

// Queue is River's file while the home's own queue is being worked.
func (d Dir) Queue() string { return d.Join("queue.db") }

// Profiles holds the temporary profiles of running browsers.
func (d Dir) Profiles() string { return d.Join("profiles") }

// Quarantine holds each tenant's downloads until they are delivered.
func (d Dir) Quarantine() string { return d.Join("quarantine") }

// Uploads holds the checked copies of files that open sessions have attached.
func (d Dir) Uploads() string { return d.Join("uploads") }

// IsDefault reports whether this is the platform's usual folder.
func (d Dir) IsDefault() bool {
	config, err := os.UserConfigDir()
	return err == nil && string(d) == filepath.Join(config, "belay")
}
