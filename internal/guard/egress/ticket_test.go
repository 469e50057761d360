package egress

import (
	"net/http"
	"testing"
)

func TestOldTicketsAreForgottenAndStayVoid(t *testing.T) {
	r, site := newRig(t), newSite(t, "http", hello)
	post := func(ticket *Ticket) reply {
		name, value := ticket.Header()
		return r.send(http.MethodPost, site.URL, nil, name, value)
	}
	waiting, spent := r.Issue(), r.Issue()
	post(spent)
	for range 2 * maxTickets {
		r.Issue().Withdraw()
	}
	r.Proxy.mu.Lock()
	kept := len(r.tickets)
	r.Proxy.mu.Unlock()
	if kept > maxTickets {
		t.Errorf("%d tickets are kept", kept)
	}
	equal(t, "a forgotten ticket's fault", post(spent).fault, FaultBadTicket)
	equal(t, "the answer to an old ticket that was unused", post(waiting).text, "hello")
}
