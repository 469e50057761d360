//go:build unix

package frontends

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// tookShortcut runs a command, and reports whether it ended before the program's heavier packages were initialised.
func tookShortcut(b *harness.Belay, args ...string) (output string, took bool) {
	command := b.With("GODEBUG=inittrace=1").Command(args...)
	var inits strings.Builder
	command.Stderr = &inits
	printed, _ := command.Output()
	took = !strings.Contains(inits.String(), "init encoding/json ")
	_, afterOS, _ := strings.Cut(inits.String(), "init os ")
	if took && strings.Contains(afterOS, "\ninit ") {
		b.T.Errorf("a package was initialised between os and the shortcut:\n%s", afterOS)
	}
	return string(printed), took
}

func TestPlainCommandEndsBeforeTheProgramInitialises(t *testing.T) {
	t.Parallel()
	site := servePages(harness.New(t))
	site.OK("open", site.URL+"/cookie")
	for _, c := range []struct {
		args []string
		want string
		took bool
	}{
		{[]string{"snapshot"}, "0 cookies", true},
		{[]string{"click", "@e999", "--json"}, `"code":"no_match"`, true},
		{[]string{"snapshot", "--session", "other"}, "no_page", true},
		{[]string{"click"}, "missing_argument", false},
		{[]string{"click", "--help"}, "Usage:", false},
		{[]string{"screenshot", "--out", "page.png"}, "saved", false},
	} {
		if output, took := tookShortcut(site.Belay, c.args...); took != c.took || !strings.Contains(output, c.want) {
			t.Errorf("%q took the shortcut: %v, and printed %q; want %v and %q", c.args, took, output, c.took, c.want)
		}
	}
}

func TestCommandThatTheDaemonDiesInIsUnknownAndNotMadeAgain(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	var pid, asked atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fatal" && asked.Add(1) == 1 {
			syscall.Kill(int(pid.Load()), syscall.SIGKILL)
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	b.OK("open", server.URL)
	pid.Store(int64(b.OK("daemon", "status").PID))
	b.Want(op.StatusUnknown, "open", server.URL+"/fatal").Code("daemon_lost")
	if asked.Load() != 1 {
		t.Errorf("the page was asked for %d times", asked.Load())
	}
}
