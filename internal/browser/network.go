package browser

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"belay/internal/browser/cdp"
)

const (
	// MaxExchanges is how many requests a context remembers.
	MaxExchanges = 500
	// usualWeight is what they may weigh on average. Heavier ones push more of the others out.
	usualWeight = 16 << 10
	maxKeptBody = 8 << 10
)

func networkLimits() cdp.Params {
	return cdp.Params{"maxTotalBufferSize": 4 << 20, "maxResourceBufferSize": 1 << 20, "maxPostDataSize": maxKeptBody}
}

// Exchange is one request and what became of it. Each hop of a redirect is its own.
type Exchange struct {
	ID                int
	Tab               int
	Method, URL, Type string
	RequestHeader     http.Header
	RequestBody       string
	Status            int // 0 until answered
	Header            http.Header
	Failure           string // the network's error
	Size              int
	Start             time.Time
	Took              time.Duration
	Done              bool
	Mocked            bool // it was ended by Answer or Disconnect, and never sent
	// The page's own word on these two may steer a wait or a status, but never a decision.
	Background  bool // the page made it for itself, as a poll or a heartbeat
	Synchronous bool // the page's script is stopped until it ends

	tab       *Tab
	link      *link
	key       string
	frame     string
	announced bool // Network has told of it, and not only Fetch
	paused    bool // it waits for Continue or Abort
	previous  string
	ended     chan struct{}
	pausedID  string
	fetchID   string     // of its latest pause
	left      bool       // it has been let go since that pause
	challenge *Challenge // while one is being dealt with
	answered  func(int, http.Header, string)
}

type networkLog struct {
	recent []*Exchange
	open   map[string]*Exchange
	lastID int
}

// begin gives the open exchange for a request. Fetch and Network tell of it in either order.
func (n *networkLog) begin(key string, tab *Tab) *Exchange {
	if x := n.open[key]; x != nil {
		return x
	}
	n.lastID++
	x := &Exchange{ID: n.lastID, key: key, tab: tab, Start: time.Now(), ended: make(chan struct{})}
	if tab != nil {
		x.Tab = tab.ID
	}
	if n.open == nil {
		n.open = map[string]*Exchange{}
	}
	n.open[key] = x
	n.recent = append(n.recent, x)
	if len(n.recent) > MaxExchanges {
		n.forgetOldest(1)
	}
	return x
}

func (n *networkLog) forgetOldest(count int) {
	for _, x := range n.recent[:count] {
		if !x.announced && x.answered == nil && (x.Method == http.MethodGet || !x.paused) {
			delete(n.open, x.key) // Chrome tells the end of no request that it did not announce
		}
	}
	clear(n.recent[:count])
	n.recent = n.recent[count:]
}

// makeRoomFor keeps a page from filling the memory with long addresses and headers.
func (n *networkLog) makeRoomFor(x *Exchange) {
	if x.weight() <= usualWeight {
		return
	}
	room := MaxExchanges * usualWeight
	for i, kept := range slices.Backward(n.recent) {
		room -= kept.weight()
		if room < 0 {
			n.forgetOldest(i)
			return
		}
	}
}

func (x *Exchange) weight() int {
	weight := len(x.URL) + len(x.previous) + len(x.RequestBody)
	for _, header := range []http.Header{x.RequestHeader, x.Header} {
		for name, values := range header {
			for _, value := range values {
				weight += len(name) + len(value)
			}
		}
	}
	return weight
}

func (n *networkLog) paused(paused *pausedRequest, tab *Tab) *Exchange {
	x := n.begin(paused.key(), tab)
	x.paused, x.left, x.fetchID = true, false, paused.RequestID
	if x.URL == "" {
		x.Method, x.URL = paused.Request.Method, paused.Request.URL
		x.Type, x.frame = paused.ResourceType, paused.FrameID
		n.makeRoomFor(x)
	}
	return x
}

// redirectedFrom is the URL that led to a paused request. Network may not have told of the hop yet.
func (x *Exchange) redirectedFrom(paused *pausedRequest) string {
	switch {
	case paused.RedirectedRequestID == "":
		return ""
	case x.previous != "" && x.URL == paused.Request.URL:
		return x.previous
	default:
		return x.URL
	}
}

func (n *networkLog) end(x *Exchange, failure string) {
	x.Done, x.Failure, x.Took = true, failure, time.Since(x.Start)
	delete(n.open, x.key)
	close(x.ended)
	n.makeRoomFor(x)
	if answered := x.answered; answered != nil {
		x.answered = nil
		if x.Status == 0 && failure == "" {
			failure = "net::ERR_ABORTED"
		}
		go answered(x.Status, x.Header, failure)
	}
}

// abandon ends the requests of a session that has gone, or all of them if l is nil.
func (n *networkLog) abandon(l *link) {
	for _, x := range n.open {
		if l == nil || x.link == l && x.Type != "Document" || l.isPage && x.tab == l.tab {
			n.end(x, "net::ERR_ABORTED")
		}
	}
}

// loadsCode reports whether a script or style that tab asked for after request since is still on its way.
func (n *networkLog) loadsCode(tab *Tab, since int) bool {
	for _, x := range n.open {
		if x.tab == tab && x.ID > since && x.announced && x.Status == 0 &&
			(x.Type == "Script" || x.Type == "Stylesheet") &&
			x.frame != "" {
			return true
		}
	}
	return false
}

