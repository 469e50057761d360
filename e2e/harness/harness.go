// Package harness runs belay in tests as a user does: as a process, with a real
// daemon and real Chromium. The test binary stands in for belay's own, so that
// no second build is needed and build tags carry over.
package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"belay/internal/front/cli"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

const sharedHomeVariable = "BELAY_TEST_SHARED_HOME"

var sessions atomic.Int64

// Main is the TestMain of a package of end-to-end tests. They fail if any belay process had a data race
// (when built with -race), or if any daemon left a goroutine behind at its stop.
func Main(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		code := cli.Main(os.Args[1:])
		if runsADaemon(os.Args[1:]) {
			reportLeaks()
		}
		os.Exit(code)
	}
	shared, err := prepareSharedHome()
	if err != nil {
		panic(err)
	}
	code := m.Run()
	_ = (&Belay{Home: shared}).Command("daemon", "stop").Run()
	if printReports(os.Getenv(reportsVariable)) {
		code = 1
	}
	_ = os.RemoveAll(os.Getenv(reportsVariable))
	_ = os.RemoveAll(shared)
	os.Exit(code)
}

func prepareSharedHome() (string, error) {
	shared, err := os.MkdirTemp("", "belay-test-")
	if err != nil {
		return "", err
	}
	reports, err := os.MkdirTemp("", "belay-reports-")
	if err != nil {
		return "", err
	}
	_, err = auth.OperatorToken(home.Dir(shared))
	return shared, errors.Join(err, os.Setenv(sharedHomeVariable, shared), collectReports(reports))
}

// Belay is one caller of the command line: an agent, unless it came from Operator.
type Belay struct {
	T       testing.TB
	Home    string
	Dir     string // the working folder
	Session string
	Env     []string
	Program string // another build of belay, in place of this one
	stdin   string
}

// Shared is a session of its own in a daemon that the package's tests share. It has no policy file.
func Shared(t testing.TB) *Belay {
	b := &Belay{
		T:       t,
		Home:    os.Getenv(sharedHomeVariable),
		Dir:     t.TempDir(),
		Session: fmt.Sprint("test", sessions.Add(1)),
	}
	t.Cleanup(func() { _ = b.Command("close").Run() })
	return b
}

// New has a home and a daemon of its own.
func New(t testing.TB) *Belay {
	b := &Belay{T: t, Home: t.TempDir(), Dir: t.TempDir()}
	if _, err := auth.OperatorToken(home.Dir(b.Home)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = b.Command("daemon", "stop").Run()
		if log, _ := os.ReadFile(home.Dir(b.Home).Log()); t.Failed() && len(log) > 0 {
			t.Logf("the daemon's log:\n%s", log)
		}
	})
	return b
}

// With is the same caller with more environment variables.
func (b *Belay) With(env ...string) *Belay {
	other := *b
	other.Env = slices.Concat(b.Env, env)
	return &other
}

// In is the same caller in another session.
func (b *Belay) In(session string) *Belay {
	other := b.With()
	other.Session = session
	return other
}

// Stdin is the same caller, with text on standard input.
func (b *Belay) Stdin(text string) *Belay {
	other := b.With()
	other.stdin = text
	return other
}

// Operator is the same caller with the operator's token.
func (b *Belay) Operator() *Belay {
	token, err := auth.OperatorToken(home.Dir(b.Home))
	if err != nil {
		b.T.Fatal(err)
	}
	return b.With("BELAY_TOKEN=" + token)
}

// Write puts a file in the working folder, or at an absolute path, and gives its path.
func (b *Belay) Write(name, content string) string {
	b.T.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(b.Dir, name)
	}
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644),
	); err != nil {
		b.T.Fatal(err)
	}
	return name
}

// Policy writes the operator's policy file. Use it only with New.
func (b *Belay) Policy(content string) { b.Write(home.Dir(b.Home).Policy(), content) }

// Command is a command line that has not been started.
// It inherits no setting of belay's but BELAY_CHROME, no proxy, and nothing of a model's API.
func (b *Belay) Command(args ...string) *exec.Cmd {
	self, _ := os.Executable()
	command := exec.Command(cmp.Or(b.Program, self), args...)
	command.Dir = b.Dir
	command.Env = slices.Concat(slices.DeleteFunc(os.Environ(), isSetting),
		[]string{"BELAY_HOME=" + b.Home, "BELAY_SESSION=" + b.Session}, b.Env)
	if b.stdin != "" {
		command.Stdin = strings.NewReader(b.stdin)
	}
	return command
}

func isSetting(variable string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
	for _, prefix := range []string{"BELAY_", "OTEL_", "ANTHROPIC_", "OPENAI_", "CLAUDE_"} {
		if strings.HasPrefix(name, prefix) {
			return name != "BELAY_CHROME"
		}
	}
	return strings.HasSuffix(name, "_PROXY")
}

// Result is what a command printed with --json.
type Result struct {
	op.Result
	Exit int
	Raw  string
	t    testing.TB
}

// Run runs a command with --json.
func (b *Belay) Run(args ...string) Result {
	b.T.Helper()
	command := b.Command(append([]string{"--json"}, args...)...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	b.transcript().add(string(output) + stderr.String())
	result := Result{Raw: string(output), Exit: command.ProcessState.ExitCode(), t: b.T}
	if decodeErr := json.Unmarshal(output, &result.Result); decodeErr != nil {
		b.T.Fatalf("belay %q printed no JSON: %v\n%s%s", args, err, output, &stderr)
	}
	b.T.Logf("$ belay %s\n%s", strings.Join(args, " "), op.Clip(result.String(), 2500))
	if result.Exit != result.Status.ExitCode() {
		b.T.Fatalf("status %s came with exit code %d", result.Status, result.Exit)
	}
	return result
}

// Want runs a command that must end with status.
func (b *Belay) Want(status op.Status, args ...string) Result {
	b.T.Helper()
	result := b.Run(args...)
	if result.Status != status {
		b.T.Fatalf("belay %q is %s, want %s", args, result.Status, status)
	}
	return result
}

// OK runs a command that must succeed.
func (b *Belay) OK(args ...string) Result {
	b.T.Helper()
	return b.Want(op.StatusOK, args...)
}

// Fails runs a command that must fail, with exit code 1 and this error code.
func (b *Belay) Fails(code string, args ...string) Result {
	b.T.Helper()
	return b.Want(op.StatusFailed, args...).Code(code)
}

// Code requires the result's error to have a code.
func (r Result) Code(code string) Result {
	r.t.Helper()
	if r.Error == nil || r.Error.Code != code {
		r.t.Fatalf("the error is %+v, want the code %s", r.Error, code)
	}
	return r
}

// Has requires the result, as the command line prints it, to have each text.
func (r Result) Has(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.String(), text) {
			r.t.Fatalf("the result lacks %q", text)
		}
	}
	return r
}

// Lacks requires each text to be in neither form of the result.
func (r Result) Lacks(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.String()+r.Raw, text) {
			r.t.Fatalf("the result has %q", text)
		}
	}
	return r
}

// Ref is the first ref after the last of labels, each found after the one before.
func (r Result) Ref(labels ...string) string {
	r.t.Helper()
	rest := r.String()
	for _, label := range labels {
		var found bool
		if _, rest, found = strings.Cut(rest, label); !found {
			r.t.Fatalf("the result lacks %q", label)
		}
	}
	return regexp.MustCompile(`@e\d+`).FindString(rest)
}

// Decode reads the result's value.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Raw), &struct{ Value any }{into}); err != nil {
		r.t.Fatal(err)
	}
}
