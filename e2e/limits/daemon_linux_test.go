package limits

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"belay/e2e/harness"
	"belay/internal/client/wire"
	"belay/internal/op"
)

// The caps on a daemon, which deals with several things at once and collects its garbage late when it is busy.
const (
	daemonBytes   = 2 * capBytes
	daemonSeconds = 30
)

// capDaemon caps b's daemon, and not a browser that it has started.
// The test fails unless that very process lasts to its end.
func capDaemon(b *harness.Belay) {
	pid := b.OK("daemon", "status").PID
	err := errors.Join(unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: daemonBytes, Max: daemonBytes}, nil),
		unix.Prlimit(pid, unix.RLIMIT_CPU, &unix.Rlimit{Cur: daemonSeconds, Max: daemonSeconds}, nil))
	if err != nil {
		b.T.Fatal(err)
	}
	b.T.Cleanup(func() {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		b.T.Logf("%s", regexp.MustCompile(`VmHWM.*`).Find(status))
		if b.Run("daemon", "status").PID != pid {
			b.T.Error("the daemon did not last")
		}
	})
}

// hostilePage opens a page that runs script once the daemon is capped, and returns when that has ended.
func hostilePage(b *harness.Belay, script string) *harness.Witness {
	capped, site := make(chan struct{}), harness.NewWitness(b.T, "127.0.0.1")
	site.Handle("/capped", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-capped:
		case <-r.Context().Done():
		}
	})
	b.Policy("version: 1\nremote: [" + site.URL + "]")
	b.OK("open", site.Page("/", `<p>Begun</p><script>const mb = (n) => "x".repeat(n << 20);
		new EventSource("/capped").onerror = async ({target}) => { target.close(); `+script+`; fetch("/ended") }</script>`))
	capDaemon(b)
	close(capped)
	site.Await("the script's end", func() bool { return len(site.Requests("/ended")) > 0 })
	return site
}

func TestAPageCannotExhaustTheDaemon(t *testing.T) {
	for _, page := range []struct{ name, script, look, has, lacks string }{
		{"deep", `let at = document.body; for (let i = 0; i < 2000; i++) at = at.appendChild(document.createElement("div")); at.append("Deep")`, "snapshot", "partial", "Deep"},
		{"long text", `for (let i = 0; i < 45; i++) document.body.appendChild(document.createElement("pre")).append("x".repeat(100000)); document.body.append("Last")`, "read", "partial", "Last"},
		{"long name", `document.body.appendChild(document.createElement("button")).ariaLabel = mb(50) + "Last"`, "snapshot", "x…", "Last"},
		{"long message", `console.log(mb(49), "after")`, "logs", "(too long) after", "xx"},
		{"many messages", `for (let i = 0; i < 600; i++) console.log("number " + i + ".")`, "logs", "number 599.", "number 99."},
		{"heavy requests", `for (let i = 0; i < 45; i++) await fetch("/" + i + ".", {headers: {a: "x".repeat(200000)}})`, "network", "/44.", "/0."},
		{"many popups", `for (let i = 0; i < 52; i++) open("about:blank")`, "tabs", "tab 50 ", "tab 51 "},
		{"many rows", `document.body.innerHTML = "<ul>" + "<li>Row".repeat(100000) + "<li>Last</ul>"`, "extract list --out rows.json", "cut: it has more rows", "Last"},
		{"vast", `document.body.style = "width: 200000px; height: 200000px"`, "screenshot --full", "scale", "200000x"},
	} {
		t.Run(page.name, func(t *testing.T) {
			t.Parallel()
			b := harness.New(t)
			hostilePage(b, page.script)
			b.OK(append(strings.Fields(page.look), "--timeout", "2m")...).Has(page.has).Lacks(page.lacks)
		})
	}
}

func TestARequestThatIsTooLongToJudgeIsNotSent(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := hostilePage(b,
		`await fetch("/header", {headers: {a: mb(49)}}).catch(() => {}); fetch("/body", {method: "POST", body: mb(37)})`)
	harness.Eventually(t, "the body is held",
		func() bool { return strings.Contains(b.Operator().OK("approvals").Text, "/body") })
	site.Expect(0, "/header")
	site.Expect(0, "/body")
}

func TestLargeCallsAtOnceCannotExhaustTheServer(t *testing.T) {
	t.Parallel()
	s := harness.Serve(harness.New(t))
	token := s.Token("loud", "agent", "acme")
	capDaemon(s.Belay)
	body := `{"args": {"run": "` + strings.Repeat("a", wire.MaxRequest-100) + `"}}`
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() {
			response, err := s.Open("POST /v1/status", token, body)
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			said, _ := io.ReadAll(response.Body)
			if response.StatusCode != http.StatusBadRequest && response.StatusCode != http.StatusTooManyRequests {
				t.Errorf("%s: %s", response.Status, op.Clip(string(said), 200))
			}
		})
	}
	calls.Wait()
	s.As(token).OK("status")
}
