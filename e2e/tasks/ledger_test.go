package tasks

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/browser/chrome"
	"belay/internal/op"
)

// tillTransport is how a till is reached.
type tillTransport struct {
	name       string
	tls, http2 bool
	// atHold has belay trust the site as it would a public one, so that it ends TLS only where a write needs it.
	atHold bool
}

var plainHTTP = tillTransport{name: "http"}

// till takes orders, with no protection against duplicates.
// What it does with one depends on the start of its reference.
type till struct {
	t      *testing.T
	server *httptest.Server
	url    string

	mu      sync.Mutex
	orders  []tillOrder
	arrived chan struct{} // receives for each order that hangs
	release chan struct{}
}

type tillOrder struct {
	ref, cookie, paper string
	proto              int
}

func newTill(t *testing.T, via tillTransport) *till {
	s := &till{t: t, arrived: make(chan struct{}, 16), release: make(chan struct{})}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := r.Cookie("visitor"); err != nil {
			http.SetCookie(w, &http.Cookie{Name: "visitor", Value: "cookie-of-" + r.FormValue("ref"), HttpOnly: true})
		}
		http.ServeFile(w, r, "testdata/ledger/till.html")
	})
	mux.HandleFunc("GET /quote", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"price": "640 in all", "password": "left-in-a-reply"}`)
	})
	mux.Handle("POST /old", http.RedirectHandler("/orders", http.StatusTemporaryRedirect))
	mux.HandleFunc("POST /orders", s.order)
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if len(s.with(r.FormValue("ref"))) == 0 {
			fmt.Fprint(w, "No orders")
			return
		}
		paid, _ := r.Cookie("paid")
		fmt.Fprintf(w, "<p>Order N-%d <p>%s", len(s.with(r.FormValue("ref"))), paid)
	})
	s.server = testbed.Closable(t, mux)
	s.server.EnableHTTP2 = via.http2
	if via.tls {
		s.server.StartTLS()
	} else {
		s.server.Start()
	}
	s.url = s.server.URL
	t.Cleanup(func() { close(s.release); s.server.Close() })
	return s
}

func (s *till) order(w http.ResponseWriter, r *http.Request) {
	order := tillOrder{ref: r.FormValue("ref"), cookie: r.Header.Get("Cookie"), proto: r.ProtoMajor}
	if file, _, err := r.FormFile("paper"); err == nil {
		paper, _ := io.ReadAll(file)
		order.paper = string(paper)
	}
	s.mu.Lock()
	s.orders = append(s.orders, order)
	s.mu.Unlock()
	switch kind, _, _ := strings.Cut(order.ref, "-"); kind {
	case "drop":
		panic(http.ErrAbortHandler)
	case "quiet": // it answers 200, and the page finds its own way
		return
	case "hang":
		s.arrived <- struct{}{}
		<-s.release
	}
	http.SetCookie(w, &http.Cookie{Name: "paid", Value: "yes"})
	http.Redirect(w, r, "/orders?ref="+order.ref, http.StatusSeeOther)
}

func (s *till) with(ref string) []tillOrder {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.orders), func(o tillOrder) bool { return o.ref != ref })
}

func (s *till) want(ref string, copies int) {
	s.t.Helper()
	if got := len(s.with(ref)); got != copies {
		s.t.Fatalf("the site has %d copies of %s, want %d", got, ref, copies)
	}
}

func (s *till) task(then, more string) string {
	return fmt.Sprintf(`version: 1
