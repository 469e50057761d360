// Package ready tests that a command returns when the page has done what the command began, and no later.
package ready

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

func TestMain(m *testing.M) { harness.Main(m) }

// stillAtWork is what a result says when its wait ran out.
const stillAtWork = "still"

// site serves testdata, and a JSON-RPC address whose calls say how they are to be answered.
type site struct {
	*harness.Belay
	URL     string
	release chan struct{}

	mu    sync.Mutex
	calls []string
}

func serve(b *harness.Belay) *site {
	s := &site{Belay: b, release: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("/rpc", s.answer)
	mux.HandleFunc("/bus", s.answer)
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		millis, _ := strconv.Atoi(r.FormValue("ms"))
		time.Sleep(time.Duration(millis) * time.Millisecond) // the slow server is the fixture
		fmt.Fprint(w, r.FormValue("text"))
	})
	mux.HandleFunc("/never", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	server := httptest.NewServer(mux)
	b.T.Cleanup(func() { testbed.HangUp(server) })
	s.URL = server.URL
	return s
}

func (s *site) answer(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Method string
		Params struct {
			MS, Status int
			Hold       bool // until release is closed
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.calls = append(s.calls, call.Method)
	s.mu.Unlock()
	time.Sleep(time.Duration(call.Params.MS) * time.Millisecond) // the slow server is the fixture
	if call.Params.Hold {
		select {
		case <-s.release:
		case <-r.Context().Done():
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(max(call.Params.Status, http.StatusOK))
	fmt.Fprint(w, `{"result":1}`)
}

func (s *site) got(method string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.calls, method)
}

// open shows a fixture in a session of its own.
func open(t *testing.T, page string) (*site, harness.Result) {
	t.Helper()
	t.Parallel()
	s := serve(harness.Shared(t))
	return s, s.OK("open", s.URL+"/"+page)
}

// openAsRemote is open, under the default rules for a site that is not the user's own.
func openAsRemote(t *testing.T, page string) *site {
	t.Helper()
	t.Parallel()
	s := serve(harness.New(t))
	s.Policy("version: 1\nremote: [" + s.URL + "]\n")
	s.OK("open", s.URL+"/"+page)
	return s
}

func button(name string) string { return "button " + strconv.Quote(name) }
