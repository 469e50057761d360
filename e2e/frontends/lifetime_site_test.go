package frontends

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

// pageSite is a caller, and a server with the fixtures of e2e/pages for it to open.
type pageSite struct {
	*harness.Belay
	URL    string
	events chan string // what the pages report that they got
}

func servePages(b *harness.Belay) *pageSite {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("../pages/testdata/pages")))
	mux.HandleFunc("/cookie", func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "seen", Value: "1"})
		fmt.Fprintf(w, "<p>%d cookies", len(r.Cookies()))
	})
	events := make(chan string, 100)
	mux.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) { events <- r.FormValue("event") })
	server := httptest.NewServer(mux)
	b.T.Cleanup(func() { testbed.HangUp(server) })
	return &pageSite{Belay: b, URL: server.URL, events: events}
}

// got requires that the pages reported exactly these events since it was last called.
func (s *pageSite) got(want ...string) {
	s.T.Helper()
	var events []string
	for len(s.events) > 0 {
		events = append(events, <-s.events)
	}
	if !slices.Equal(events, want) {
		s.T.Fatalf("the page got %q, want %q", events, want)
	}
}
