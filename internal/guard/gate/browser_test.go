package gate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/e2e/testbed"
	"belay/internal/guard/approval"
	"belay/internal/guard/egress"
	"belay/internal/guard/freeze"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a real server with no duplicate protection. It commits each write as
// it arrives, and then does what the field "then" or its path asks.
type site struct {
	*httptest.Server
	arrived chan struct{} // one for each write that hangs
	release chan struct{} // closed to answer them

	mu      sync.Mutex
	commits []string
}

func newSite(t testing.TB, secure bool) *site {
	s := &site{arrived: make(chan struct{}, 100), release: make(chan struct{})}
	s.Server = testbed.Closable(t, http.HandlerFunc(s.serve))
	if s.EnableHTTP2 = secure; secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	switch {
	case r.URL.Path == "/robots.txt":
		_, _ = io.WriteString(w, "User-agent: *\nDisallow: /private\n")
		return
	case r.Method == http.MethodGet:
		return
	case r.URL.Path == "/moved":
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusTemporaryRedirect)
		return
	case form.Get("then") == "refuse":
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	s.mu.Lock()
	s.commits = append(s.commits, r.URL.Path+" "+string(body)+r.Header.Get(egress.TicketHeader))
	s.mu.Unlock()
	switch form.Get("then") {
	case "drop":
		panic(http.ErrAbortHandler)
	case "500":
		w.WriteHeader(http.StatusInternalServerError)
	case "hang":
		s.arrived <- struct{}{}
		select {
		case <-s.release:
		case <-r.Context().Done():
		}
	}
}

func (s *site) committed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commits)
}

// world is one daemon and one site.
type world struct {
	t      testing.TB
	path   string
	site   *site
	policy *policy.Policy
	store  *store.Store
	shared *Gates
	gates  []*Gate
}

// newWorld takes the lines of a policy file, in which SITE is the site's origin.
func newWorld(t testing.TB, policyLines string) *world {
	return newWorldAt(t, newSite(t, false), policyLines)
}

func newWorldAt(t testing.TB, site *site, policyLines string) *world {
	w := &world{t: t, path: filepath.Join(t.TempDir(), "belay.db"), site: site}
	w.policy = w.parse(policyLines)
	w.start()
	t.Cleanup(w.stop)
	return w
}

func (w *world) parse(lines string) *policy.Policy {
	return must(policy.Parse("policy.yaml", []byte("version: 1\n"+strings.ReplaceAll(lines, "SITE", w.site.URL))))
}

func (w *world) start() {
	w.store = must(store.Open(w.path))
	approvals := approval.New(w.store)
	config := &Gates{
		Approvals: approvals,
		Freezes:   must(freeze.Load(context.Background(), w.store, approvals.Notify)),
		OwnPorts:  new(egress.OwnPorts),
		Store:     w.store,
		Policy:    func() *policy.Policy { return w.policy },
		Authority: must(egress.NewAuthority()),
	}
	if certificate := w.site.Certificate(); certificate != nil {
		config.ExtraRoots = func() []*x509.Certificate { return []*x509.Certificate{certificate} }
	}
	w.shared = config
}

func (w *world) stop() {
	for _, g := range w.gates {
		_ = g.Close()
	}
	w.gates = nil
	_ = w.store.Close()
}

func (w *world) restart() {
	w.stop()
	w.start()
}

// task is the configuration of a new run, with rules in YAML's flow style.
func (w *world) task(key, rules string) Config {
	run := must(w.store.CreateRun(w.t.Context(), store.Run{Tenant: "default", Task: "buy", Key: key}))
	contract := &policy.Contract{
		Name:  "buy",
		Allow: must(policy.ParsePatterns(w.site.URL)),
		Rules: w.parse("sites: [{origin: 'SITE', writes: [" + rules + "]}]").Sites[0].Writes,
	}
	return Config{
		Session:      "for-" + run.ID,
		Run:          run.ID,
		Task:         "buy",
		Key:          key,
		Scope:        policy.Scope{Task: contract},
		TerminateTLS: true,
	}
}

func (w *world) wantCommits(want ...string) {
	w.t.Helper()
	if got := w.site.committed(); !slices.Equal(got, want) {
		w.t.Fatalf("the site committed %q, want %q", got, want)
	}
}

func (w *world) approve(id string) approval.Outcome {
	return must(w.shared.Approvals.Approve(w.t.Context(), id, "ana"))
}

func (w *world) pending() []op.Approval { return must(w.shared.Approvals.Pending(w.t.Context(), "")) }

// browser stands in for Chrome. It sends through the gate's real proxy, follows
// 307s, and like Chrome sends a request again when its connection is dropped.
type browser struct {
	*Gate
	world     *world
	transport *http.Transport

	mu    sync.Mutex
	shows []op.Field
}

