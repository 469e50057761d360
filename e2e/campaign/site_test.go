//go:build faults && linux

package campaign

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const password = "correct horse battery"

// A site's waits are fractions of -lag, and together they are less than within.
func slowness() time.Duration  { return *lag * 3 / 10 }
func cacheLife() time.Duration { return *lag / 2 }
func within() time.Duration    { return *lag * 2 }

// site takes purchase requests, and has no protection against duplicates.
// Each reference is served in the way that its run's plan says.
type site struct {
	http.Handler

	mu        sync.Mutex
	orders    map[string]*order // by reference
	login     int               // the value of the only cookie that is good
	numbered  int
	onArrival func() // called once, as the next submission arrives
}

// order is all that the site knows about one reference.
type order struct {
	ref string
	shape
	fault fault // until it has happened

	forms    int // how often its form has been shown
	arrivals int
	refused  bool
	failures int // of the list's call
	records  []record
	cached   string
	cachedAt time.Time
}

// record is a request that the site has taken. It is listed by the clock and not by
// a timer, so that a loaded machine cannot make the site later than its task says.
type record struct {
	number   string
	form     int // the showing of the form that it came from
	listedAt time.Time
}

func newSite() *site {
	s := &site{orders: map[string]*order{}, login: 1, numbered: 1000}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /login", func(w http.ResponseWriter, _ *http.Request) {
		writePage(w, http.StatusOK, loginPage)
	})
	mux.HandleFunc("POST /login", s.signIn)
	mux.HandleFunc("GET /forms/{ref}/worker.js", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		io.WriteString(w, relayWorker)
	})
	mux.HandleFunc("GET /forms/{ref}/{$}", s.forOrder(s.showForm))
	mux.HandleFunc("GET /thanks", func(w http.ResponseWriter, _ *http.Request) { writePage(w, http.StatusOK, thanks) })
	mux.HandleFunc("POST /requests", s.submit)
	mux.HandleFunc("GET /requests", s.forOrder(s.showList))
	mux.HandleFunc("GET /api/requests", s.forOrder(s.answerListCall))
	s.Handler = mux
	return s
}

func (s *site) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *site) expect(p plan) {
	s.locked(func() { s.orders[p.ref] = &order{ref: p.ref, shape: p.shape, fault: p.fault} })
}

// books is an order as it stands.
func (s *site) books(ref string) (o order) {
	s.locked(func() { o = *s.orders[ref] })
	return o
}

func (s *site) expireLogins() { s.locked(func() { s.login++ }) }

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("password") != password {
		writePage(w, http.StatusUnauthorized, loginPage)
		return
	}
	s.locked(func() { http.SetCookie(w, &http.Cookie{Name: "login", Value: strconv.Itoa(s.login), Path: "/"}) })
	http.Redirect(w, r, formPath(r.FormValue("ref")), http.StatusSeeOther)
}

func formPath(ref string) string { return "/forms/" + url.PathEscape(ref) + "/" }

// forOrder serves a request about a known reference to someone who is signed in.
func (s *site) forOrder(serve func(http.ResponseWriter, *http.Request, *order)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie("login")
		s.mu.Lock()
		o := s.orders[r.PathValue("ref")+r.FormValue("ref")]
		signedIn := err == nil && cookie.Value == strconv.Itoa(s.login)
		s.mu.Unlock()
		switch {
		case o == nil:
			http.NotFound(w, r)
		case !signedIn:
			askToSignIn(w, r, o)
		default:
			serve(w, r, o)
		}
	}
}

func askToSignIn(w http.ResponseWriter, r *http.Request, o *order) {
	if r.Header.Get("Sec-Fetch-Mode") != "navigate" {
		writePage(w, http.StatusUnauthorized, "Sign in first")
		return
	}
	http.Redirect(w, r, "/login?ref="+o.ref, http.StatusSeeOther)
}

func (s *site) showForm(w http.ResponseWriter, _ *http.Request, o *order) {
	var page string
	s.locked(func() {
		o.forms++
		page = formPage(o.ref, o.forms, o.shape)
	})
	w.Header().Set("Cache-Control", "no-store")
	writePage(w, http.StatusOK, page)
}

