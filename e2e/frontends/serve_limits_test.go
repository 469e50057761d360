package frontends

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/client/wire"
	"belay/internal/op"
)

// slowSite has a form whose write is answered only when the test says.
type slowSite struct {
	URL      string
	arrived  chan struct{}
	answer   chan struct{}
	received atomic.Int64
}

func newSlowSite(t *testing.T) *slowSite {
	site := &slowSite{arrived: make(chan struct{}, 10), answer: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			site.received.Add(1)
			site.arrived <- struct{}{}
			select {
			case <-site.answer:
			case <-t.Context().Done():
			}
		}
		io.WriteString(w, `<!doctype html><form method=post><button>Go</button></form>`)
	}))
	t.Cleanup(server.Close)
	site.URL = server.URL
	return site
}

func TestAKeyedCallIsCarriedOutOnce(t *testing.T) {
	t.Parallel()
	s, site := harness.Serve(harness.New(t)), newSlowSite(t)
	token := s.Token("erin", "operator", "acme")
	const click = `{"args": {"target": "button \"Go\""}, "timeout": "2m"}`
	// begin clicks, and returns once the site has the write.
	begin := func(key string) <-chan string {
		s.As(token).OK("open", site.URL)
		answered := make(chan string, 1)
		go func() {
			defer close(answered)
			if response, err := s.Open("POST /v1/click", token, click, wire.KeyHeader, key); err == nil {
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body)
				answered <- string(bytes.TrimSpace(body))
			}
		}()
		<-site.arrived
		return answered
	}
	again := func(key string) harness.Reply { return s.Ask("POST /v1/click", token, click, wire.KeyHeader, key) }

	answered := begin("one")
	reply := again("one")
	if reply.Code("idempotency_in_flight").Status != op.StatusUnknown || reply.HTTP != http.StatusConflict ||
		reply.Header.Get("Retry-After") == "" {
		t.Errorf("a call under way gets %d %v", reply.HTTP, reply.Header)
	}
	s.Ask("POST /v1/reload", token, click, wire.KeyHeader, "one").Code("idempotency_mismatch")

	// SIGTERM ends streams at once, and lets the call finish.
	events, stopped := openEvents(t, s, token).until("event: ready"), make(chan error)
	go func() { stopped <- s.Stop(syscall.SIGTERM) }()
	events.until("")
	site.answer <- struct{}{}
	first := <-answered
	if err := <-stopped; err != nil || !strings.HasPrefix(first, `{"status":"ok"`) {
		t.Fatalf("the server ended with %v, and the call with %s", err, first)
	}
	s.Start()
	if reply := again("one"); reply.Raw != first || reply.Header.Get("Idempotent-Replayed") != "true" {
		t.Errorf("the first answer was\n%s\nand the second\n%s", first, reply.Raw)
	}
	s.Ask("POST /v1/click", token, click+" ", wire.KeyHeader, "one").Code("idempotency_mismatch")
	s.Ask("POST /v1/click", s.Token("fred", "agent", "other"), click, wire.KeyHeader, "one").Code("no_page")

	master, _ := os.ReadFile(s.Belay.Home + "/operator.token")
	var made struct{ Token string }
	s.Ask("POST /v1/token/create", strings.TrimSpace(string(master)), `{"args": {"name": "gail", "role": "agent"}}`, wire.KeyHeader, "token").
		Decode(&made)
	s.As(token).Stdin("hunter2-hunter2").OK("secret", "set", "password", "--site", site.URL)

	answered = begin("two")
	s.Stop(syscall.SIGKILL)
	<-answered
	fs.WalkDir(os.DirFS(s.Belay.Home), ".", func(name string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(s.Belay.Home + "/" + name)
		for _, secret := range []string{
			token, made.Token, "hunter2-hunter2", base64.StdEncoding.EncodeToString([]byte("hunter2-hunter2")),
		} {
			if bytes.Contains(data, []byte(secret)) {
				t.Errorf("%s holds the secret %q", name, secret)
			}
		}
		return nil
	})
	s.Start()
	s.As(token).OK("open", site.URL)
	reply = again("two")
	if reply.Code("idempotency_cut_off").Status != op.StatusUnknown || site.received.Load() != 2 {
		t.Errorf("the site received %d writes, want 2", site.received.Load())
	}
}