func (w *world) open(config Config) *browser {
	b := &browser{world: w}
	if config.Session == "" {
		config.Session = "main"
	}
	config.Tenant = "default"
	config.ReadPage = func(context.Context, int) (string, []op.Field, bool) { return b.pageURL(), b.keyFields(), true }
	b.Gate = must(w.shared.Open(config))
	w.gates = append(w.gates, b.Gate)
	proxy := must(url.Parse(b.Proxy().URL()))
	proxy.User = url.UserPassword(b.Proxy().Credentials())
	b.transport = &http.Transport{
		Proxy:           http.ProxyURL(proxy),
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // loopback
	}
	w.t.Cleanup(b.transport.CloseIdleConnections)
	check(w.t, b.CheckOpen(b.pageURL()))
	return b
}

func (b *browser) pageURL() string { return b.world.site.URL + "/new" }

func (b *browser) keyFields() []op.Field {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shows
}

func (b *browser) show(name, value string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shows = []op.Field{{Name: name, Value: value}}
}

// sent is a request as the page sees it.
type sent struct {
	gone  chan struct{} // the test closes it to abandon the request
	ended chan string   // "aborted", a status line or an error
}

// request returns once the gate has passed, held or refused it.
func (b *browser) request(r Request) *sent {
	s := &sent{gone: make(chan struct{}), ended: make(chan string, 1)}
	if strings.HasPrefix(r.URL, "/") {
		r.URL = b.world.site.URL + r.URL
	}
	r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	r.Tab, r.PageURL, r.Gone = 1, b.pageURL(), s.gone
	b.pause(r, s)
	return s
}

func (b *browser) pause(r Request, s *sent) {
	var decided sync.Once
	once := func(do func()) error {
		first := false
		if decided.Do(func() { first = true; do() }); !first {
			b.world.t.Errorf("%s was continued or aborted twice", r.URL)
		}
		return nil
	}
	r.Abort = func() error { return once(func() { s.ended <- "aborted" }) }
	r.Continue = func(extra http.Header, answered func(int, http.Header, string)) error {
		if answered == nil {
			answered = func(int, http.Header, string) {}
		}
		return once(func() { go b.send(r, extra, answered, s) })
	}
	b.Intercept(r)
}

func (b *browser) send(r Request, extra http.Header, answered func(int, http.Header, string), s *sent) {
	var response *http.Response
	var err error
	for range 3 {
		request := must(
			http.NewRequestWithContext(context.Background(), r.Method, r.URL, strings.NewReader(string(r.Body))),
		)
		request.Header = r.Header.Clone()
		for name, values := range extra {
			request.Header[name] = values
		}
		if response, err = b.transport.RoundTrip(request); err == nil {
			_ = response.Body.Close()
			break
		}
	}
	if err != nil {
		answered(0, nil, "net::ERR_EMPTY_RESPONSE")
		s.ended <- err.Error()
		return
	}
	answered(response.StatusCode, response.Header, "")
	if response.StatusCode == http.StatusTemporaryRedirect {
		r.RedirectedFrom, r.URL = r.URL, must(response.Location()).String()
		b.pause(r, s)
		return
	}
	s.ended <- response.Status
}

func (b *browser) post(path, body string) *sent {
	return b.request(Request{Method: http.MethodPost, URL: path, Body: []byte(body), Kind: Fetch})
}

func (b *browser) pressing(name string) Action {
	return Action{
		Verb:      "click",
		Tab:       1,
		Control:   Control{Role: "button", Name: name},
		PageURL:   b.pageURL(),
		KeyFields: b.keyFields(),
	}
}

// during runs a step, and waits for its writes as a session would.
func (b *browser) during(action Action, act func()) Report {
	step := b.Begin(action)
	defer step.End()
	act()
	for {
		report := step.Report()
		if !report.Busy() {
			return report
		}
		select {
		case <-step.Changed():
		case <-time.After(time.Minute):
			b.world.t.Fatalf("the step never settled: %+v", report)
		}
	}
}

// click is a step in which the page posts.
func (b *browser) click(path, body string) (report Report, request *sent) {
	report = b.during(b.pressing("Submit"), func() { request = b.post(path, body) })
	return report, request
}

// want clicks, and requires the step to end with a status and, unless ok, a code.
func (b *browser) want(status op.Status, code, path, body string) Report {
	b.world.t.Helper()
	report, _ := b.click(path, body)
	wantReport(b.world.t, report, status, code)
	return report
}

// held clicks, and returns the approval that the step waits for.
func (b *browser) held(path, body string) op.Approval {
	b.world.t.Helper()
	return *b.want(op.StatusWaiting, "approval_needed", path, body).Approval
}

func wantReport(t testing.TB, report Report, status op.Status, code string) {
	t.Helper()
	wantResult(t, op.Result{Status: report.Status, Error: report.Error}, status, code)
}

func wantResult(t testing.TB, result op.Result, status op.Status, code string) {
	t.Helper()
	if result.Status != status || code != "" && result.Error.Code != code {
		t.Fatalf("got %s (%v), want %s %s", result.Status, result, status, code)
	}
}

func wantMention(t testing.TB, lines []string, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(lines, "\n"), part) {
		t.Errorf("%q does not mention %q", lines, part)
	}
}
