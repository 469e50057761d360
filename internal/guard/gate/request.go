package gate

import (
	"context"
	"net/http"
	"sync/atomic"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// Kind is what a request is for.
type Kind int

// The kinds of request.
const (
	Subresource Kind = iota
	Page             // a tab's own navigation
	Frame            // a frame's navigation
	Fetch            // fetch or XMLHttpRequest
	Beacon           // sendBeacon, a link's ping or a report
)

// Request is one request that the browser has paused. The gate calls exactly
// one of Continue and Abort, perhaps long after Intercept has returned.
type Request struct {
	Method, URL    string
	Header         http.Header
	Body           []byte
	BodyIncomplete bool // the browser left some of the body out
	Kind           Kind
	Tab            int  // 0 if it has none, as from a service worker
	Aside          bool // it comes from a tab of belay's own
	PageURL        string
	RedirectedFrom string
	Gone           <-chan struct{} // closed when the page abandons the request

	// Background, which may be nil and may block for a moment, reports whether the page made the request
	// for itself. That is the page's own word: it may keep a request out of a step's status, and nothing more.
	Background func() bool

	// Continue lets the request go with extra headers, which replace any of the
	// same name. If answered is not nil, it must be called once, with the head
	// of the response or the network error.
	Continue func(extra http.Header, answered func(status int, header http.Header, netError string)) error
	Abort    func() error
	// ReplyBody gives the response's body, if it is whole and within limit. It works only inside answered.
	ReplyBody func(ctx context.Context, limit int) (body []byte, ok bool)

	decided *atomic.Bool
}

// decideOnce has Abort do nothing once the request has been continued or aborted.
func (r *Request) decideOnce() {
	decided, proceed, abort := new(atomic.Bool), r.Continue, r.Abort
	r.decided = decided
	r.Continue = func(extra http.Header, answered func(int, http.Header, string)) error {
		decided.Store(true)
		return proceed(extra, answered)
	}
	r.Abort = func() error {
		if decided.Swap(true) {
			return nil
		}
		return abort()
	}
}

func (r *Request) isWrite() bool {
	return policy.IsWrite(r.Method)
}

func (r *Request) isGone() bool { return wake.Closed(r.Gone) }

// abort can only fail for a request that has gone already.
func (r *Request) abort() { _ = r.Abort() }

// Action is what a step is about to do, and what the page showed just before.
type Action struct {
	Verb      string
	Tab       int
	OpenURL   string // for open
	Control   Control
	Input     []op.Field // what it types or presses, if a rule names its control
	Risk      string     // as the caller declared it
	PageURL   string
	KeyFields []op.Field
	Edits     []Edit   // made on its page before it
	Selection []string // the rows or items that it is about
	Aside     bool     // belay takes it for itself, in a tab of its own
	ReadOnly  bool     // a read helper takes it
	Files     fields.Files
	Charset   string // in which the page submits its form
}

// Control is the element that an action works.
type Control struct {
	Role, Name string
	Matches    []string // the rules' control locators that match it
	IsLink     bool
}

// looks reports whether the action only observes, and so causes no request.
func (a Action) looks() bool {
	switch a.Verb {
	case "snapshot", "read", "screenshot", "pdf", "network", "logs", "tabs", "wait":
		return true
	}
	return false
}

// loads reports whether the action brings up a page rather than works one.
func (a Action) loads() bool {
	switch a.Verb {
	case "open", "start", "back", "forward", "reload", "tab":
		return true
	}
	return false
}
