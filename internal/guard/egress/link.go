package egress

import (
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
)

// link is an open connection to the outside, kept so that it can be cut.
type link struct {
	net.Conn
	proxy *Proxy
	to    Destination
	addr  netip.Addr // not valid through the user's proxy
	// browser is the other end of a blind tunnel. proxy.mu guards it.
	browser net.Conn
	// certified says that the proxy has a client certificate for it.
	certified atomic.Bool
}

func (p *Proxy) track(conn net.Conn, to Destination, addr netip.Addr) (*link, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		_ = conn.Close()
		return nil, newFault(FaultUnreachable, to, errors.New("the session has ended"))
	}
	l := &link{Conn: conn, proxy: p, to: to, addr: addr}
	p.links[l] = true
	return l, nil
}

// Write asks the fence last of all, as a process may be stopped for any time between a write's claim and here.
func (l *link) Write(data []byte) (int, error) {
	if fence := l.proxy.config.Fence; fence != nil {
		if err := fence(); err != nil {
			return 0, err
		}
	}
	return l.Conn.Write(data)
}

func (l *link) Close() error {
	l.proxy.mu.Lock()
	delete(l.proxy.links, l)
	browser := l.browser
	l.proxy.mu.Unlock()
	err := l.Conn.Close()
	if browser != nil {
		_ = browser.Close()
	}
	return err
}

func (l *link) isBlind() bool {
	l.proxy.mu.Lock()
	defer l.proxy.mu.Unlock()
	return l.browser != nil
}

// cut closes the links that match, and counts them.
func (p *Proxy) cut(match func(*link) bool) int {
	p.mu.Lock()
	links := slices.Collect(maps.Keys(p.links))
	p.mu.Unlock()
	count := 0
	for _, l := range links {
		if match(l) {
			_ = l.Close()
			count++
		}
	}
	return count
}

// Rejudge closes every connection that the judges would no longer leave Open.
// Requests that the proxy sees are judged one by one, but tunnels and sockets
// are judged only when they are made.
func (p *Proxy) Rejudge() {
	p.cut(func(l *link) bool {
		access, _ := p.judge(l.to)
		return access != Open || l.addr.IsValid() && p.judgeAddress(l.to, l.addr) != nil
	})
}