func TestOversizedBodiesAndFloodsAreRefused(t *testing.T) {
	t.Parallel()
	s := harness.Serve(harness.New(t), "--rate", "5")
	calm := s.Token("calm", "operator", "acme")
	login := consoleLogin(t, s, calm)
	for route, size := range map[string]int64{
		"POST /v1/status":      wire.MaxRequest,
		"POST /v1/upload":      wire.MaxBody("upload"),
		"PUT /v1/workspaces/0": wire.MaxRequest,
		"POST /api/do":         1 << 20,
	} {
		reply := s.Ask(route, calm, strings.Repeat(" ", int(size)+1), login...)
		if reply.HTTP != http.StatusRequestEntityTooLarge {
			t.Errorf("%s: %d %s", route, reply.HTTP, reply.Raw)
		}
	}
	unsized, _ := http.NewRequest(http.MethodPost, s.URL+"/v1/status",
		io.MultiReader(strings.NewReader(strings.Repeat(" ", wire.MaxRequest+1))))
	unsized.Header.Set("Authorization", "Bearer "+calm)
	if response, err := s.Client.Do(unsized); err != nil || response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a body of no stated size: %v %v", response, err)
	}
	for _, body := range []string{"[", "[]", `{} {}`, `{"timeout": "5"}`, `{"text": "a"}`} {
		s.Ask("POST /v1/status", calm, body).Code("bad_request")
	}
	s.Ask("GET /v1/status", calm, "").Code("wrong_method")
	s.Ask("POST /v1/mouse", calm, "").Code("unknown_operation")

	flood := func(route, token string) {
		t.Helper()
		for range 2000 {
			reply := s.Ask(route, token, "")
			if reply.HTTP == http.StatusTooManyRequests && reply.Header.Get("Retry-After") != "" {
				return
			}
		}
		t.Errorf("a flood of %s was never refused", route)
	}
	loud := s.Token("loud", "agent", "acme")
	flood("POST /v1/status", "belay_guess")
	flood("GET /login?code=guess", "")
	if reply := s.Ask("POST /v1/status", calm, ""); reply.HTTP != http.StatusOK {
		t.Errorf("guesses from its address shut out a good token: %s", reply.Raw)
	}
	s.As(loud).OK("status") // the command line waits out a 429
	flood("POST /v1/status", loud)
	if reply := s.Ask("POST /v1/status", calm, ""); reply.HTTP != http.StatusOK {
		t.Errorf("one token's flood shut out another: %s", reply.Raw)
	}
	watcher := s.Token("watcher", "agent", "acme")
	s.As(watcher).OK("status")
	for range 16 {
		openEvents(t, s, watcher)
	}
	s.Ask("GET /v1/events", watcher, "").Code("too_many_requests").Has("streams")
}

func TestServeRefusesWhatIsUnsafeOrTaken(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Want(op.StatusInvalid, "serve", "--listen", ":99999").Code("no_tls")
	b.Want(op.StatusInvalid, "serve", "--listen", "0", "--behind-proxy").Has("--url")
	b.Want(op.StatusInvalid, "serve", "--listen", "0", "--tls-cert", b.Write("a.pem", "a"), "--tls-key", "a.pem").
		Code("bad_file")
	for _, args := range [][]string{
		{"console"}, {"t3"}, {"a b"}, {"dana", "--expires", "soon"}, {"dana", "--expires", "0d"},
	} {
		b.Operator().Want(op.StatusInvalid, append([]string{"token", "create", "--role", "agent"}, args...)...)
	}
	b.Want(op.StatusDenied, "token", "create", "me", "--role", "operator")
	s := harness.Serve(b, "--behind-proxy", "--url", "https://belay.example/")
	b.Fails("daemon_running", "serve", "--listen", "0")
	token := s.Token("dana", "approver", "acme")
	s.Token("dana", "approver", "other")
	b.Operator().Want(op.StatusInvalid, "token", "revoke", "dana").Code("ambiguous")
	b.Operator().OK("token", "revoke", "dana", "--tenant", "other").Lacks("acme")
	s.As(token).With("BELAY_SERVER_CA=").Fails("no_server", "approvals").Has("BELAY_SERVER_CA")
	s.As(token).With("BELAY_SERVER_CA=", "SSL_CERT_FILE="+s.CA).OK("approvals")
	s.As("").Want(op.StatusDenied, "approvals").Code("bad_token")
	link, ok := strings.CutPrefix(s.As(token).OK("console").URL, "https://belay.example")
	if !ok || s.Ask("GET "+link, "", "").HTTP != http.StatusForbidden ||
		s.Ask("GET "+link, "", "", "Host", "belay.example").HTTP != http.StatusSeeOther {
		t.Errorf("the link %s does not keep to the proxy's address", link)
	}
	var document struct{ OpenAPI string }
	json.Unmarshal([]byte(s.Ask("GET /v1/openapi.json", "", "").Raw), &document)
	if document.OpenAPI != "3.1.0" {
		t.Error("the document is not served")
	}
}
