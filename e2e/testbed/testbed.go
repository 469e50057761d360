// Package testbed starts real applications on free loopback ports and reads their truth
// from their own databases and files. scripts/install-testbeds installs them.
//
// Every start has a private copy of the data, so instances can run side by side. The
// package is for tests and benchmarks only, and must never ask belay what happened.
package testbed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// The account in Gitea, MediaWiki and WordPress. Tryton has the same password.
const (
	User     = "Robin"
	Password = "granite-ledge-route-7"
)

// T is the part of testing.TB that Use needs.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Fatal(...any)
	Error(...any)
}

// Use starts an application for the length of a test:
//
//	gitea := testbed.Use(t, testbed.StartGitea)
func Use[App io.Closer](t T, start func(context.Context) (App, error)) App {
	t.Helper()
	app, err := start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := app.Close(); err != nil {
			t.Error(err)
		}
	})
	return app
}

// installed returns the folder in which scripts/install-testbeds put an application.
func installed(name string) (string, error) {
	cache := os.Getenv("BELAY_DEV_CACHE")
	if cache == "" {
		base := os.Getenv("XDG_CACHE_HOME")
		if base == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return "", err
			}
			base = filepath.Join(home, ".cache")
		}
		cache = filepath.Join(base, "belay-dev")
	}
	dir := filepath.Join(cache, name)
	if _, err := os.Stat(filepath.Join(dir, ".installed")); err != nil {
		return "", fmt.Errorf("%s is not installed in %s; run scripts/install-testbeds %[1]s", name, dir)
	}
	return dir, nil
}

// prepared returns a folder that fill has filled, running it only the first time for this
// recipe. The folder is inside the installation, so a reinstall discards it.
func prepared(install string, recipe []byte, fill func(dir string) error) (string, error) {
	dir := filepath.Join(install, fmt.Sprintf("prepared-%.8x", sha256.Sum256(recipe)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	draft, err := os.MkdirTemp(install, "preparing-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(draft)
	if err := fill(draft); err != nil {
		return "", err
	}
	if err := os.Rename(draft, dir); err != nil {
		if _, lost := os.Stat(dir); lost != nil { // or another test got there first
			return "", err
		}
	}
	return dir, nil
}

// poll calls check until it returns nil, for what offers no signal: a port, a file.
// When ctx ends first, the error has check's last word.
func poll(ctx context.Context, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(25 * time.Millisecond):
		}
	}
}
