package suite

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"belay/internal/eval/demo"
	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/front"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
)

const (
	serveTimeout = 3 * time.Minute
	stopTimeout  = 15 * time.Second
)

// site is the application that one lane's trials take turns on.
type site struct {
	served struct {
		URL      string `json:"url"`
		Database string `json:"database"`
	}
	snapshot string // taken when it was first served
	failure  error
	stops    []func()
	pace     front.Pace
}

// siteKey is the same for turns that share a site, and empty for one that has its own.
func siteKey(t turn) string {
	switch {
	case t.Broken != nil || t.recording != nil:
		return ""
	case t.Site.Serve != nil:
		return fmt.Sprintf("%q %q", t.Dir, t.Site.Serve)
	}
	return strings.Replace(t.Site.URL, "//localhost", "//127.0.0.1", 1)
}

// reset gives the site as the case wants to find it.
func (s *site) reset(ctx context.Context, c *cases.Case, values cases.Values) (*backend, error) {
	if s.served.URL == "" && s.failure == nil {
		s.failure = s.open(ctx, c)
	}
	if s.failure != nil {
		return nil, fmt.Errorf("the site could not be started: %w", s.failure)
	}
	b := &backend{
		origin:   s.served.URL,
		database: cmp.Or(c.Path(c.Site.Database), s.served.Database),
		dir:      c.Dir,
		values:   values,
	}
	if live := c.Site.Live; live != nil {
		b.readOnly, b.wait = !live.Writes, func(ctx context.Context) bool { return s.pace.Wait(ctx, live.Rate) }
	}
	var err error
	if snapshot := cmp.Or(c.Path(c.Site.Snapshot), s.snapshot); snapshot != "" {
		err = restoreDatabase(ctx, snapshot, b.database)
	} else if c.Site.Serve != nil && c.Site.Reset == nil {
		err = errors.New("the site names no database and has no reset")
	}
	if c.Site.Reset != nil && err == nil {
		err = b.change(ctx, *c.Site.Reset)
	}
	for _, step := range c.Setup {
		if err == nil {
			err = b.change(ctx, step)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the reset failed: %w", err)
	}
	return b, nil
}

func (s *site) open(ctx context.Context, c *cases.Case) error {
	switch {
	case c.Site.Builtin != "":
		listener, err := listenLoopback()
		if err != nil {
			return err
		}
		server := &http.Server{Handler: demo.New(), ReadHeaderTimeout: time.Minute}
		go server.Serve(listener) //nolint:errcheck // it ends when it is closed
		s.served.URL = "http://" + listener.Addr().String()
		s.stops = append(s.stops, func() { server.Close() })
	case c.Site.Serve != nil:
		return s.serve(ctx, c)
	default:
		s.served.URL = c.Site.URL
	}
	return nil
}

// findProgram looks from a case's folder, on the PATH, and beside belay itself.
func findProgram(dir, name string) (string, error) {
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	path, err := exec.LookPath(name)
	if self, _ := os.Executable(); err != nil && filepath.Base(name) == name {
		if beside, besideErr := exec.LookPath(filepath.Join(filepath.Dir(self), name)); besideErr == nil {
			return beside, nil
		}
	}
	if err != nil && strings.Contains(filepath.Base(name), " ") {
		return "", fmt.Errorf("%w; write a command as a list of words", err)
	}
	return path, err
}

func (s *site) serve(ctx context.Context, c *cases.Case) error {
	program, err := findProgram(c.Dir, c.Site.Serve[0])
	if err != nil {
		return fmt.Errorf("%w. %s", err, c.Site.Hint)
	}
	var complaint strings.Builder
	command := exec.Command(program, c.Site.Serve[1:]...)
	command.Dir, command.Stderr, command.WaitDelay = c.Dir, &complaint, time.Second
	command.Env = home.WithoutFleet(command.Environ())
	input, inErr := command.StdinPipe()
	output, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	stop := func() {
		input.Close()
		defer time.AfterFunc(stopTimeout, func() { _ = command.Process.Kill() }).Stop()
		_ = command.Wait() // its work is over
	}
	ctx, cancel := context.WithTimeout(ctx, serveTimeout)
	defer cancel()
	disarm := context.AfterFunc(ctx, func() { output.Close() })
	lines := bufio.NewReader(output)
	line, _ := lines.ReadBytes('\n')
	disarm()
	go lines.WriteTo(io.Discard)        //nolint:errcheck // only so that it never blocks on its output
	_ = json.Unmarshal(line, &s.served) // the URL is checked next
	if origin, err := policy.ParseOrigin(s.served.URL); err != nil || origin.Class() != policy.Loopback {
		stop()
		return fmt.Errorf(`%s did not print {"url": a loopback origin}: %s. %s`, c.Site.Serve[0],
			op.Quote(op.Clip(strings.TrimSpace(string(line)+complaint.String()), 400)), c.Site.Hint)
	}
	s.served.URL = strings.TrimSuffix(s.served.URL, "/")
	s.served.Database = c.Path(s.served.Database)
	s.stops = append(s.stops, stop)
	if s.served.Database == "" {
		return nil
	}
	folder, err := os.MkdirTemp("", "belay-snapshot-")
	if err != nil {
		return err
	}
	s.snapshot = filepath.Join(folder, "snapshot.db")
	s.stops = append(s.stops, func() { os.RemoveAll(folder) })
	return copyDatabase(ctx, s.served.Database, s.snapshot)
}

func (s *site) close() {
	for _, stop := range s.stops {
		stop()
	}
}

func listenLoopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
