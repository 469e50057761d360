package browser

import (
	"context"
	"net/http"
	"slices"
	"time"

	"belay/internal/browser/cdp"
)

// Challenge is a server's demand for a password. The request waits until the function that was given it returns.
type Challenge struct {
	Origin, Realm string
	URL           string
	Began         time.Time // when the request did

	context  *Context
	exchange *Exchange
	id       string
	awaited  bool // Chrome waits for a password; the browser's lock guards it
}

type authChallenge struct {
	RequestID, FrameID string
	Request            struct{ URL string }
	AuthChallenge      struct{ Source, Origin, Realm string }
}

// authRequired gives a context's proxy its password, and hands a server's challenge to that context's owner.
func (b *Browser) authRequired(event *authChallenge) {
	asked := event.AuthChallenge
	for _, c := range b.contexts {
		if asked.Source == "Proxy" && asked.Origin == c.options.Proxy {
			b.provideCredentials(event.RequestID, c.options.ProxyUser, c.options.ProxyPassword)
			return
		}
		if x := c.network.pausedAs(event.RequestID); x != nil && asked.Source == "Server" {
			c.challenged(x, event)
			return
		}
	}
	if b.owners[event.FrameID] != nil {
		b.cancelAuth(event.RequestID)
		return
	}
	b.conn.Send("", "Fetch.continueWithAuth",
		cdp.Params{"requestId": event.RequestID, "authChallengeResponse": cdp.Params{"response": "Default"}})
}

func (b *Browser) provideCredentials(request, user, password string) {
	b.conn.Send("", "Fetch.continueWithAuth", cdp.Params{
		"requestId":             request,
		"authChallengeResponse": cdp.Params{"response": "ProvideCredentials", "username": user, "password": password},
	})
}

func (b *Browser) cancelAuth(request string) {
	b.conn.Send("", "Fetch.continueWithAuth",
		cdp.Params{"requestId": request, "authChallengeResponse": cdp.Params{"response": "CancelAuth"}})
}

func (n *networkLog) pausedAs(id string) *Exchange {
	for _, x := range n.open {
		if x.fetchID == id {
			return x
		}
	}
	return nil
}

func (c *Context) challenged(x *Exchange, event *authChallenge) {
	if open := x.challenge; open != nil && open.id == event.RequestID { // the password that was just given is wrong
		open.awaited = true
		c.changed.Notify()
		return
	}
	challenge := &Challenge{
		Origin: event.AuthChallenge.Origin, Realm: event.AuthChallenge.Realm, URL: event.Request.URL, Began: x.Start,
		context: c, exchange: x, id: event.RequestID, awaited: true,
	}
	x.challenge = challenge
	c.changed.Notify()
	go func() {
		defer challenge.end()
		if c.options.Challenged != nil {
			c.options.Challenged(challenge)
		}
	}()
}

// isolationTimeout is how long a new password waits for an origin's other requests, which may be long polls.
const isolationTimeout = time.Second

// Isolate makes the challenged request the only one under way to its origin, until release is called.
// Chrome gives a password to other requests without asking, even before the server has judged it.
func (ch *Challenge) Isolate() (release func()) {
	c, origin := ch.context, originOf(ch.URL)
	b := c.browser
	b.mu.Lock()
	c.isolated = append(c.isolated, origin)
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), isolationTimeout)
	defer cancel()
	_ = b.until(ctx, &c.changed, func() bool { return !c.network.awaitsAnswerFrom(origin) })
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		at := slices.Index(c.isolated, origin)
		c.isolated = slices.Delete(c.isolated, at, at+1)
		c.changed.Notify()
	}
}

func (n *networkLog) awaitsAnswerFrom(origin string) bool {
	for _, x := range n.open {
		if x.left && x.challenge == nil && x.Status == 0 && !x.Done && originOf(x.URL) == origin {
			return true
		}
	}
	return false
}

// awaitIsolation returns once no password is being tried at the request's origin. Every try has a timeout.
func (r *Request) awaitIsolation() {
	c := r.context
	_ = c.browser.until(context.Background(), &c.changed, func() bool {
		r.exchange.left = len(c.isolated) == 0 || !slices.Contains(c.isolated, originOf(r.URL))
		return r.exchange.left
	})
}

// Verdict is what a server made of a password.
type Verdict int

// The verdicts.
const (
	Unanswered Verdict = iota
	Accepted
	Refused
)

// Answer gives the server a password, once, and waits for what it makes of that.
func (ch *Challenge) Answer(ctx context.Context, user, password string) (verdict Verdict) {
	b, x := ch.context.browser, ch.exchange
	b.update(func() { ch.awaited = false })
	b.provideCredentials(ch.id, user, password)
	// Running out of time leaves it unanswered.
	_ = b.until(ctx, &ch.context.changed, func() bool {
		switch {
		case x.fetchID != ch.id: // it has been redirected
			verdict = Accepted
		case ch.awaited, x.Status == http.StatusUnauthorized:
			verdict = Refused
		case x.Status != 0 && x.Status < http.StatusInternalServerError:
			verdict = Accepted
		}
		return verdict != Unanswered || x.Status != 0 || x.Done
	})
	return verdict
}

// end lets the page have the server's 401, if Chrome still awaits a password.
func (ch *Challenge) end() {
	b, x := ch.context.browser, ch.exchange
	b.mu.Lock()
	defer b.mu.Unlock()
	if x.challenge == ch {
		x.challenge = nil
	}
	if ch.awaited {
		b.cancelAuth(ch.id)
	}
}
