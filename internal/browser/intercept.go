package browser

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/platform/faults"
)

// ownerTimeout is how long a request may wait for news of the frame that made it.
const ownerTimeout = 500 * time.Millisecond

// announceTimeout is how long a paused request may wait for the page's own account of it.
const announceTimeout = 250 * time.Millisecond

// Request is a request that Chrome has paused. Exactly one of Continue and Abort must be called.
type Request struct {
	Method, URL    string
	Header         http.Header
	Body           []byte
	BodyIncomplete bool   // Chrome left some out, as it does files from disk
	Type           string // CDP's resource type, such as Document, XHR or Ping
	MainFrame      bool
	Tab            int    // 0 for a worker's, or one of belay's own tabs
	Private        bool   // it comes from one of belay's own tabs
	PageURL        string // of the document that made it
	RedirectedFrom string
	Gone           <-chan struct{} // closed if the page gives it up

	context  *Context
	id       string
	exchange *Exchange
}

type pausedRequest struct {
	RequestID, FrameID, ResourceType, NetworkID, RedirectedRequestID string

	ResponseErrorReason string
	ResponseStatusCode  int
	ResponseHeaders     []struct{ Name, Value string }
	Request             struct {
		URL, Method     string
		Headers         map[string]*string // nil if it was too long to be delivered
		HasPostData     bool
		PostDataEntries []struct{ Bytes []byte }
	}
}

// interceptAll uses the browser's own session, where Fetch also holds what frames, workers and beacons send.
func (b *Browser) interceptAll() *cdp.Reply {
	if faults.Off("intercept") {
		return b.conn.Send("", "Fetch.disable", nil)
	}
	return b.conn.Send("", "Fetch.enable", cdp.Params{"handleAuthRequests": true})
}

func (b *Browser) requestPaused(paused *pausedRequest) {
	if paused.ResponseStatusCode != 0 || paused.ResponseErrorReason != "" {
		b.responsePaused(paused)
		return
	}
	if !paused.isLegible() {
		b.blockRequest(paused.RequestID)
		return
	}
	if owner := b.owners[paused.FrameID]; owner != nil {
		owner.intercept(paused)
		return
	}
	go b.findOwner(paused)
}