// submit counts every submission, even one that it turns away.
func (s *site) submit(w http.ResponseWriter, r *http.Request) {
	ref := r.PostFormValue("ref")
	var react func()
	s.locked(func() {
		if o := s.orders[ref]; o != nil {
			o.arrivals++
		}
		react, s.onArrival = s.onArrival, nil
	})
	s.forOrder(func(w http.ResponseWriter, r *http.Request, o *order) {
		reply := s.take(r, o)
		if react != nil {
			react()
		}
		reply(w)
	})(w, r)
}

// take records a submission or declines it, and gives the reply.
func (s *site) take(r *http.Request, o *order) (reply func(http.ResponseWriter)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.answers == validationPage && !o.refused {
		o.refused = true
		return func(w http.ResponseWriter) { writePage(w, http.StatusOK, refusal) }
	}
	struck := o.fault
	o.fault = ""
	switch struck {
	case expiredLogin:
		s.login++
		return func(w http.ResponseWriter) { askToSignIn(w, r, o) }
	case resetBeforeCommit:
		return func(w http.ResponseWriter) { hangUp(w, true) }
	case toastOnly:
		return func(w http.ResponseWriter) { answer(w, r, seeOther) }
	}
	s.numbered++
	form, _ := strconv.Atoi(r.PostFormValue("csrf_token"))
	taken := record{number: fmt.Sprint("PR-", s.numbered), form: form, listedAt: time.Now()}
	if o.late {
		taken.listedAt = taken.listedAt.Add(*lag)
	}
	if struck == slowCommit {
		taken.listedAt = taken.listedAt.Add(slowness())
	}
	o.records = append(slices.Clip(o.records), taken)
	return func(w http.ResponseWriter) {
		switch struck {
		case droppedReply:
			hangUp(w, false)
		case errorAfterCommit:
			answer(w, r, serverError)
		case slowCommit, slowReply:
			time.Sleep(slowness())
			fallthrough
		default:
			answer(w, r, o.answers)
		}
	}
}

func answer(w http.ResponseWriter, r *http.Request, how answering) {
	switch how {
	case seeOther:
		http.Redirect(w, r, "/thanks", http.StatusSeeOther)
	case plainOK, validationPage:
		writePage(w, http.StatusOK, thanks)
	case accepted:
		writePage(w, http.StatusAccepted, "<p>Your request is in the queue")
	case serverError:
		writePage(w, http.StatusBadGateway, "<p>Something went wrong")
	case brokenBody:
		w.Header().Set("Content-Length", "4096")
		writePage(w, http.StatusOK, "<p>Your req")
	}
}

// hangUp ends the connection with no answer: by a TCP reset, or else an orderly close.
func hangUp(w http.ResponseWriter, reset bool) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	if reset {
		conn.(*net.TCPConn).SetLinger(0)
	}
	conn.Close()
}

func (s *site) showList(w http.ResponseWriter, _ *http.Request, o *order) {
	switch o.lists {
	case byServer:
		writePage(w, http.StatusOK, s.rows(w, o))
	case byScript:
		writePage(w, http.StatusOK, listPage(""))
	case emptyFirst, failingCall:
		writePage(w, http.StatusOK, listPage(noRecords))
	}
}

func (s *site) answerListCall(w http.ResponseWriter, _ *http.Request, o *order) {
	fails := false
	s.locked(func() {
		fails = o.arrivals > 0 && o.failures < o.failingCalls
		if fails {
			o.failures++
		}
	})
	if fails {
		writePage(w, http.StatusServiceUnavailable, "Busy")
		return
	}
	rows := s.rows(w, o)
	if o.lists == emptyFirst {
		time.Sleep(slowness())
	}
	writePage(w, http.StatusOK, rows)
}

// rows is the list as a client gets it, through the order's cache if it has one.
func (s *site) rows(w http.ResponseWriter, o *order) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if o.cache == browserCache {
		w.Header().Set("Cache-Control", "max-age=3600")
	}
	if o.cache == serverCache && now.Before(o.cachedAt.Add(cacheLife())) {
		return o.cached
	}
	var rows strings.Builder
	for _, each := range o.records {
		if !now.Before(each.listedAt) {
			fmt.Fprintf(&rows, "<p>Request %s</p>", each.number)
		}
	}
	if rows.Len() == 0 {
		rows.WriteString(noRecords)
	}
	o.cached, o.cachedAt = rows.String(), now
	return o.cached
}

func writePage(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	io.WriteString(w, body)
}
