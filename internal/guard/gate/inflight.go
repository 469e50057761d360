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
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/wake"
	"belay/internal/state/store"
)

// maxRedirected is how many writes that were answered 307 or 308 are kept for the browser to send on.
// A page may never do so.
const maxRedirected = 64

// inflightWrite is a write from its claim in the ledger to its outcome.
type inflightWrite struct {
	*write
	ticket   *egress.Ticket      // nil where the proxy cannot see the request
	approval string              // spent by it, or by the write or control that it follows from
	recorded chan struct{}       // closed at the first outcome
	followed chan *inflightWrite // the request that its 307 or 308 led to

	wanted bool              // the task keeps values or takes names from its reply
	heard  chan struct{}     // closed once the browser has told of the reply, and its body has been read
	inside store.ErrorInside // set before heard is closed

	recording sync.Mutex  // keeps outcomes in order; taken before the gate's lock
	row       store.Write // changed under both locks
}

// guarded reports whether the write must reach the server at most once.
func (f *inflightWrite) guarded() bool { return f.approval != "" || f.once }

// launch lets a claimed write go, and sees to its outcome.
func (f *inflightWrite) launch() {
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
		f.recordOutcome(store.Outcome{State: store.Unknown, Detail: "the browser did not confirm sending it"})
	}
	go f.watch()
}

func (f *inflightWrite) watch() {
	var ticketDone <-chan struct{}
	if f.ticket != nil {
		ticketDone = f.ticket.Done()
	}
	select {
	case <-f.recorded:
		return
	case <-ticketDone:
	case <-f.Gone:
	case <-f.gate.ctx.Done():
	}
	if f.ticket == nil {
		f.recordOutcome(store.Outcome{State: store.Unknown, Detail: "the page gave it up before the reply"})
		return
	}
	f.ticket.Withdraw()
	<-ticketDone
	if f.awaitsBody() {
		select {
		case <-f.heard:
		case <-f.Gone:
		case <-f.gate.ctx.Done():
		}
	}
	f.recordTicket()
}

// awaitsBody reports whether the proxy has seen a 2xx, whose body may yet say that the write failed.
func (f *inflightWrite) awaitsBody() bool {
	o := f.ticket.Outcome()
	return f.readsReply() && o.Fate == egress.Answered && o.Status/100 == 2 && !wake.Closed(f.heard)
}

// answered takes the browser's account, which counts where the proxy has none.
func (f *inflightWrite) answered(status int, header http.Header, netError string) {
	proxy := f.gate.proxy
	fromSite := status != 0 && proxy.FaultOf(f.URL, header) == nil
	if fromSite {
		f.inside = f.readOutcome(status, header)
	}
	close(f.heard)
	switch {
	case f.ticket != nil && fromSite && !wake.Closed(f.ticket.Done()):
		// The site answered a request that came without its ticket.
		f.recordOutcome(store.Outcome{State: store.Answered, Status: status, Location: header.Get("Location")})
		f.ticket.Withdraw()
	case f.ticket != nil:
		f.ticket.Withdraw()
	case fromSite:
		f.recordOutcome(store.Outcome{State: store.Answered, Status: status, Location: header.Get("Location")})
	case neverConnected(netError, proxy.LastFault(f.URL)):
		f.recordOutcome(store.Outcome{State: store.Failed, Detail: netError})
	default:
		f.recordOutcome(store.Outcome{State: store.Unknown, Detail: strings.TrimSpace("no reply came " + netError)})
	}
}

// neverConnected is true only of errors that cannot follow a first attempt
// that arrived. Chrome retries by itself, so a refused connection can.
func neverConnected(netError string, tunnel *egress.Fault) bool {
	code := strings.TrimPrefix(netError, "net::")
	return strings.HasPrefix(code, "ERR_CERT_") ||
		code == "ERR_TUNNEL_CONNECTION_FAILED" && tunnel != nil && tunnel.Kind == egress.FaultUnknownHost
}

func (f *inflightWrite) recordTicket() {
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
	f.recordOutcome(outcome)
}

// recordAnswered records the outcomes that the proxy has already. The proxy knows
// before the page does, so a page that retries at once still finds them.
func (g *Gate) recordAnswered() {
	g.mu.Lock()
	inflight := slices.Clone(g.inflight)
	g.mu.Unlock()
	for _, f := range inflight {
		if f.ticket != nil && wake.Closed(f.ticket.Done()) && !f.awaitsBody() {
			f.recordTicket()
		}
	}
}

