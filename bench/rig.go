package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// settings are the command line's.
type settings struct {
	runs                 int
	chrome, shell, belay string
	*summary
}

// fewerRuns is for work that takes a second or more.
func (s settings) fewerRuns() int { return (s.runs + 1) / 2 }

// fewestRuns is for rounds that take several seconds.
func (s settings) fewestRuns() int { return (s.runs + 2) / 3 }

func (s *settings) resolve() (err error) {
	if s.runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	s.chrome, err = absoluteProgram(s.chrome)
	if err != nil {
		return fmt.Errorf("%w; name a browser with -chrome", err)
	}
	s.belay, err = absoluteProgram(s.belay)
	if err != nil {
		return fmt.Errorf("%w; run make build", err)
	}
	return nil
}

func absoluteProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (s settings) describe(ctx context.Context) string {
	// A browser that cannot run fails the first workload.
	version, _ := exec.CommandContext(ctx, s.chrome, "--version").Output()
	return fmt.Sprintf("%s (%s)\n%s/%s, %d cores. Times are medians in ms, with the fastest and slowest run.",
		strings.TrimSpace(string(version)), s.chrome, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
}

// rig is what one workload has to itself: a site, a scratch folder and the tools that it starts.
type rig struct {
	settings
	site    *site
	origin  string
	scratch string
	closers []func() error
}

func newRig(s settings) (*rig, error) {
	scratch, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{settings: s, site: &site{}, scratch: scratch}
	server := httptest.NewServer(r.site.handler())
	r.origin = server.URL
	r.atClose(func() error { server.Close(); return os.RemoveAll(scratch) })
	return r, nil
}

func (r *rig) atClose(closer func() error) { r.closers = append(r.closers, closer) }

func (r *rig) close() (err error) {
	for _, closer := range slices.Backward(r.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// newHome makes a tool a home folder, and gives an environment with none of the user's settings or proxies.
func (r *rig) newHome() (dir string, env []string, err error) {
	dir, err = os.MkdirTemp(r.scratch, "")
	return dir, []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "NO_UPDATE_NOTIFIER=1"}, err
}
