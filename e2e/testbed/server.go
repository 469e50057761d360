package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

const (
	startLimit = 2 * time.Minute
	stopGrace  = 5 * time.Second
)

// server is one application's process and its private folder.
type server struct {
	dir     string
	port    Port
	process *os.Process
	exited  chan struct{}
}

// newServer makes the folder, as a copy of template if there is one, and reserves the port.
func newServer(name, template string) (*server, error) {
	port, err := reservePort()
	if err != nil {
		return nil, err
	}
	s := &server{port: port}
	s.dir, err = os.MkdirTemp("", "belay-"+name+"-")
	if err != nil {
		return nil, errors.Join(err, port.Close())
	}
	if template != "" {
		if err := os.CopyFS(s.dir, os.DirFS(template)); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *server) addr() string   { return s.port.Addr() }
func (s *server) origin() string { return "http://" + s.addr() }

func (s *server) path(parts ...string) string {
	return filepath.Join(s.dir, filepath.Join(parts...))
}

// write makes files in the folder, given by slash-separated path.
func (s *server) write(files map[string]string) error {
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(s.path(name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// command runs in the folder, and sees none of the user's settings or proxies.
func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	isolate(cmd)
	return cmd
}

func runToEnd(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// start runs cmd and returns once ready does not fail.
func (s *server) start(ctx context.Context, cmd *exec.Cmd, ready func(context.Context) error) error {
	log, err := os.Create(s.path("server.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		// The parent-death signal follows the spawning thread, so keep it until the end.
		runtime.LockOSThread()
		started <- cmd.Start()
		_ = cmd.Wait() // the log says more than the exit code
		cancel()
		close(exited)
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	if err := poll(ctx, func() error { return ready(ctx) }); err != nil {
		return fmt.Errorf("%s did not come up: %w\n%s", cmd.Path, err, s.Log())
	}
	return nil
}

// answers is a readiness check: a GET of path is answered 200.
func (s *server) answers(path string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.origin()+path, nil)
		if err != nil {
			return err
		}
		return send(request)
	}
}

func send(request *http.Request) error {
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s", request.Method, request.URL, response.Status)
	}
	return nil
}

// Log returns what the application has printed so far.
func (s *server) Log() string {
	log, _ := os.ReadFile(s.path("server.log"))
	return string(log)
}

func (s *server) stop() {
	if s.process == nil {
		return
	}
	signalGroup(s.process, false)
	select {
	case <-s.exited:
	case <-time.After(stopGrace):
	}
	signalGroup(s.process, true) // workers can outlive their parent
	<-s.exited
	s.process = nil
}

// Close stops the application and removes its data.
func (s *server) Close() error {
	s.stop()
	return errors.Join(s.port.Close(), os.RemoveAll(s.dir))
}
