package session

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strings"
	"sync"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

const maxMocks = 20

// mock answers, or fails, the requests that match it.
type mock struct {
	requestPattern
	status     int // 0 fails them
	body, kind string
	hits       int
}

func (m *mock) String() string {
	outcome := "fails"
	if m.status != 0 {
		outcome = fmt.Sprint("gets ", m.status)
	}
	request := op.Quote(op.Clip(strings.TrimSpace(m.method+" "+m.glob), 100))
	return fmt.Sprintf("%s %s (%s)", request, outcome, op.Count(m.hits, "request"))
}

// mocks are a session's. They are safe for concurrent use.
type mocks struct {
	mu   sync.Mutex
	list []*mock // the newest first, as it wins
	used bool    // one has stood in for the server, and the page may have stored what it said
	// scripted says that a page was given a body, which may have run as script there.
	scripted bool
}

func parseMock(args op.Args) (*mock, error) {
	pattern, err := parseRequestPattern(args.String("request"))
	m := &mock{requestPattern: pattern, body: args.String("body"), kind: args.String("type")}
	answers := args.Has("status") || args.Has("body") || args.Has("type")
	_, _, badType := mime.ParseMediaType(cmp.Or(m.kind, "text/plain"))
	switch status := args.Int("status"); {
	case err != nil:
		return nil, err
	case answers == args.Bool("fail"):
		return nil, op.Invalid("bad_argument", "a mock either answers or fails").
			WithHint("Give --status or --body, or else --fail")
	case args.Has("status") && (status < 200 || status > 599):
		return nil, op.Invalid("bad_argument", "%d is not a status", status).WithHint("Use one from 200 to 599")
	case badType != nil || strings.ContainsFunc(m.kind, op.Unprintable):
		return nil, op.Invalid("bad_argument", "%s is not a content type", op.Quote(op.Clip(m.kind, 80))).
			WithHint("Write it as application/json")
	case answers:
		m.status = cmp.Or(status, http.StatusOK)
	}
	if json.Valid([]byte(m.body)) {
		m.kind = cmp.Or(m.kind, "application/json")
	}
	m.kind = cmp.Or(m.kind, http.DetectContentType([]byte(m.body)))
	return m, nil
}

func (st *step) mock(context.Context) error {
	switch {
	case st.Run() != "":
		return op.Denied("mock_in_task", "a mock could forge a task's receipt, so there is none in a task").
			WithHint("Use another --session")
	case st.args.Bool("clear"):
		return st.clearMocks()
	case len(st.args) == 0:
		st.result.Say(op.Count(st.mocks.count(), "mock"))
		return nil
	}
	m, err := parseMock(st.args)
	if err == nil {
		err = st.needTab()
	}
	if err != nil {
		return err
	}
	addresses := []string{st.tab.URL()}
	if _, err := policy.ParseOrigin(m.glob); err == nil { // one that names no origin is judged at each request
		addresses = append(addresses, m.glob)
	}
	for _, address := range addresses {
		if !st.isOwnApp(address) {
			return op.Denied("not_own_app", "%s is not your own application, so it cannot be mocked",
				op.Quote(cmp.Or(policy.OriginOf(address), address))).
				WithHint("Mocks work on loopback, unless the policy lists it as remote")
		}
	}
	st.mocks.remove(func(other *mock) bool { return other.requestPattern == m.requestPattern })
	if st.mocks.count() >= maxMocks {
		return op.Failed(op.CodeLimit, "a session may have %d mocks", maxMocks).WithHint("Run belay mock --clear")
	}
	st.mocks.add(m)
	st.result.Say("ok, from the next request on")
	return nil
}

func (st *step) clearMocks() error {
	pattern, err := parseRequestPattern(cmp.Or(st.args.String("request"), "*"))
	if err != nil {
		return err
	}
	all := !st.args.Has("request")
	removed := st.mocks.remove(func(m *mock) bool { return all || m.requestPattern == pattern })
	if removed == 0 && !all {
		return op.Failed("no_mock", "there is no mock of %s", op.Quote(st.args.String("request"))).
			WithHint("Run belay mock")
	}
	st.result.Say("ok removed " + op.Count(removed, "mock"))
	return nil
}