// awaitsScript reports whether a script that tab has lately asked for is still on its way.
func (n *networkLog) awaitsScript(tab *Tab) bool {
	for _, x := range n.open {
		if x.tab == tab && x.Type == "Script" && x.frame != "" && time.Since(x.Start) < maxFrameLoadTime {
			return true
		}
	}
	return false
}

// scriptCount counts the different scripts that tab has asked for after request since. Queries do not count,
// as a poll may be made by loading a script.
func (n *networkLog) scriptCount(tab *Tab, since int) int {
	paths := map[string]bool{}
	for _, x := range n.recent {
		if x.tab == tab && x.ID > since && x.Type == "Script" {
			path, _, _ := strings.Cut(x.URL, "?")
			paths[path] = true
		}
	}
	return len(paths)
}

// requestMarks are what the shim has said of the request that its page is making.
// Chrome announces that request between the marks and the word that it has been made.
type requestMarks struct{ background, synchronous bool }

func (l *link) markRequest(mark string) {
	switch mark {
	case "backgroundRequest":
		l.marks.background = true
	case "synchronousRequest":
		l.marks.synchronous = true
	case "requestMade":
		if l.marks.synchronous && l.isPage {
			l.tab.blocking, l.tab.unblockedAt = nil, time.Now()
			l.context.changed.Notify()
		}
		l.marks = requestMarks{}
	}
}

type networkResponse struct {
	Status  int
	Headers map[string]string
}

type networkEvent struct {
	RequestID, FrameID, Type, ErrorText, BlockedReason, URL string

	EncodedDataLength float64
	CorsErrorStatus   struct{ CorsError string }
	RedirectResponse  *networkResponse
	Response          networkResponse
	Request           struct {
		URL, Method, PostData string
		Headers               map[string]string
	}
}

func (l *link) onNetworkEvent(e cdp.Event) bool {
	name, ok := strings.CutPrefix(e.Method, "Network.")
	if !ok {
		return false
	}
	n := &l.context.network
	known := func(apply func(*Exchange, *networkEvent)) {
		on(e, func(event *networkEvent) {
			if x := n.open[event.RequestID]; x != nil {
				apply(x, event)
				l.context.changed.Notify()
			}
		})
	}
	switch name {
	case "requestWillBeSent":
		on(e, l.requestAnnounced)
	case "webSocketCreated":
		on(e, func(event *networkEvent) {
			event.Request.Method, event.Request.URL, event.Type = http.MethodGet, event.URL, "WebSocket"
			l.requestAnnounced(event)
		})
	case "responseReceived", "webSocketHandshakeResponseReceived":
		known(func(x *Exchange, event *networkEvent) {
			x.Status, x.Header = event.Response.Status, headerOf(event.Response.Headers)
		})
	case "loadingFinished", "webSocketClosed":
		known(func(x *Exchange, event *networkEvent) {
			x.Size = int(event.EncodedDataLength)
			n.end(x, "")
		})
	case "loadingFailed":
		known(func(x *Exchange, event *networkEvent) {
			n.end(x, strings.TrimSpace(event.ErrorText+" "+event.BlockedReason+event.CorsErrorStatus.CorsError))
		})
	}
	return true
}

func (l *link) requestAnnounced(event *networkEvent) {
	if url := event.Request.URL; !strings.HasPrefix(url, "http") && !strings.HasPrefix(url, "ws") {
		return
	}
	n := &l.context.network
	x := n.begin(event.RequestID, l.tab)
	l.context.browser.learned.Notify() // it tells whose a worker's paused request is
	if redirect := event.RedirectResponse; redirect != nil {
		// The hop is kept as a copy, since a paused request may hold the original.
		hop := *x
		hop.Status, hop.Header = redirect.Status, headerOf(redirect.Headers)
		hop.Done, hop.Took, hop.Mocked = true, time.Since(x.Start), false
		if i := slices.Index(n.recent, x); i >= 0 {
			n.recent[i] = &hop
		}
		n.lastID++
		x.ID, x.previous, x.Start = n.lastID, x.URL, time.Now()
		n.recent = append(n.recent[max(0, len(n.recent)-MaxExchanges):], x)
	}
	x.Method, x.URL, x.Type = event.Request.Method, event.Request.URL, event.Type
	x.frame, x.link, x.announced = event.FrameID, l, true
	x.RequestHeader, x.RequestBody = headerOf(event.Request.Headers), event.Request.PostData
	if event.RedirectResponse == nil && (event.Type == "XHR" || event.Type == "Fetch") {
		x.Background, x.Synchronous = l.marks.background, l.marks.synchronous
	}
	if l.isPage && x.Synchronous {
		l.tab.blocking = x
	}
	if l.isPage && event.Type == "Document" && event.FrameID == l.target {
		l.tab.document = x
	}
}

// Exchanges lists the remembered requests of the context's pages with an id above since, oldest first.
func (c *Context) Exchanges(since int) (list []Exchange) {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for _, x := range c.network.recent {
		if x.ID > since && (x.tab == nil || x.tab.ID != 0) {
			list = append(list, *x)
		}
	}
	return list
}

// Requests lists the remembered requests of the tab's page, its frames and its workers, oldest first.
func (t *Tab) Requests() (list []Exchange) {
	c := t.context
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for _, x := range c.network.recent {
		if x.tab == t && (t.document == nil || x.ID >= t.document.ID) {
			list = append(list, *x)
		}
	}
	return list
}