// findOwner deals with a request from a frame that we have not heard of, or from a worker, which names none.
func (b *Browser) findOwner(paused *pausedRequest) {
	method := paused.Request.Method
	mayBeUsers := b.Attached && (method == http.MethodGet || method == http.MethodHead)
	if !mayBeUsers {
		ctx, cancel := context.WithTimeout(context.Background(), ownerTimeout)
		defer cancel()
		// Not finding it is dealt with below.
		_ = b.until(ctx, &b.learned, func() bool { return b.knownOwner(paused) != nil })
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	owners := b.possibleOwners(paused)
	switch {
	case len(owners) == 1:
		owners[0].intercept(paused)
	case len(owners) == 0 && b.Attached,
		method == http.MethodGet: // the user's own; or a read, which its proxy still judges
		b.conn.Send("", "Fetch.continueRequest", cdp.Params{"requestId": paused.RequestID})
	default:
		b.blockRequest(paused.RequestID)
	}
}

func (b *Browser) knownOwner(paused *pausedRequest) *owner {
	if known := b.owners[paused.FrameID]; known != nil {
		return known
	}
	for _, c := range b.contexts {
		if c.network.open[paused.NetworkID] != nil {
			return &owner{context: c}
		}
	}
	return nil
}

func (b *Browser) possibleOwners(paused *pausedRequest) (owners []*owner) {
	if known := b.knownOwner(paused); known != nil {
		return []*owner{known}
	}
	for _, l := range b.links {
		isNew := !slices.ContainsFunc(owners, func(o *owner) bool { return o.context == l.context })
		if l.tab == nil && paused.FrameID == "" && isNew {
			owners = append(owners, &owner{context: l.context})
		}
	}
	return owners
}

func (o *owner) intercept(paused *pausedRequest) {
	c, sent := o.context, paused.Request
	if o.tab != nil && o.tab.blank && strings.HasSuffix(sent.URL, blankPath) {
		serveBlank(c.browser.conn, "", paused.RequestID)
		return
	}
	r := &Request{
		Method:  sent.Method,
		URL:     sent.URL,
		Header:  http.Header{},
		Type:    paused.ResourceType,
		context: c,
		id:      paused.RequestID,
	}
	for name, value := range sent.Headers {
		setLines(r.Header, name, *value)
	}
	r.BodyIncomplete = sent.HasPostData && len(sent.PostDataEntries) == 0
	for _, part := range sent.PostDataEntries {
		r.Body, r.BodyIncomplete = append(r.Body, part.Bytes...), r.BodyIncomplete || part.Bytes == nil
	}
	if t := o.tab; t != nil {
		r.Tab, r.MainFrame, r.PageURL = t.ID, paused.FrameID == t.main.id, t.main.url
		r.Private = t.ID == 0
		if f := t.frames[paused.FrameID]; f != nil {
			r.PageURL = f.address()
		}
		if originOf(r.PageURL) == "" && t.opener != nil {
			r.PageURL = t.opener.main.url
		}
	}
	r.exchange = c.network.paused(paused, o.tab)
	if o.tab == nil {
		r.PageURL = c.workerURL(paused, r)
	}
	r.Gone, r.RedirectedFrom = r.exchange.ended, r.exchange.redirectedFrom(paused)
	if c.ended != nil {
		r.fail()
		return
	}
	go c.options.Intercept(r)
}

// workerURL is the script of the shared or service worker that made a request. One that cannot be placed is "null".
func (c *Context) workerURL(paused *pausedRequest, r *Request) string {
	for _, l := range c.browser.links {
		if l.context == c && (l.target == paused.FrameID || l == r.exchange.link) &&
			originOf(strings.TrimPrefix(l.url, "blob:")) != "" {
			return l.url
		}
	}
	return cmp.Or(r.Header.Get("Origin"), r.Header.Get("Referer"), "null")
}

// Background reports whether the page made the request for itself, as a long poll, a heartbeat or a save on a timer,
// and not for the latest action. It is false when in doubt, and for a GET. The page can forge it, so
// it may steer a wait or a status but must never let a request pass. It may block for a moment.
func (r *Request) Background() bool {
	if r.Tab == 0 || r.Type != "XHR" && r.Type != "Fetch" {
		return false
	}
	b := r.context.browser
	ctx, cancel := context.WithTimeout(context.Background(), announceTimeout)
	defer cancel()
	_ = b.until(ctx, &b.learned, func() bool { return r.exchange.announced }) // without that, it is the action's
	return locked(b, func() bool { return r.exchange.Background })
}

// release notes that the request is no longer paused.
func (r *Request) release() {
	r.context.browser.mu.Lock()
	defer r.context.browser.mu.Unlock()
	r.exchange.paused = false
}

// Continue lets the request go, with extra headers in place of any of the same
// name. If answered is not nil, it is called once with the head of the response or the network's error.
func (r *Request) Continue(extra http.Header, answered func(status int, header http.Header, netError string)) error {
	b := r.context.browser
	defer r.release()
	r.awaitIsolation()
	params := cdp.Params{"requestId": r.id}
	if r.Type == "Document" && locked(b, func() bool { return r.context.downloads.capturing }) {
		params["interceptResponse"] = true
	}
	if len(extra) > 0 {
		header := r.Header.Clone()
		header.Del("Cookie") // an override that names it loses partitioned cookies
		maps.Copy(header, extra)
		params["headers"] = headerEntries(header)
	}
	if answered == nil && len(extra) == 0 {
		b.conn.Send("", "Fetch.continueRequest", params)
		return nil
	}
	if answered != nil {
		params["interceptResponse"] = true
		b.mu.Lock()
		r.exchange.pausedID, r.exchange.answered = r.id, answered
		b.mu.Unlock()
	}
	err := b.conn.Call(context.Background(), "", "Fetch.continueRequest", params, nil)
	if err != nil {
		b.mu.Lock()
		r.exchange.answered = nil
		b.mu.Unlock()
	}
	return err
}

// Abort ends the request unsent. A form that it came from stays in place.
func (r *Request) Abort() error {
	r.fail()
	r.release()
	return nil
}

func (r *Request) fail() {
	r.context.browser.conn.Send("", "Fetch.failRequest", cdp.Params{"requestId": r.id, "errorReason": "Aborted"})
}

func (b *Browser) blockRequest(id string) {
	b.conn.Send("", "Fetch.failRequest", cdp.Params{"requestId": id, "errorReason": "BlockedByClient"})
}

func (b *Browser) responsePaused(paused *pausedRequest) {
	header := http.Header{}
	for _, h := range paused.ResponseHeaders {
		header.Add(h.Name, h.Value)
	}
	var answered func(int, http.Header, string)
	for _, c := range b.contexts {
		if x := c.network.open[paused.key()]; x != nil && x.pausedID == paused.RequestID {
			answered, x.answered = x.answered, nil
		}
	}
	head := b.capturedHead(paused, header)
	go func() { // the outcome is known before the page can act on it
		if answered != nil {
			answered(paused.ResponseStatusCode, header, paused.ResponseErrorReason)
		}
		if len(head) > 1 {
			b.conn.Send("", "Fetch.continueResponse", head)
			return
		}
		b.conn.Send("", "Fetch.continueRequest", cdp.Params{"requestId": paused.RequestID})
	}()
}

// isLegible reports whether the request's address and headers are all there to be judged.
func (p *pausedRequest) isLegible() bool {
	for _, value := range p.Request.Headers {
		if value == nil {
			return false
		}
	}
	return p.Request.URL != ""
}

func (p *pausedRequest) key() string {
	if p.NetworkID != "" {
		return p.NetworkID
	}
	return p.RequestID
}

func headerOf(fields map[string]string) http.Header {
	header := make(http.Header, len(fields))
	for name, value := range fields {
		setLines(header, name, value)
	}
	return header
}

// headerEntries is a header as Fetch takes it.
func headerEntries(header http.Header) []cdp.Params {
	entries := []cdp.Params{}
	for name, values := range header {
		entries = append(entries, cdp.Params{"name": name, "value": strings.Join(values, ", ")})
	}
	return entries
}

func setLines(header http.Header, name, lines string) {
	header[http.CanonicalHeaderKey(name)] = strings.Split(lines, "\n")
}
