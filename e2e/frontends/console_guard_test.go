package frontends

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/service/alerts"
)

func TestConsoleAnswersOnlyItsOwnSignedInPage(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Want(op.StatusDenied, "console").Code("operator_only")
	if _, err := os.Stat(filepath.Join(b.Home, "console.json")); err == nil {
		t.Error("the console has started unasked")
	}
	link, _ := url.Parse(b.Operator().OK("console").URL)
	origin := "http://" + link.Host
	want := func(status int, method, path string, header ...string) *http.Response {
		t.Helper()
		request, _ := http.NewRequest(method, origin+path, strings.NewReader(`{"op": "freeze"}`))
		for i := 0; i < len(header); i += 2 {
			request.Header.Set(header[i], header[i+1])
		}
		request.Host = request.Header.Get("Host")
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		rules := response.Header.Get("Content-Security-Policy")
		if response.StatusCode != status || !strings.Contains(rules, "frame-ancestors 'none'") ||
			!strings.Contains(rules, "default-src 'none'") ||
			strings.Contains(rules, "unsafe") {
			t.Fatalf("%s %s with %q is answered %d under %q, want %d", method, path, header, response.StatusCode, rules,
				status)
		}
		return response
	}

	// A browser that belay drives cannot even spend the link.
	for _, address := range []string{link.String(), strings.Replace(link.String(), "127.0.0.1", "localhost", 1)} {
		b.Want(op.StatusDenied, "open", address).Code("own_port")
	}
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w,
			`<!doctype html><body><script>fetch(%q, {mode: "no-cors"}).finally(() => document.body.append("tried"))</script>`,
			link)
	}))
	defer page.Close()
	b.OK("open", page.URL, "--expect-text", "tried")

	for _, path := range []string{
		"/", "/runs", "/static/app.js", "/api/events", "/api/runs", "/login", "/login?code=x",
	} {
		want(401, "GET", path)
	}
	entered := want(303, "GET", link.RequestURI())
	want(401, "GET", link.RequestURI())
	cookie := entered.Cookies()[0].Name + "=" + entered.Cookies()[0].Value
	key := strings.TrimPrefix(entered.Header.Get("Location"), "/#key=")
	want(200, "GET", "/", "Cookie", cookie)
	want(401, "GET", "/", "Cookie", strings.Replace(cookie, "=", "=9", 1))
	want(403, "GET", "/", "Cookie", cookie, "Host", "rebound.example:"+link.Port())
	want(403, "GET", "/api/runs", "Cookie", cookie)
	want(401, "GET", "/api/runs", "Belay-Key", key)
	want(403, "POST", "/api/do", "Cookie", cookie, "Origin", origin)
	want(403, "POST", "/api/do", "Cookie", cookie, "Belay-Key", key)
	want(403, "POST", "/api/do", "Cookie", cookie, "Belay-Key", key, "Origin", page.URL)
	b.Operator().OK("freezes").Has("nothing is frozen")
	want(200, "POST", "/api/do", "Cookie", cookie, "Belay-Key", key, "Origin", origin)
	b.Operator().OK("freezes").Has("by console")
}

func TestWebhookIsSignedAndRetriedAcrossARestart(t *testing.T) {
	t.Parallel()
	type delivery struct {
		alerts.Event
		Blocks []json.RawMessage
	}
	var down atomic.Bool
	refused, taken := make(chan delivery, 99), make(chan delivery, 99)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mac := hmac.New(sha256.New, []byte("signing-secret"))
		fmt.Fprintf(mac, "%s.%s", r.Header.Get("Belay-Timestamp"), body)
		var got delivery
		err := json.Unmarshal(body, &got)
		if err != nil || r.Header.Get("Belay-Signature") != fmt.Sprintf("sha256=%x", mac.Sum(nil)) {
			t.Errorf("%s is not signed JSON", body)
		}
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			refused <- got
		} else {
			taken <- got
		}
	}))
	t.Cleanup(server.Close)
	b := harness.New(t)
	reserveConsolePort(b)
	b.Write(filepath.Join(b.Home, "hook.key"), "signing-secret\n")
	b.Policy("version: 1\nwebhook: {url: '" + server.URL + "', secret_file: hook.key}")
	site := harness.NewPurchase(b)

	down.Store(true)
	held := site.Submit(b, "A-1")
	first := <-refused
	<-refused
	b.OK("daemon", "stop")
	down.Store(false)
	b.Operator().Stdin("signing-secret").OK("secret", "set", "hook", "--site", server.URL)
	got := <-taken
	if got.Event != first.Event || got.Type != "approval" ||
		!strings.HasSuffix(got.Link, "/approvals/"+held.Approval.ID) {
		t.Fatalf("first %+v, and then %+v", first, got)
	}
	response, err := http.Get(first.Link)
	if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusUnauthorized {
		t.Fatalf("the link gives %v, %v", response, err)
	}

	other := b.In("other")
	other.OK("open", site.Origin, "--allow", site.Origin)
	other.Want(op.StatusDenied, "open", "http://127.0.0.2:1/")
	got = <-taken
	if got.Type != "alert" || got.Kind != alerts.DomainPolicy ||
		!strings.HasSuffix(got.Link, "/runs/default/session:other") {
		t.Fatalf("the alert came as %+v", got)
	}
	b.Policy("version: 1\nwebhook: {url: '" + server.URL + "', secret: hook, format: slack}")
	other.Want(op.StatusWaiting, "handoff", "help <!channel>")
	got = <-taken
	if !strings.Contains(got.Text, "A person is needed") ||
		!strings.Contains(got.Text, "&lt;!channel&gt;") ||
		len(got.Blocks) != 2 {
		t.Fatalf("the handoff came as %+v", got)
	}
	b.Policy("version: 1\nwebhook: {url: '" + server.URL + "'}")
	b.Operator().Want(op.StatusInvalid, "alerts").Has("secret_file")
}

func TestAWriteCutOffByACrashRaisesAnAlert(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	site := harness.NewPurchase(b)
	site.SetDelay(time.Hour)
	site.Arm(demo.SlowReply, 1)
	held := site.Submit(b, "A-1")
	daemon, _ := os.FindProcess(b.OK("daemon", "status").PID)
	approver := b.Operator().Command("approve", held.Approval.ID, "--timeout", "5m")
	if err := approver.Start(); err != nil {
		t.Fatal(err)
	}
	site.Await(t.Context(), func(s demo.State) bool { return len(s.Requests) == 1 })
	daemon.Kill()
	approver.Wait()
	b.Operator().OK("alerts").Has("possible_duplicate in "+held.Run, "belay stopped before the reply")
}
