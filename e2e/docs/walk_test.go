//go:build unix

package docs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
)

const (
	// setUp is the page whose first transcript comes before each other page's.
	setUp       = "docs/demo-site.md"
	trytonGuide = "examples/tryton/README.md"
	// serverAddr is where the pages say that belay serve listens.
	serverAddr = "127.0.0.1:8750"
	// stepLimit ends a command, or a loop, that waits for what will never come.
	stepLimit = 3 * time.Minute
)

// requestsMade is how many purchase requests each page's walk-through leaves on the site.
var requestsMade = map[string]int{
	"docs/agents.md": 1, "docs/tasks.md": 2, "docs/helpers.md": 2,
	"docs/policy.md": 0, "docs/batches.md": 5, "docs/server.md": 1, "docs/evaluation.md": 0, setUp: 0,
}

func TestWalkThroughs(t *testing.T) {
	pages := readPages(t)
	first := pages[setUp].transcripts()[0]
	for path, p := range pages {
		// Each of these needs its own sites, so it has its own test.
		if path == invoicesGuide || path == trytonGuide || path == "README.md" {
			continue
		}
		steps := slices.Concat(p.transcripts()...)
		want, listed := requestsMade[path]
		if listed != (len(steps) > 0) {
			t.Errorf("%s has %d steps, which requestsMade does not expect", path, len(steps))
		}
		if !listed {
			continue
		}
		if path != setUp {
			steps = slices.Concat(first, steps)
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			for _, s := range steps {
				r.follow(s)
			}
			if state := r.site.State(); len(state.Requests) != want || state.Writes["POST /requests"] != want {
				t.Errorf("the site got %v and has %+v, want %d requests", state.Writes, state.Requests, want)
			}
		})
	}
}

// reader is someone with a checkout, an empty home and the demo site, who types what a page says.
type reader struct {
	t        *testing.T
	belay    *harness.Belay
	site     *demo.Site
	shell    *interp.Runner
	ports    map[string]string // the pages' addresses, and the free ones that stand for them
	operator bool
	printed  output
}

// output takes both streams of every command of a pipeline.
type output struct {
	sync.Mutex
	text []byte
}

func (o *output) Write(data []byte) (int, error) {
	o.Lock()
	defer o.Unlock()
	o.text = append(o.text, data...)
	return len(data), nil
}

func newReader(t *testing.T) *reader {
	r := &reader{t: t, belay: harness.New(t), site: demo.New()}
	server := httptest.NewServer(r.site)
	t.Cleanup(func() { testbed.HangUp(server) })
	byName := strings.NewReplacer("127.0.0.1", "localhost").Replace
	site := server.Listener.Addr().String()
	r.ports = map[string]string{demo.DefaultAddr: site, byName(demo.DefaultAddr): byName(site)}
	err := fs.WalkDir(os.DirFS(root), "examples", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(path, ".results.") {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, path))
		r.belay.Write(path, r.onFreePorts(string(content)))
		return err
	})
	if err == nil {
		r.shell, err = interp.New(interp.Dir(r.belay.Dir), interp.Env(expand.ListEnviron(r.belay.Command().Env...)),
			interp.StdIO(nil, &r.printed, &r.printed), interp.ExecHandlers(r.programs))
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reader) onFreePorts(text string) string {
	for printed, free := range r.ports {
		text = strings.ReplaceAll(text, printed, free)
	}
	return text
}

func (r *reader) follow(s step) {
	script, err := syntax.NewParser().Parse(strings.NewReader(r.onFreePorts(s.command)), s.place)
	if err != nil {
		r.t.Fatal(err)
	}
	r.operator, r.printed.text = s.asOperator(), nil
	ctx, cancel := context.WithTimeout(r.t.Context(), stepLimit)
	defer cancel()
	var exit interp.ExitStatus
	for _, statement := range script.Stmts {
		statement.Background = false // serve returns once it listens
		if err := r.shell.Run(ctx, statement); err != nil && !errors.As(err, &exit) {
			r.t.Fatalf("%s: %s: %v", s.place, s.command, err)
		}
	}
	printed, shown := string(r.printed.text), r.onFreePorts(s.shown)
	r.t.Logf("$ %s%s", s.command, printed)
	if int(exit) != s.exit() {
		r.t.Fatalf("%s: the exit code is %d, and the page says %d", s.place, exit, s.exit())
	}
	if !fits(shown, printed) {
		r.t.Errorf("%s: the page shows instead:\n%s", s.place, shown)
	}
}

// programs finds belay in the test binary, and stands in for curl, which a machine may lack.
func (r *reader) programs(next interp.ExecHandlerFunc) interp.ExecHandlerFunc {
	return func(ctx context.Context, words []string) error {
		shell := interp.HandlerCtx(ctx)
		switch words[0] {
		case "curl":
			return r.curl(ctx, shell.Stdout, words[1:])
		case "belay":
			return r.runBelay(ctx, shell, words[1:])
		}
		return next(ctx, words)
	}
}

func (r *reader) runBelay(ctx context.Context, shell interp.HandlerContext, words []string) error {
	caller := r.belay
	for name, variable := range shell.Env.Each {
		if variable.Exported && strings.HasPrefix(name, "BELAY_") {
			caller = caller.With(name + "=" + variable.String())
		}
	}
	if r.operator && shell.Env.Get("BELAY_TOKEN").String() == "" { // as a terminal would make it
		caller = caller.Operator()
	}
	command := caller.Command(words...)
	command.Dir = shell.Dir
	if words[0] == "serve" {
		return r.serve(command, shell.Stdout)
	}
	command.Stdin, command.Stdout, command.Stderr = shell.Stdin, shell.Stdout, shell.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	err := command.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return interp.ExitStatus(exit.ExitCode())
	}
	return err
}

// serve starts the server on a free port, and passes on its first line.
func (r *reader) serve(command *exec.Cmd, out io.Writer) error {
	command.Args = append(command.Args, "--listen", "127.0.0.1:0")
	stdout, err := command.StdoutPipe()
	err = errors.Join(err, command.Start())
	if err != nil {
		return err
	}
	r.t.Cleanup(func() { _ = command.Process.Signal(syscall.SIGTERM); _ = command.Wait() })
	line, err := bufio.NewReader(stdout).ReadString('\n')
	r.ports[serverAddr] = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(line)
	if r.ports[serverAddr] == "" {
		return fmt.Errorf("it printed %q: %w", line, err)
	}
	_, err = io.WriteString(out, line)
	return err
}

// curl knows the flags that the pages use, and reaches only this reader's servers.
func (r *reader) curl(ctx context.Context, out io.Writer, words []string) error {
	flags := pflag.NewFlagSet("curl", pflag.ContinueOnError)
	flags.BoolP("silent", "s", false, "")
	headers, body := flags.StringArrayP("header", "H", nil, ""), flags.StringP("data", "d", "", "")
	method := flags.StringP("request", "X", http.MethodGet, "")
	if err := flags.Parse(words); err != nil {
		return err
	}
	if flags.Changed("data") {
		*method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, *method, flags.Arg(0), strings.NewReader(*body))
	if err != nil {
		return err
	}
	if host := request.URL.Host; host != r.ports[serverAddr] && host != r.ports[demo.DefaultAddr] {
		return fmt.Errorf("%s is no server of this test's", host)
	}
	if flags.Changed("data") {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for _, header := range *headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(out, response.Body)
	return err
}
