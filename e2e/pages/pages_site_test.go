package pages

import (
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

// pageSite serves testdata/pages, and keeps what those pages report that they got.
type pageSite struct {
	*harness.Belay
	URL     string
	release chan struct{}

	mu     sync.Mutex
	events []string
}

func servePages(b *harness.Belay) *pageSite {
	site := &pageSite{Belay: b, release: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata/pages")))
	mux.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) {
		site.mu.Lock()
		defer site.mu.Unlock()
		site.events = append(site.events, r.FormValue("event"))
	})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		millis, _ := strconv.Atoi(r.FormValue("ms"))
		time.Sleep(time.Duration(max(millis, 100)) * time.Millisecond) // the slow server is the fixture
		fmt.Fprint(w, "Slow answer")
	})
	mux.HandleFunc("/never", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/when-released", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-site.release:
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("/legacy", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=shift_jis")
		w.Write([]byte("<p>\x93\x8c\x8b\x9e"))
	})
	mux.HandleFunc("/cookie", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
		fmt.Fprintf(w, "<p>%d cookies", len(r.Cookies()))
	})
	server := httptest.NewServer(mux)
	b.T.Cleanup(func() { testbed.HangUp(server) })
	site.URL = server.URL
	return site
}

// openPage opens a fixture in a session of its own.
func openPage(t *testing.T, page string, flags ...string) (*pageSite, harness.Result) {
	t.Helper()
	t.Parallel()
	site := servePages(harness.Shared(t))
	return site, site.OK(append([]string{"open", site.URL + "/" + page}, flags...)...)
}

// got requires that the pages reported exactly these events since it was last called.
func (s *pageSite) got(want ...string) {
	s.T.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.events, want) {
		s.T.Fatalf("the page got %q, want %q", s.events, want)
	}
	s.events = nil
}
