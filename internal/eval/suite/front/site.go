package front

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"time"

	"belay/internal/rules/policy"
)

// NewTransport reaches a site with no proxy.
// It keeps no connection, since Go sends a request again when a kept one fails.
func NewTransport() *http.Transport {
	dialer := &net.Dialer{
		Timeout: 30 * time.Second,
		Control: func(_, address string, _ syscall.RawConn) error { return mayDial(address) },
	}
	return &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}
}

// mayDial keeps a case, whatever its site's name resolves to, from the addresses that no session may reach.
func mayDial(address string) error {
	place, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	origin, err := policy.NewOrigin("http", place.Addr().WithZone("").String(), int(place.Port()))
	if err != nil || origin.Class().Forbidden() {
		return errors.New("that address is never reachable")
	}
	return nil
}

// Site passes each request on to the site at origin. It tells failed of each that the site did not answer.
func Site(origin string, failed func(error)) Answer {
	transport := NewTransport()
	return func(ctx context.Context, r *Request) Reply {
		reply, err := forward(ctx, transport, origin, r)
		if err != nil && ctx.Err() == nil {
			failed(err)
		}
		return reply
	}
}

func forward(ctx context.Context, transport http.RoundTripper, origin string, r *Request) (Reply, error) {
	if r.Header.Get("Upgrade") != "" || r.Header.Get("Accept") == "text/event-stream" {
		return Text(http.StatusNotImplemented, "The suite passes on no sockets or event streams."), nil
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, origin+r.Target, bytes.NewReader(r.Body))
	if err != nil {
		return Reply{}, err
	}
	for name, values := range r.Header {
		// A recording needs whole, plain bodies.
		if name != "Accept-Encoding" && name != "Connection" && name != "If-None-Match" && name != "If-Modified-Since" {
			for _, value := range values {
				request.Header.Add(name, strings.Replace(value, originMark, origin, 1))
			}
		}
	}
	response, err := transport.RoundTrip(request)
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return Reply{}, err
	} else if err != nil {
		return Reply{}, nil //nolint:nilerr // a site that hangs up is passed on as one
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
	if err != nil {
		return Reply{}, nil //nolint:nilerr // as above
	} else if len(body) > maxBody {
		return Reply{}, errors.New("a reply is larger than 64 MB")
	}
	cookies := response.Cookies()
	for _, name := range []string{"Connection", "Content-Length", "Set-Cookie", "Date"} {
		response.Header.Del(name)
	}
	for _, cookie := range cookies {
		cookie.Domain = ""
		response.Header.Add("Set-Cookie", cookie.String())
	}
	return Reply{Status: response.StatusCode, Header: response.Header, Body: body}.WithOrigin(origin, originMark), nil
}

// Pace spaces out the requests to one site. Its zero value is ready.
type Pace struct {
	mu   sync.Mutex
	next time.Time
}

// reserve gives the time at which a request that comes now may go.
func (p *Pace) reserve(now time.Time, perSecond float64) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next.After(now) {
		now = p.next
	}
	p.next = now.Add(time.Duration(float64(time.Second) / perSecond))
	return now
}

// Wait returns when the next request may go, or false if ctx has ended.
func (p *Pace) Wait(ctx context.Context, perSecond float64) bool {
	return Sleep(ctx, time.Until(p.reserve(time.Now(), perSecond)))
}

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
