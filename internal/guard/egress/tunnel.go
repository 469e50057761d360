package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

// tlsHandshake is the first byte of any TLS connection.
const tlsHandshake = 0x16

// EndTLS has all later requests to origin pass through the proxy in the clear,
// and cuts its blind tunnels. It reports what Sees now would.
func (p *Proxy) EndTLS(origin string) bool {
	if d, ok := destinationOf(origin); ok && p.mayEnd(d) {
		p.mu.Lock()
		p.endedAt[d] = true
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
	if !p.ends(d, Open) {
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

func (p *Proxy) mayEnd(d Destination) bool {
	return d.Scheme == "https" && p.config.Authority != nil && !p.tlsTerms(d).Blind
}

// CutTunnels closes origin's blind tunnels and counts them. Chrome resends less
// on a fresh connection than on a reused one, but it may still resend.
func (p *Proxy) CutTunnels(origin string) int {
	d, _ := destinationOf(origin)
	return p.cut(func(l *link) bool { return l.to == d && l.isBlind() })
}

// tunnel serves a CONNECT. Chrome sends one for https, wss and ws alike, and
// only the first byte inside tells them apart.
func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request, secure Destination) {
	plain := Destination{Scheme: "http", Host: secure.Host, Port: secure.Port}
	access, reason := p.judge(secure)
	if access == Refused {
		if plainAccess, plainReason := p.judge(plain); plainAccess != Open {
			// With no first byte to go by, the scheme is a guess.
			refusal := Block{Destination: secure, Method: r.Method, Reason: reason}
			if plainAccess == ReadOnly || plain.Port == 80 {
				refusal.Destination, refusal.Reason = plain, plainReason
			}
			p.refuseTunnel(w, p.block(refusal))
			return
		}
	}
	// Dial before answering, so that Chrome learns that the site is down. Loopback
	// waits, as a socket from a page that may not reach it must cause no connection.
	var early *link
	if access != Refused && !p.ends(secure, access) && (p.config.JudgeSender == nil || !secure.isLoopback()) {
		var err error
		if early, err = p.dialCourse(r.Context(), course{to: secure, method: r.Method}); err != nil {
			p.refuseTunnel(w, classify(err, secure, FaultUnreachable))
			return
		}
		defer func() { _ = early.Close() }()
	}
	p.mu.Lock()
	delete(p.tunnelFaults, secure.Origin())
	p.mu.Unlock()

	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(p.ctx, func() { _ = conn.Close() })()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	first, err := buffer.Peek(1)
	if err != nil {
		_ = conn.Close()
		return
	}
	d := plain
	if first[0] == tlsHandshake {
		d = secure
	}
	browser := &bufferedConn{Conn: conn, reader: buffer.Reader}
	fault := p.judgeHandshake(d, browser)
	if fault == nil {
		fault = p.carry(browser, d, early)
	}
	if fault != nil {
		p.remember(p.tunnelFaults, fault)
		_ = conn.Close()
	}
}

func (p *Proxy) refuseTunnel(w http.ResponseWriter, fault *Fault) {
	p.remember(p.tunnelFaults, fault)
	p.answerFault(w, fault)
}

// ends reports whether a new tunnel would have its TLS ended.
func (p *Proxy) ends(d Destination, access Access) bool {
	if d.Scheme != "https" || p.config.Authority == nil {
		return false
	}
	terms := p.tlsTerms(d)
	p.mu.Lock()
	defer p.mu.Unlock()
	if terms.Blind {
		delete(p.endedAt, d)
	}
	return access == ReadOnly ||
		!terms.Blind && (p.endedAt[d] || terms.Certificate != nil || len(p.config.ExtraRoots) > 0)
}

// carry serves a tunnel whose scheme is now known. server may be nil.
func (p *Proxy) carry(browser net.Conn, d Destination, server *link) *Fault {
	access, reason := p.judge(d)
	if access == Refused || access == ReadOnly && d.Scheme == "http" {
		return p.block(Block{Destination: d, Method: http.MethodConnect, Reason: reason})
	}
	if p.ends(d, access) {
		p.end(browser, d)
		return nil
	}
	if server == nil {
		var err error
		if server, err = p.dialCourse(p.ctx, course{to: d, method: http.MethodConnect}); err != nil {
			return classify(err, d, FaultUnreachable)
		}
	} else if server.to != d {
		// It was dialled for https, and its address was judged for https.
		if server.addr.IsValid() {
			if reason := p.judgeAddress(d, server.addr); reason != nil {
				return p.block(Block{Destination: d, Method: http.MethodConnect, Address: server.addr, Reason: reason})
			}
		}
		server = p.relabel(server, d)
	}
	// Under one lock, so that EndTLS either is seen here or finds this tunnel.
	p.mu.Lock()
	ended := p.endedAt[d]
	if !ended {
		server.browser = browser
	}
	p.mu.Unlock()
	if ended {
		_ = server.Close()
		p.end(browser, d)
		return nil
	}
	splice(browser, server)
	return nil
}

func (p *Proxy) relabel(old *link, d Destination) *link {
	l := &link{Conn: old.Conn, proxy: p, to: d, addr: old.addr}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, old)
	p.links[l] = true
	return l
}

// splice copies both ways until either side ends. Chrome never half-closes.
func splice(a, b io.ReadWriteCloser) {
	var both sync.WaitGroup
	for _, pair := range [][2]io.ReadWriteCloser{{a, b}, {b, a}} {
		both.Go(func() {
			_, _ = io.Copy(pair[0], pair[1])
			_ = pair[0].Close()
		})
	}
	both.Wait()
}

// bufferedConn is a connection from which a reader has already taken bytes.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(b []byte) (int, error) { return c.reader.Read(b) }

// end hands a tunnel back to the proxy's server, to be read as https.
func (p *Proxy) end(browser net.Conn, d Destination) {
	conn := tls.Server(&endedConn{Conn: browser, to: d}, &tls.Config{
		NextProtos:             []string{"h2", "http/1.1"},
		SessionTicketsDisabled: true,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			return p.config.Authority.certificate(d.Host)
		},
	})
	select {
	case p.ended.conns <- conn:
	case <-p.ctx.Done():
		_ = browser.Close()
	}
}

type endedConn struct {
	net.Conn
	to Destination
}

type endedKey struct{}

func withEndedDestination(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		if ended, ok := secure.NetConn().(*endedConn); ok {
			return context.WithValue(ctx, endedKey{}, ended.to)
		}
	}
	return ctx
}

// endedListener accepts the tunnels in which TLS is ended.
type endedListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newEndedListener(addr net.Addr) *endedListener {
	return &endedListener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (l *endedListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *endedListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *endedListener) Addr() net.Addr { return l.addr }
