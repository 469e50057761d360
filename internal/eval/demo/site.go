// Package demo is a purchasing site to try belay on: sign-in, a catalogue, budgets,
// late validation, drafts, requests, statements, and switches for faults.
//
// It keeps its own record of what it received, by which tests judge a run. It must
// never protect against duplicates, and it knows nothing of belay.
package demo

import (
	"bytes"
	"embed"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The site's main account. It guards nothing: the sign-in page is part of the exercise.
const (
	User     = "dana"
	Password = "orange-carabiner-42" // typed by the task as the secret named SecretName
)

// SecretName is the name under which the task expects Password in the vault.
const SecretName = "erp_password"

// DefaultAddr is where the example task expects the site.
const DefaultAddr = "127.0.0.1:8766"

const (
	validationDelay = 300 * time.Millisecond
	maxBody         = 5 << 20
)

//go:embed templates static text task.yaml
var assets embed.FS

// Task returns the purchase request task for a site served at origin.
func Task(origin string) []byte {
	task, err := assets.ReadFile("task.yaml")
	if err != nil {
		panic(err) // embedded above
	}
	// An IPv6 origin's brackets would be YAML syntax inside the allow list.
	if strings.Contains(origin, "[") {
		task = bytes.ReplaceAll(task, []byte("[ORIGIN]"), []byte("["+strconv.Quote(origin)+"]"))
	}
	return bytes.ReplaceAll(task, []byte("ORIGIN"), []byte(origin))
}

// Site is the purchasing site. It is safe for concurrent use.
type Site struct {
	mux  *http.ServeMux
	view *view

	mu      sync.Mutex
	books   books
	logins  map[string]login // by cookie
	faults  map[Fault]int    // uses left
	delay   time.Duration
	changed chan struct{} // closed and replaced whenever books or faults change
}

// New returns a site with no requests, logins or faults.
func New() *Site {
	s := &Site{mux: http.NewServeMux(), view: newView(), changed: make(chan struct{})}
	s.Reset()

	s.mux.Handle("GET /static/", http.FileServerFS(assets))
	s.mux.Handle("GET /{$}", http.RedirectHandler("/new", http.StatusSeeOther))
	s.mux.HandleFunc("GET /login", s.showLogin)
	s.mux.HandleFunc("POST /login", s.signIn)
	s.mux.HandleFunc("GET /logout", s.signOut)
	s.mux.Handle("/_demo/", s.controls())
	for pattern, handle := range map[string]privateHandler{
		"GET /new":                            s.showForm,
		"GET /validate":                       s.validate,
		"GET /confirm":                        s.showConfirmation,
		"GET /drafts":                         s.listDrafts,
		"POST /drafts":                        s.saveDraft,
		"GET /catalogue":                      s.showCatalogue,
		"GET /budgets":                        s.showBudgets,
		"GET /requests":                       s.listRequests,
		"POST /requests":                      s.submit,
		"GET /requests/{number}":              s.showRequest,
		"GET /requests/{number}/delete":       s.deleteRequest,
		"POST /requests/{number}/attachments": s.attach,
		"GET /statements":                     s.showStatements,
		"GET /statements/statement.csv":       s.statementCSV,
		"GET /statements/statement.pdf":       s.statementPDF,
	} {
		s.mux.HandleFunc(pattern, s.private(handle))
	}
	return s
}

// ServeHTTP counts every write on arrival, whatever becomes of it, and then serves it.
func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if isWrite(r) {
		s.update(func() { s.books.writes[r.Method+" "+r.URL.Path]++ })
	}
	if !strings.HasPrefix(r.URL.Path, "/_demo/") {
		s.addLatency(r)
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	w.Header().Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

func isWrite(r *http.Request) bool {
	if strings.HasPrefix(r.URL.Path, "/_demo/") {
		return false
	}
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		return strings.HasSuffix(r.URL.Path, "/delete")
	case http.MethodOptions:
		return false
	}
	return true
}

// Reset returns the site to how New made it, and so signs everyone out.
func (s *Site) Reset() {
	_ = s.SetLook(Look{}) // the zero look is valid
	s.update(func() {
		s.books = books{writes: map[string]int{}}
		s.logins = map[string]login{}
		s.faults = map[Fault]int{}
		s.delay = defaultDelay
	})
}

// update makes a change under the lock and wakes whoever waits for one.
func (s *Site) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}
