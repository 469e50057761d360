package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

type mishap struct {
	protocol, fault string
	fate            Fate
	status          int
}

func mishaps() []mishap {
	all := []mishap{{"h2", "goaway", Lost, 0}, {"h2", "refused stream", Lost, 0}}
	for _, p := range protocols() {
		all = append(all, mishap{p, "drop", Lost, 0}, mishap{p, "reset", Lost, 0}, mishap{p, "408", Answered, 408},
			mishap{p, "421", Answered, 421})
	}
	return all
}

func reset(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.(*net.TCPConn).SetLinger(0)
	conn.Close()
}

// faultySite answers reads, and counts each POST before failing it.
func faultySite(t testing.TB, m mishap) (*httptest.Server, *atomic.Int32) {
	posts := new(atomic.Int32)
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		if r.Method != http.MethodPost {
			return
		}
		io.Copy(io.Discard, r.Body)
		posts.Add(1)
		if m.status != 0 {
			w.WriteHeader(m.status)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		if m.fault == "reset" {
			reset(conn)
		}
		conn.Close()
	}))
	s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { serveFaultyH2(conn, m.fault, posts) },
	}
	startSite(t, s, m.protocol)
	return s, posts
}

func serveFaultyH2(conn *tls.Conn, fault string, posts *atomic.Int32) {
	io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
	framer := http2.NewFramer(conn, conn)
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	framer.WriteSettings()
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	answer := func(stream uint32, status string) {
		block.Reset()
		encoder.WriteField(hpack.HeaderField{Name: ":status", Value: status})
		encoder.WriteField(hpack.HeaderField{Name: "content-type", Value: "text/html"})
		framer.WriteHeaders(
			http2.HeadersFrameParam{StreamID: stream, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true},
		)
	}
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return
		}
		if settings, ok := frame.(*http2.SettingsFrame); ok && !settings.IsAck() {
			framer.WriteSettingsAck()
		}
		headers, ok := frame.(*http2.MetaHeadersFrame)
		if !ok {
			continue
		}
		if headers.PseudoValue("method") != http.MethodPost {
			answer(headers.StreamID, "200")
			continue
		}
		posts.Add(1)
		switch fault {
		case "drop":
			return
		case "reset":
			reset(conn)
		case "goaway":
			framer.WriteGoAway(0, http2.ErrCodeNo, nil)
		case "refused stream":
			framer.WriteRSTStream(headers.StreamID, http2.ErrCodeRefusedStream)
		default:
			answer(headers.StreamID, fault)
		}
	}
}

func TestAWriteArrivesOnceWhateverTheServerDoes(t *testing.T) {
	for _, m := range mishaps() {
		t.Run(m.protocol+" "+m.fault, func(t *testing.T) {
			site, posts := faultySite(t, m)
			r := newRig(t, trusting(site))
			equal(t, "warming read", r.send("GET", site.URL, nil).StatusCode, 200)
			// Go thinks an empty POST with this header safe to send again.
			for _, body := range []string{"", "item=1"} {
				posts.Store(0)
				ticket := r.Issue()
				got := r.send("POST", site.URL, strings.NewReader(body), TicketHeader, ticket.value, "Idempotency-Key",
					"1")
				equal(t, "status", got.StatusCode, 502)
				equal(t, "fault", got.fault, map[Fate]FaultKind{Lost: FaultLost, Answered: FaultWithheld}[m.fate])
				equal(t, "fate", ticket.Outcome().Fate, m.fate)
				equal(t, "server's status", ticket.Outcome().Status, m.status)
				equal(t, "resend", r.send("POST", site.URL, strings.NewReader(body), TicketHeader, ticket.value).fault,
					FaultRepeat)
				equal(t, "copies", posts.Load(), 1)
				equal(t, "status with no ticket",
					r.send("POST", site.URL, strings.NewReader(body), "Idempotency-Key", "1").StatusCode, 502)
				equal(t, "copies after one with no ticket", posts.Load(), 2)
			}
		})
	}
}

