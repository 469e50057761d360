package egress

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"

	"belay/internal/platform/wake"
)

// TicketHeader carries a ticket from Chrome to the proxy, and no further.
const TicketHeader = "Belay-Ticket"

// maxTickets is how many tickets are remembered, unless more have no outcome yet.
// A forgotten one is refused like a spent one.
const maxTickets = 1024

// Fate is what became of a ticket's request.
type Fate int

const (
	// Pending means that the request has not come, or is under way.
	Pending Fate = iota
	// Answered means that the server replied with Outcome.Status.
	Answered
	// NeverLeft means that not one byte of the request was sent, or ever will be.
	NeverLeft
	// Lost means that the request may have arrived, and no answer did.
	Lost
)

func (f Fate) String() string {
	return [...]string{"pending", "answered", "never left", "lost"}[f]
}

// Outcome is the proxy's own account of a ticket's request.
type Outcome struct {
	Fate     Fate
	Status   int    // the server's, even where the browser was shown a 502
	Location string // the answer's Location header
	Fault    *Fault // why it never left or was lost; nil if withdrawn
}

// Ticket lets one request through, once.
type Ticket struct {
	value string
	done  chan struct{}

	mu        sync.Mutex
	spentOn   string // the method and URL of the request that used it
	withdrawn bool
	ended     bool     // Withdraw was called, so no challenge will be answered
	proofs    []string // the Authorization of each try
	challenge *Outcome // a 401 that the browser may yet answer
	outcome   Outcome
}

// Issue makes a ticket. Attach it only to a request for which Sees is true.
func (p *Proxy) Issue() *Ticket {
	t := &Ticket{value: rand.Text(), done: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tickets[t.value] = t
	p.issued = append(p.issued, t)
	if len(p.issued) > maxTickets {
		p.forgetTicketLocked()
	}
	if p.ctx.Err() != nil {
		t.Withdraw()
	}
	return t
}

// forgetTicketLocked drops the oldest ticket that has its outcome.
func (p *Proxy) forgetTicketLocked() {
	if i := slices.IndexFunc(p.issued, func(t *Ticket) bool { return wake.Closed(t.done) }); i >= 0 {
		delete(p.tickets, p.issued[i].value)
		p.issued = slices.Delete(p.issued, i, i+1)
	}
}

// Header is the request header to add.
func (t *Ticket) Header() (name, value string) { return TicketHeader, t.value }

// Done is closed once the outcome is final, before the browser hears of it.
func (t *Ticket) Done() <-chan struct{} { return t.done }

// Outcome reports what is known so far.
func (t *Ticket) Outcome() Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcome
}

// Withdraw voids the ticket unless a request has used it, and reports whether
// one has. After false the outcome is NeverLeft. After true it is left to come.
func (t *Ticket) Withdraw() (used bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spentOn == "" && !t.withdrawn {
		t.withdrawn = true
		t.outcome = Outcome{Fate: NeverLeft}
		close(t.done)
	}
	if t.challenge != nil {
		t.outcome, t.challenge = *t.challenge, nil
		close(t.done)
	}
	t.ended = true
	return !t.withdrawn
}

// recordOutcome does nothing for a request that has no ticket. A server that asks for a
// password has done nothing, so the ticket stays good for the browser's reply.
func (t *Ticket) recordOutcome(outcome Outcome, challenged bool) {
	const maxTries = 3
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if challenged && !t.ended && len(t.proofs) < maxTries {
		t.challenge = &outcome
		return
	}
	t.outcome = outcome
	close(t.done)
}

// redeem spends the request's ticket. It returns neither a ticket nor a fault
// for a request that passes as an ordinary one.
func (p *Proxy) redeem(r *http.Request, d Destination) (*Ticket, *Fault) {
	values := r.Header[TicketHeader]
	if len(values) == 0 {
		return nil, nil
	}
	p.mu.Lock()
	t := p.tickets[values[0]]
	p.mu.Unlock()
	if t == nil || len(values) > 1 {
		return nil, newFault(FaultBadTicket, d, nil)
	}
	request, proof := r.Method+" "+d.Origin()+r.URL.RequestURI(), r.Header.Get("Authorization")
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.withdrawn:
		return nil, newFault(FaultBadTicket, d, nil)
	case t.spentOn == "",
		t.challenge != nil && t.spentOn == request && proof != "" && !slices.Contains(t.proofs, proof):
		t.spentOn, t.challenge = request, nil
		t.proofs = append(t.proofs, proof)
		return t, nil
	case t.outcome.Status/100 == 3 && !isWrite(r.Method) && request != t.spentOn:
		// Some versions of Chrome keep a header override across redirects.
		return nil, nil
	default:
		return nil, newFault(FaultRepeat, d, nil)
	}
}