name: till
goal: Pay for {{ref}}.
start: %s/?ref={{ref}}
inputs: {ref: {type: string}}
key: "{{ref}}"
writes:
  - {request: POST /*, then: %s, once: true}
done: {at: "/orders?ref={{ref}}", text: 'Order (?P<number>N-\d+)', absent: No orders}
%s`, s.url, then, more)
}

// belay has a home whose policy treats the till as any other site.
func (s *till) belay(via tillTransport) *harness.Belay {
	b, policy := harness.New(s.t), "version: 1\nremote: ["+s.url+"]\n"
	if via.tls {
		authority := b.Write("authority.pem",
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})))
		if via.atHold {
			b = b.With("SSL_CERT_FILE="+authority, "BELAY_CHROME="+chromeTrusting(b, s.server.Certificate()))
		} else {
			policy += fmt.Sprintf("trust_ca: [%q]\n", authority)
		}
	}
	b.Policy(policy)
	return b
}

// chromeTrusting is a Chrome that trusts one more key than belay tells it to, as if that were a public site's.
func chromeTrusting(b *harness.Belay, certificate *x509.Certificate) string {
	program, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	key := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
	script := b.Write("chrome-headless-shell", fmt.Sprintf(`#!/bin/sh
for arg; do
  shift
  case $arg in --ignore-certificate-errors-spki-list=*) arg=$arg,%s ;; esac
  set -- "$@" "$arg"
done
exec %q "$@"
`, base64.StdEncoding.EncodeToString(key[:]), program))
	if err != nil || os.Chmod(script, 0o755) != nil {
		b.T.Fatal("no Chrome to wrap: ", err)
	}
	return script
}

// eachTransport runs a test over every way that a write can travel.
func eachTransport(t *testing.T, test func(*testing.T, tillTransport)) {
	t.Parallel()
	ways := []tillTransport{plainHTTP, {"https", true, false, false}, {"http2", true, true, false}}
	if runtime.GOOS == "linux" { // only there does Go read SSL_CERT_FILE
		ways = append(ways, tillTransport{"http2 ended at the hold", true, true, true})
	}
	for _, via := range ways {
		t.Run(via.name, func(t *testing.T) { t.Parallel(); test(t, via) })
	}
}

func TestLedgerWriteArrivesOnce(t *testing.T) {
	eachTransport(t, func(t *testing.T, via tillTransport) {
		s := newTill(t, via)
		b := s.belay(via)
		operator, task := b.Operator(), b.Write("task.yaml", s.task("approve", ""))
		hold := func(b *harness.Belay, args ...string) string { return b.Want(op.StatusWaiting, args...).Approval.ID }

		// Outside a task, the reply is dropped.
		b.OK("open", s.url+"/?ref=drop-1")
		operator.Want(op.StatusUnknown, "approve", hold(b, "click", `button "Pay"`)).Has("belay reconcile w1")
		b.Want(op.StatusDenied, "reload").Code("write_unsettled")
		b.OK("open", s.url+"/?ref=drop-2")
		b.Want(op.StatusDenied, "click", `button "Pay"`).Code("write_unsettled")
		s.want("drop-1", 1)
		s.want("drop-2", 0)
		if got := s.with("drop-1")[0]; got.cookie != "visitor=cookie-of-drop-1" || (got.proto == 2) != via.http2 {
			t.Errorf("the order arrived as %+v", got)
		}

		// Once that is settled, a file follows a 307 with its cookie, and the reply's cookie is kept.
		operator.OK("reconcile", "w1", "--committed")
		b.OK("open", s.url+"/?ref=file-1")
		id := hold(b, "click", `button "Pay with a file"`)
		operator.OK("approve", id)
		b.OK("wait", "--approval", id).Has("Order N-1", "paid=yes")
		s.want("file-1", 1)
		if got := s.with("file-1")[0]; got.paper != strings.Repeat("signed, ", 100) || got.cookie == "" {
			t.Errorf("the order arrived as %+v", got)
		}

		// In a task, the reply is dropped, and finish asks the site.
		b = b.In("task")
		b.OK("start", task, "--input", "ref=drop-3")
		operator.Want(op.StatusUnknown, "approve", hold(b, "click", `button "Pay"`))
		b.Want(op.StatusDenied, "reload")
		b.OK("finish").Has(`number="N-1"`)
		s.want("drop-3", 1)
	})
}

func TestLedgerUnknownWriteIsNotRepeatedByAnyMeans(t *testing.T) {
	t.Parallel()
	s := newTill(t, plainHTTP)
	for _, inTask := range []bool{false, true} {
		b, ref := harness.Shared(t), fmt.Sprint("drop-means-", inTask)
		if inTask {
			b.OK("start", b.Write("task.yaml", s.task("allow", "")), "--input", "ref="+ref)
		} else {
			b.OK("open", s.url+"/?ref="+ref)
		}
		b.Want(op.StatusUnknown, "click", `button "Pay"`)
		b.Want(op.StatusDenied, "reload")
		b.OK("back")
		b.Want(op.StatusDenied, "click", `button "Pay"`)
		b.Want(op.StatusDenied, "click", `button "Pay by script"`)
		b.Want(op.StatusDenied, "click", `button "Pay by fetch"`)
		b.OK("fill", `textbox "Reference"`, ref)
		b.Want(op.StatusDenied, "press", "Enter")
		b.Run("forward") // Chrome may refuse this itself
		s.want(ref, 1)
	}
}

func TestLedgerPageThatRetriesSendsOneCopy(t *testing.T) {
	t.Parallel()
	b, s := harness.Shared(t), newTill(t, plainHTTP)
	b.OK("open", s.url+"/?ref=drop-1")
	b.Want(op.StatusUnknown, "click", `button "Pay with a retry"`)
	s.want("drop-1", 1)
}

func TestLedgerWriteThatNeverLeftMayBeTriedAgain(t *testing.T) {
	t.Parallel()
	b, s := harness.Shared(t), newTill(t, plainHTTP)
	b.OK("open", s.url+"/?ref=1")
	s.server.Close()
	for range 2 {
		b.Fails("not_sent", "click", `button "Pay by fetch"`)
	}
}

func TestLedgerHangingFetchIsNotClickedAgain(t *testing.T) {
	eachTransport(t, func(t *testing.T, via tillTransport) {
		s := newTill(t, via)
		b := s.belay(via)
		for _, ref := range []string{"hang-free", "hang-task"} {
			b = b.In(ref)
			if ref == "hang-task" {
				b.OK("start", b.Write("task.yaml", s.task("approve", "")), "--input", "ref="+ref)
			} else {
				b.OK("open", s.url+"/?ref="+ref)
			}
			approver := b.Operator().
				Command("approve", b.Want(op.StatusWaiting, "click", `button "Pay by fetch"`).Approval.ID)
			if err := approver.Start(); err != nil {
				t.Fatal(err)
			}
			<-s.arrived
			b.Want(op.StatusDenied, "click", `button "Pay by fetch"`).Code("write_unsettled")
			_, _ = approver.Process.Kill(), approver.Wait()
			s.want(ref, 1)
		}
		b.OK("finish").Has(`number="N-1"`)
	})
}

func TestLedgerHoldsAWriteWhateverCausedIt(t *testing.T) {
	t.Parallel()
	s := newTill(t, plainHTTP)
	b := s.belay(plainHTTP)
	task := b.Write("task.yaml", s.task("approve", ""))
	for i, begin := range [][]string{{"open", s.url + "/?ref=1"}, {"start", task, "--input", "ref=1"}} {
		for _, submit := range [][]string{{"press", "Enter"}, {"click", `button "Pay by script"`}} {
			b := b.In(fmt.Sprint(submit[0], i))
			b.OK(begin...)
			b.OK("fill", `textbox "Reference"`, "1")
			b.Operator().OK("reject", b.Want(op.StatusWaiting, submit...).Has("ref=1").Approval.ID)
		}
	}
	s.want("1", 0)
}
