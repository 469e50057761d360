package gate

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"

	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

// maxRedirected is how many writes that were answered 307 or 308 are kept for the browser to send on.
// A page may never do so.
const maxRedirected = 64

// flight is a write from its claim in the ledger to its outcome.
type flight struct {
	*write
	ticket   *egress.Ticket // nil where the proxy cannot see the request
	approval string         // spent by it, or by the write or control that it follows from
	landed   chan struct{}  // closed at the first outcome
	followed chan *flight   // the request that its 307 or 308 led to

	recording sync.Mutex  // keeps outcomes in order; taken before the gate's lock
	row       store.Write // changed under both locks
}

// guarded reports whether the write must reach the server at most once.
func (f *flight) guarded() bool { return f.approval != "" || f.once }

// launch lets a claimed write go, and sees to its outcome.
func (f *flight) launch() {
	var extra http.Header
	if f.ticket != nil {
		name, value := f.ticket.Header()
		extra = http.Header{name: {value}}
	}
	err := f.Continue(extra, f.answered)
	faults.Crash("after-send")
	switch {
	case err != nil && f.ticket != nil:
		f.ticket.Withdraw()
	case err != nil:
		f.land(store.Outcome{State: store.Unknown, Detail: "the browser did not confirm sending it"})
	}
	go f.watch()
}

func (f *flight) watch() {
	var ticketDone <-chan struct{}
	if f.ticket != nil {
		ticketDone = f.ticket.Done()
	}
	select {
	case <-f.landed:
		return
	case <-ticketDone:
	case <-f.Gone:
	case <-f.gate.ctx.Done():
	}
	if f.ticket == nil {
		f.land(store.Outcome{State: store.Unknown, Detail: "the page gave it up before the reply"})
		return
	}
	f.ticket.Withdraw()
	<-ticketDone
	f.landFromTicket()
}

// answered takes the browser's account, which counts where the proxy has none.
func (f *flight) answered(status int, header http.Header, netError string) {
	proxy := f.gate.proxy
	switch {
	case f.ticket != nil && status != 0 && proxy.FaultOf(f.URL, header) == nil && !wake.Closed(f.ticket.Done()):
		// The site answered a request that came without its ticket.
		f.land(store.Outcome{State: store.Answered, Status: status, Location: header.Get("Location")})
		f.ticket.Withdraw()
	case f.ticket != nil:
		f.ticket.Withdraw()
	case status != 0 && proxy.FaultOf(f.URL, header) == nil:
		f.land(store.Outcome{State: store.Answered, Status: status, Location: header.Get("Location")})
	case neverConnected(netError, proxy.LastFault(f.URL)):
		f.land(store.Outcome{State: store.Failed, Detail: netError})
	default:
		f.land(store.Outcome{State: store.Unknown, Detail: strings.TrimSpace("no reply came " + netError)})
	}
}

// neverConnected is true only of errors that cannot follow a first attempt
// that arrived. Chrome retries by itself, so a refused connection can.
func neverConnected(netError string, tunnel *egress.Fault) bool {
	code := strings.TrimPrefix(netError, "net::")
	return strings.HasPrefix(code, "ERR_CERT_") ||
		code == "ERR_TUNNEL_CONNECTION_FAILED" && tunnel != nil && tunnel.Kind == egress.FaultUnknownHost
}

func (f *flight) landFromTicket() {
	o := f.ticket.Outcome()
	outcome := store.Outcome{
		State:    store.Unknown,
		Status:   o.Status,
		Location: o.Location,
		Detail:   "the page gave it up",
	}
	switch o.Fate {
	case egress.Answered:
		outcome.State, outcome.Detail = store.Answered, ""
	case egress.NeverLeft:
		outcome.State = store.Failed
	case egress.Lost, egress.Pending:
	}
	if o.Fault != nil {
		outcome.Detail = o.Fault.Error()
	}
	f.land(outcome)
}

