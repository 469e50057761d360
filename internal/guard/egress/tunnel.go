package egress

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
)

// tlsHandshake is the first byte of any TLS connection.
const tlsHandshake = 0x16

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
	if access != Refused && !p.terminates(secure, access) && (p.config.JudgeSender == nil || !secure.isLoopback()) {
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

// carry serves a tunnel whose scheme is now known. server may be nil.
func (p *Proxy) carry(browser net.Conn, d Destination, server *link) *Fault {
	access, reason := p.judge(d)
	if access == Refused || access == ReadOnly && d.Scheme == "http" {
		return p.block(Block{Destination: d, Method: http.MethodConnect, Reason: reason})
	}
	if p.terminates(d, access) {
		p.terminate(browser, d)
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
	// Under one lock, so that TerminateTLS either is seen here or finds this tunnel.
	p.mu.Lock()
	terminated := p.terminating[d]
	if !terminated {
		server.browser = browser
	}
	p.mu.Unlock()
	if terminated {
		_ = server.Close()
		p.terminate(browser, d)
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