func TestTickets(t *testing.T) {
	var arrived atomic.Int32
	site := newSite(t, "http", func(w http.ResponseWriter, r *http.Request) {
		arrived.Add(1)
		equal(t, "ticket at the server", r.Header.Get(TicketHeader), "")
		if r.URL.Path == "/redirect" {
			http.Redirect(w, r, "/receipt", http.StatusSeeOther)
		}
	})
	r := newRig(t)
	use := func(ticket *Ticket, method, path string) FaultKind {
		name, value := ticket.Header()
		return r.send(method, site.URL+path, nil, name, value).fault
	}

	raced := r.Issue()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() { use(raced, "POST", "/") })
	}
	all.Wait()
	equal(t, "copies of eight racing", arrived.Swap(0), 1)
	equal(t, "used", raced.Withdraw(), true)
	equal(t, "outcome after a late withdrawal", raced.Outcome(), Outcome{Fate: Answered, Status: 200})
	equal(t, "GET with no redirect", use(raced, "GET", "/receipt"), FaultRepeat)

	withdrawn := r.Issue()
	equal(t, "used", withdrawn.Withdraw(), false)
	equal(t, "used, asked again", withdrawn.Withdraw(), false)
	<-withdrawn.Done()
	equal(t, "fate", withdrawn.Outcome().Fate, NeverLeft)
	equal(t, "withdrawn", use(withdrawn, "POST", "/"), FaultBadTicket)
	equal(t, "another proxy's", use(newRig(t).Issue(), "POST", "/"), FaultBadTicket)
	equal(t, "copies of refused requests", arrived.Load(), 0)

	redirected := r.Issue()
	use(redirected, "POST", "/redirect")
	equal(t, "outcome", redirected.Outcome(), Outcome{Fate: Answered, Status: 303, Location: "/receipt"})
	equal(t, "GET after 303", use(redirected, "GET", "/receipt"), "")
	equal(t, "POST after 303", use(redirected, "POST", "/receipt"), FaultRepeat)

	byGet := r.Issue()
	use(byGet, "GET", "/redirect")
	equal(t, "the same GET again", use(byGet, "GET", "/redirect"), FaultRepeat)

	unused := r.Issue()
	r.Close()
	equal(t, "fate at close", unused.Outcome().Fate, NeverLeft)
}

func TestATicketLearnsTheAnswerAfterTheBrowserLeaves(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	site := newSite(t, "http", func(w http.ResponseWriter, _ *http.Request) {
		leave()
		<-left
		w.WriteHeader(http.StatusCreated)
	})
	r := newRig(t)
	ticket := r.Issue()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, site.URL, nil)
	request.Header.Set(ticket.Header())
	if _, err := r.client.Do(request); err == nil {
		t.Error("the request outlived its context")
	}
	close(left)
	<-ticket.Done()
	equal(t, "outcome", ticket.Outcome(), Outcome{Fate: Answered, Status: 201})
}

func TestAWriteThatNeverLeftSaysSo(t *testing.T) {
	never := func(http.ResponseWriter, *http.Request) { t.Error("the request arrived") }
	untrusted, plain := newSite(t, "h2", never), newSite(t, "http", never)
	failing := func(err error) func(*Config) {
		return func(c *Config) {
			c.Dial = func(context.Context, string, string) (net.Conn, error) {
				return nil, &net.OpError{Op: "dial", Err: err}
			}
		}
	}
	for _, c := range []struct {
		want   FaultKind
		target string
		adjust func(*Config)
	}{
		{FaultRefused, plain.URL, failing(errConnectionRefused)},
		{FaultTimeout, plain.URL, failing(context.DeadlineExceeded)},
		{FaultUnknownHost, "https://nowhere.test", judging(Open)},
		{FaultBadCertificate, untrusted.URL, judging(Open)},
		{FaultBadCertificate, strings.Replace(untrusted.URL, "127.0.0.1", "localhost", 1), trusting(untrusted)},
		{FaultTLS, "https://" + hostOf(plain), judging(Open)},
		{FaultBlocked, plain.URL, judging(Refused)},
	} {
		t.Run(string(c.want), func(t *testing.T) {
			r := newRig(t, c.adjust)
			equal(t, "TerminateTLS", r.TerminateTLS(c.target), true)
			ticket := r.Issue()
			// More than Go would read by itself before closing the connection.
			got := r.send("POST", c.target, bytes.NewReader(make([]byte, 2<<20)), TicketHeader, ticket.value)
			equal(t, "fault", got.fault, c.want)
			equal(t, "connection closed", got.Close, false)
			equal(t, "fate", ticket.Outcome().Fate, NeverLeft)
			equal(t, "fault of a read", r.send("GET", c.target, nil).fault, c.want)
		})
	}
}

func TestNoByteLeavesPastTheFence(t *testing.T) {
	for _, protocol := range protocols() {
		var arrived atomic.Int32
		var lost atomic.Bool
		site := newSite(t, protocol, func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
		r := newRig(t, trusting(site), func(c *Config) {
			c.Fence = func() error {
				if lost.Load() {
					return io.ErrClosedPipe
				}
				return nil
			}
		})
		r.send(http.MethodPost, site.URL, strings.NewReader("before"))
		lost.Store(true)
		r.send(http.MethodPost, site.URL, strings.NewReader("after"))
		equal(t, protocol+" writes that arrived", arrived.Load(), 1)
	}
}
