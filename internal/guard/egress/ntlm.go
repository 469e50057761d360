package egress

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// NTLM and Negotiate authenticate a connection, with two requests that must both use it. So the proxy
// pins the first request's upstream connection to the browser connection that the request came on.

// pinnedWait is how long the browser has to send the second request.
const pinnedWait = 30 * time.Second

type pinKey struct {
	browser string // its end of the connection
	to      Destination
}

func signsInConnection(r *http.Request) bool {
	scheme, _, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return scheme == "NTLM" || scheme == "Negotiate"
}

// pinned sends one request on a connection of its own, and keeps that if the server asks for more.
type pinned struct {
	proxy *Proxy
	key   pinKey
	conn  *http.ClientConn
}

func (p *Proxy) pin(ctx context.Context, r *http.Request, d Destination) (*pinned, error) {
	key := pinKey{r.RemoteAddr, d}
	if kept, ok := p.pins.LoadAndDelete(key); ok {
		conn := kept.(*http.ClientConn)
		if conn.Err() == nil {
			return &pinned{p, key, conn}, nil
		}
	}
	conn, err := p.transport().NewClientConn(ctx, d.Scheme, d.address())
	return &pinned{p, key, conn}, err
}

func (c *pinned) RoundTrip(r *http.Request) (*http.Response, error) {
	end := func() { _ = c.conn.Close() }
	response, err := c.conn.RoundTrip(r)
	if err != nil || response.StatusCode != http.StatusUnauthorized {
		context.AfterFunc(r.Context(), end)
		return response, err
	}
	if earlier, ok := c.proxy.pins.Swap(c.key, c.conn); ok {
		_ = earlier.(*http.ClientConn).Close()
	}
	time.AfterFunc(pinnedWait, func() {
		if c.proxy.pins.CompareAndDelete(c.key, c.conn) {
			end()
		}
	})
	return response, nil
}