// recordOutcome records the first outcome, or an answer that comes after all.
func (f *inflightWrite) recordOutcome(o store.Outcome) {
	f.recording.Lock()
	defer f.recording.Unlock()
	first := !wake.Closed(f.recorded)
	if !first && (f.ticket != nil || f.row.State != store.Unknown || o.State != store.Answered) {
		return
	}
	if o.State == store.Answered && o.Status >= 500 && f.guarded() {
		o.State, o.Detail = store.Unknown, "the server failed, perhaps after committing"
	}
	if o.State == store.Answered && wake.Closed(f.heard) {
		o.ErrorInside = f.inside
	}
	g := f.gate
	o.Location, o.Detail = g.redact(o.Location), g.redact(o.Detail)
	faults.Crash("before-outcome")
	f.store(o)
	if f.follows != nil && f.continues() && ledger.Refused(store.Write{Outcome: o}) {
		f.follows.settleRedirect()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	f.row.Outcome = o
	if first {
		close(f.recorded)
		g.inflight = slices.DeleteFunc(g.inflight, func(other *inflightWrite) bool { return other == f })
	}
	if f.redirects() {
		g.takeRedirected(f.URL)
		g.redirected = append(g.redirected, f)
		g.redirected = slices.Delete(g.redirected, 0, max(0, len(g.redirected)-maxRedirected))
	}
	g.tellLocked(event{step: f.step, outcome: f})
	if f.approval != "" {
		g.gates.Approvals.Notify()
	}
}

// settleRedirect frees a write that its site sent on to another path, and refused there.
func (f *inflightWrite) settleRedirect() {
	for ; f != nil; f = f.follows {
		if err := f.gate.SettleAbsent(context.Background(), f.row.ID, "it was sent on, and then refused"); err != nil {
			slog.Warn("a refused write still stands", "write", f.row.ID, "error", err)
		}
		if !f.continues() {
			return
		}
	}
}

// markUnknown marks the write unknown because nobody is waiting for its reply any more.
func (f *inflightWrite) markUnknown(why string) {
	f.recording.Lock()
	defer f.recording.Unlock()
	if !wake.Closed(f.recorded) {
		f.store(store.Outcome{State: store.Unknown, Detail: why})
	}
}

// store can only log a failure. The row then stays claimed, which counts as unknown.
func (f *inflightWrite) store(o store.Outcome) {
	if f.row.ID == "" {
		return
	}
	if err := f.gate.gates.Store.Resolve(context.Background(), f.row.ID, o); err != nil {
		slog.Warn("a write's outcome was not recorded", "write", f.row.ID, "outcome", o.State, "error", err)
		if !errors.Is(err, store.ErrSettled) && o.State == store.Unknown {
			f.gate.mu.Lock()
			defer f.gate.mu.Unlock()
			f.gate.unrecorded = append(f.gate.unrecorded, f.row)
		}
	}
}

// redirects reports whether the browser will send the same body somewhere else.
func (f *inflightWrite) redirects() bool {
	return f.row.Status == http.StatusTemporaryRedirect || f.row.Status == http.StatusPermanentRedirect
}

// takeRedirected removes and returns the write to url that waits to be sent on, or nil. It needs the gate's lock.
func (g *Gate) takeRedirected(url string) *inflightWrite {
	i := slices.IndexFunc(g.redirected,
		func(f *inflightWrite) bool { return withoutFragment(f.URL) == withoutFragment(url) })
	if i < 0 {
		return nil
	}
	f := g.redirected[i]
	g.redirected = slices.Delete(g.redirected, i, i+1)
	return f
}

// ledTo tells whoever awaits f which write its redirect led to, or nil if none
// was sent. The first call counts.
func (f *inflightWrite) ledTo(next *inflightWrite) {
	if f != nil {
		select {
		case f.followed <- next:
		default:
		}
	}
}

// shown and err need the gate's lock.
func (f *inflightWrite) shown() op.Write {
	w := ledger.Shown(f.row)
	w.Approval, w.Background = f.approval, f.step == nil && !f.guarded()
	return w
}

func (f *inflightWrite) err() *op.Error { return ledger.Err(f.row) }
