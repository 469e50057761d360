package egress

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// TerminateTLS has all later requests to origin pass through the proxy in the clear,
// and cuts its blind tunnels. It reports what Sees now would.
func (p *Proxy) TerminateTLS(origin string) bool {
	if d, ok := destinationOf(origin); ok && p.mayTerminate(d) {
		p.mu.Lock()
		p.terminating[d] = true
		p.mu.Unlock()
		p.CutTunnels(origin)
	}
	return p.Sees(origin)
}

// Sees reports whether every request to origin, which may be a whole URL,
// passes in the clear from now on, so that it may carry a ticket.
func (p *Proxy) Sees(origin string) bool {
	d, ok := destinationOf(origin)
	if !ok || d.Scheme == "http" {
		return ok
	}
	if !p.terminates(d, Open) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links { // one may be left from before the policy changed
		if l.to == d && l.browser != nil {
			return false
		}
	}
	return true
}

func (p *Proxy) mayTerminate(d Destination) bool {
	return d.Scheme == "https" && p.config.Authority != nil && !p.tlsTerms(d).Blind
}

// terminates reports whether a new tunnel would have its TLS terminated.
func (p *Proxy) terminates(d Destination, access Access) bool {
	if d.Scheme != "https" || p.config.Authority == nil {
		return false
	}
	terms := p.tlsTerms(d)
	p.mu.Lock()
	defer p.mu.Unlock()
	if terms.Blind {
		delete(p.terminating, d)
	}
	return access == ReadOnly ||
		!terms.Blind && (p.terminating[d] || terms.Certificate != nil || len(p.config.ExtraRoots) > 0)
}

// terminate hands a tunnel back to the proxy's server, to be read as https.
func (p *Proxy) terminate(browser net.Conn, d Destination) {
	conn := tls.Server(&terminatedConn{Conn: browser, to: d}, &tls.Config{
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.config.Authority.certificate(d.Host)
		},
	})
	select {
	case p.terminated.conns <- conn:
	case <-p.ctx.Done():
		_ = browser.Close()
	}
}

type terminatedConn struct {
	net.Conn
	to Destination
}

type terminatedKey struct{}

func withTerminatedDestination(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		if terminated, ok := secure.NetConn().(*terminatedConn); ok {
			return context.WithValue(ctx, terminatedKey{}, terminated.to)
		}
	}
	return ctx
}

// terminatedListener accepts the tunnels in which TLS is terminated.
type terminatedListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newTerminatedListener(addr net.Addr) *terminatedListener {
	return &terminatedListener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *terminatedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *terminatedListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *terminatedListener) Addr() net.Addr { return l.addr }