// landAnswered records the outcomes that the proxy has already. The proxy knows
// before the page does, so a page that retries at once still finds them.
func (g *Gate) landAnswered() {
	g.mu.Lock()
	flights := slices.Clone(g.flights)
	g.mu.Unlock()
	for _, f := range flights {
		if f.ticket != nil && wake.Closed(f.ticket.Done()) {
			f.landFromTicket()
		}
	}
}

// land records the first outcome, or an answer that comes after all.
func (f *flight) land(o store.Outcome) {
	f.recording.Lock()
	defer f.recording.Unlock()
	first := !wake.Closed(f.landed)
	if !first && (f.ticket != nil || f.row.State != store.Unknown || o.State != store.Answered) {
		return
	}
	if o.State == store.Answered && o.Status >= 500 && f.guarded() {
		o.State, o.Detail = store.Unknown, "the server failed, perhaps after committing"
	}
	g := f.gate
	o.Location, o.Detail = g.redact(o.Location), g.redact(o.Detail)
	faults.Crash("before-outcome")
	f.record(o)
	g.mu.Lock()
	defer g.mu.Unlock()
	f.row.Outcome = o
	if first {
		close(f.landed)
		g.flights = slices.DeleteFunc(g.flights, func(other *flight) bool { return other == f })
	}
	if f.redirects() {
		g.takeRedirected(f.URL)
		g.redirected = append(g.redirected, f)
		g.redirected = slices.Delete(g.redirected, 0, max(0, len(g.redirected)-maxRedirected))
	}
	g.tellLocked(event{step: f.step, landed: f})
	if f.approval != "" {
		g.desk.changes.Notify()
	}
}

// doubt marks the write unknown because nobody is waiting for its reply any more.
func (f *flight) doubt(why string) {
	f.recording.Lock()
	defer f.recording.Unlock()
	if !wake.Closed(f.landed) {
		f.record(store.Outcome{State: store.Unknown, Detail: why})
	}
}

// record can only log a failure. The row then stays claimed, which counts as unknown.
func (f *flight) record(o store.Outcome) {
	if f.row.ID == "" {
		return
	}
	if err := f.gate.desk.store.Resolve(context.Background(), f.row.ID, o); err != nil {
		slog.Warn("a write's outcome was not recorded", "write", f.row.ID, "outcome", o.State, "error", err)
		if !errors.Is(err, store.ErrSettled) && o.State == store.Unknown {
			f.gate.mu.Lock()
			defer f.gate.mu.Unlock()
			f.gate.unrecorded = append(f.gate.unrecorded, f.row)
		}
	}
}

// redirects reports whether the browser will send the same body somewhere else.
func (f *flight) redirects() bool {
	return f.row.Status == http.StatusTemporaryRedirect || f.row.Status == http.StatusPermanentRedirect
}

// takeRedirected removes and returns the write to url that waits to be sent on, or nil. It needs the gate's lock.
func (g *Gate) takeRedirected(url string) *flight {
	i := slices.IndexFunc(g.redirected, func(f *flight) bool { return withoutFragment(f.URL) == withoutFragment(url) })
	if i < 0 {
		return nil
	}
	f := g.redirected[i]
	g.redirected = slices.Delete(g.redirected, i, i+1)
	return f
}

// ledTo tells whoever awaits f which write its redirect led to, or nil if none
// was sent. The first call counts.
func (f *flight) ledTo(next *flight) {
	if f != nil {
		select {
		case f.followed <- next:
		default:
		}
	}
}

// shown and err need the gate's lock.
func (f *flight) shown() op.Write {
	w := Shown(f.row)
	w.Approval = f.approval
	return w
}

func (f *flight) err() *op.Error { return writeError(f.row) }

// Shown is a row of the ledger as a result lists it.
func Shown(row store.Write) op.Write {
	state := row.State
	if state == store.Claimed {
		state = store.Unknown
	}
	return op.Write{
		Method:   row.Method,
		URL:      row.URL,
		Outcome:  string(state),
		Status:   row.Status,
		Approval: row.Approval,
	}
}