func (s *Session) isOwnApp(address string) bool {
	origin, err := policy.ParseOrigin(address)
	return err == nil && s.Scope().IsOwnApp(origin)
}

// mayScript reports whether the policy lets the agent's own script run on an origin.
func (s *Session) mayScript(address string) bool {
	origin, err := policy.ParseOrigin(address)
	return err == nil && s.Scope().Terms(origin).InPage
}

// answerByMock reports whether a mock has ended a request, which then never meets the gate or the server.
func (s *Session) answerByMock(r *browser.Request) bool {
	if s.mocks.count() == 0 || !s.isOwnApp(r.URL) || !r.MainFrame && !s.isOwnApp(r.PageURL) {
		return false
	}
	if !s.Scope().Reach(policy.Hop{URL: r.URL, Method: r.Method, Via: policy.ByOpen}).Allowed {
		return false // the gate says why
	}
	header := http.Header{"Cache-Control": {"no-store"}, "X-Content-Type-Options": {"nosniff"}}
	if origin := r.Header.Get("Origin"); origin != "" { // an application's API is often on another port
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Allow-Credentials", "true")
	}
	address := s.redactor.Text(r.URL)
	if method := r.Header.Get("Access-Control-Request-Method"); r.Method == http.MethodOptions && method != "" {
		if !s.mocks.covers(method, address) {
			return false
		}
		header.Set("Access-Control-Allow-Methods", method)
		header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
		header.Set("Access-Control-Max-Age", "0")
		r.Answer(http.StatusNoContent, header, "")
		return true
	}
	mayScript := s.mayScript(r.URL)
	m, found := s.mocks.hit(r.Method, address, mayScript)
	switch {
	case !found:
		return false
	case m.status == 0:
		r.Disconnect()
		return true
	case mayScript:
	case r.Type == "Script", r.Type == "Other": // a mock is no way round the policy's in_page
		m.body = ""
	default:
		header.Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	}
	header.Set("Content-Type", m.kind)
	r.Answer(m.status, header, m.body)
	return true
}

// MockNote is what each result says while there are mocks, or "".
func (s *Session) MockNote() string {
	s.mocks.mu.Lock()
	defer s.mocks.mu.Unlock()
	var lines []string
	for _, m := range s.mocks.list {
		lines = append(lines, "mock is on: "+m.String())
	}
	return s.redactor.Text(strings.Join(lines, "\n"))
}

// CheckUnmocked refuses a task or a proof in a session whose pages, or what they have stored, may be made up.
func (s *Session) CheckUnmocked() error {
	s.mocks.mu.Lock()
	defer s.mocks.mu.Unlock()
	if len(s.mocks.list) == 0 && !s.mocks.used {
		return nil
	}
	return op.Denied("mock_in_task", "session %s has had a mock, so it can prove nothing", op.Quote(s.Name())).
		WithHint("Run belay close first, or use another --session")
}

// checkTypesSecret keeps a secret from a page that may be running what a mock gave it.
func (ms *mocks) checkTypesSecret() error {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if !ms.scripted {
		return nil
	}
	return op.Denied("secret_after_mock", "a page of this session was given a mock's body, which could read a secret").
		WithHint("Nothing was typed. Run belay close, and sign in before you mock")
}

func (ms *mocks) count() int {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return len(ms.list)
}

func (ms *mocks) add(m *mock) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	ms.list = slices.Insert(ms.list, 0, m)
}

func (ms *mocks) remove(matches func(*mock) bool) (removed int) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	before := len(ms.list)
	ms.list = slices.DeleteFunc(ms.list, matches)
	return before - len(ms.list)
}

func (ms *mocks) covers(method, address string) bool {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return slices.ContainsFunc(ms.list, func(m *mock) bool { return m.matches(method, address) })
}

// hit counts a request against the mock that matches it, and gives a copy of that.
func (ms *mocks) hit(method, address string, mayScript bool) (_ mock, found bool) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	for _, m := range ms.list {
		if m.matches(method, address) {
			m.hits++
			ms.used, ms.scripted = true, ms.scripted || m.body != "" && !mayScript
			return *m, true
		}
	}
	return mock{}, false
}
