package harness

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"belay/e2e/testbed"
)

// Witness is a loopback server that serves a few pages and remembers all that reached it.
type Witness struct {
	URL  string // its origin
	Addr string

	mu          sync.Mutex
	routes      map[string]http.HandlerFunc
	connections int
	requests    []string
	changed     chan struct{}
	t           testing.TB
}

// NewWitness serves on a loopback host. 127.0.0.2 is another site than 127.0.0.1.
func NewWitness(t testing.TB, host string) *Witness {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	w := &Witness{
		Addr:    listener.Addr().String(),
		routes:  map[string]http.HandlerFunc{},
		changed: make(chan struct{}),
		t:       t,
	}
	server := &httptest.Server{
		Listener: listener,
		Config: &http.Server{Handler: w, ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				w.note(func() { w.connections++ })
			}
		}},
	}
	server.Start()
	t.Cleanup(func() {
		testbed.HangUp(server)
	})
	w.URL = server.URL
	return w
}

func (w *Witness) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	close(w.changed)
	w.changed = make(chan struct{})
}

// Handle serves a path, whatever the method. Any other path gets a small page.
func (w *Witness) Handle(path string, handler http.HandlerFunc) *Witness {
	w.note(func() { w.routes[path] = handler })
	return w
}

// Page serves HTML at a path, or a script if the path ends in .js, and gives its URL.
func (w *Witness) Page(path, content string) string {
	w.Handle(path, func(response http.ResponseWriter, _ *http.Request) {
		if strings.HasSuffix(path, ".js") {
			response.Header().Set("Content-Type", "text/javascript")
		}
		_, _ = io.WriteString(response, content)
	})
	return w.URL + path
}

// ServeHTTP implements http.Handler.
func (w *Witness) ServeHTTP(response http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	var handler http.HandlerFunc
	w.note(func() {
		w.requests = append(w.requests, strings.TrimSpace(r.Method+" "+r.URL.RequestURI()+" "+string(body)))
		handler = w.routes[r.URL.Path]
	})
	response.Header().Set("Content-Type", "text/html; charset=utf-8")
	if handler == nil {
		_, _ = io.WriteString(response, "<title>Received</title><p>Received")
		return
	}
	handler(response, r)
}

// Connections counts the connections that it has accepted.
func (w *Witness) Connections() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.connections
}

// Requests lists those that have part, each as "POST /path?query body".
func (w *Witness) Requests(part string) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.requests),
		func(request string) bool { return !strings.Contains(request, part) })
}

// Expect requires exactly count requests to have had part.
func (w *Witness) Expect(count int, part string) {
	w.t.Helper()
	if got := w.Requests(part); len(got) != count {
		w.t.Fatalf("%s got %d requests with %q, want %d: %q", w.URL, len(got), part, count, got)
	}
}

// Await waits until something holds of the server, and fails the test if it never does.
func (w *Witness) Await(what string, holds func() bool) {
	w.t.Helper()
	patience := time.After(time.Minute)
	for {
		w.mu.Lock()
		changed := w.changed
		w.mu.Unlock()
		if holds() {
			return
		}
		select {
		case <-changed:
		case <-patience:
			w.t.Fatalf("%s never got %s, only %q", w.URL, what, w.Requests(""))
		}
	}
}

// AwaitRequest waits for a request that has part.
func (w *Witness) AwaitRequest(part string) {
	w.t.Helper()
	w.Await(part, func() bool { return len(w.Requests(part)) > 0 })
}
