package egress

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"time"
)

// nextAddressDelay is how long one address has before the next is tried too.
const nextAddressDelay = 250 * time.Millisecond

// course is a request's way out.
type course struct {
	to           Destination
	method, path string
	via          *url.URL // set for plain http that goes to the user's proxy
	http1        bool     // it is a socket, or signs its connection in, which HTTP/2 cannot do
}

type courseKey struct{}

func courseOf(ctx context.Context) course {
	c, _ := ctx.Value(courseKey{}).(course)
	return c
}

// dialCourse is the only place where the proxy connects to anything.
func (p *Proxy) dialCourse(ctx context.Context, c course) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	if c.via != nil {
		conn, err := p.config.Dial(ctx, "tcp", upstreamAddress(c.via))
		if err != nil {
			return nil, newFault(FaultUpstreamProxy, c.to, err)
		}
		return p.track(conn, c.to, netip.Addr{})
	}
	addrs, upstream, fault := p.route(ctx, c)
	if fault != nil {
		return nil, fault
	}
	if upstream != nil {
		conn, err := p.tunnelThrough(ctx, upstream, c.to, addrs)
		if err != nil {
			return nil, newFault(FaultUpstreamProxy, c.to, err)
		}
		return p.track(conn, c.to, netip.Addr{})
	}
	first := p.race(ctx, addrs, uint16(c.to.Port))
	if first.err != nil {
		return nil, classify(first.err, c.to, FaultUnreachable)
	}
	return p.track(first.conn, c.to, first.addr)
}

// route returns the addresses that may be dialled, or else the user's proxy.
func (p *Proxy) route(ctx context.Context, c course) ([]netip.Addr, *url.URL, *Fault) {
	upstream, err := p.upstreamFor(ctx, c.to)
	if err != nil {
		return nil, nil, newFault(FaultUpstreamProxy, c.to, err)
	}
	addrs, err := p.resolve(ctx, c.to.Host)
	if err != nil || len(addrs) == 0 {
		if upstream != nil {
			return nil, upstream, nil
		}
		return nil, nil, classify(err, c.to, FaultUnknownHost)
	}
	var allowed []netip.Addr
	refusal := Block{Destination: c.to, Method: c.method, Path: c.path}
	for _, addr := range addrs {
		addr = addr.Unmap()
		if addr.IsLoopback() {
			upstream = nil
		}
		if reason := p.judgeAddress(c.to, addr); reason != nil {
			refusal.Address, refusal.Reason = addr, reason
		} else {
			allowed = append(allowed, addr)
		}
	}
	// The user's proxy may pick any of the addresses, so all must pass.
	if len(allowed) == 0 || upstream != nil && refusal.Reason != nil {
		return nil, nil, p.block(refusal)
	}
	return allowed, upstream, nil
}

func (p *Proxy) judgeAddress(d Destination, addr netip.Addr) error {
	if p.config.OwnPorts.covers(addr, d.Port) {
		return ErrOwnPort
	}
	return p.config.JudgeAddress(d, addr)
}

func (p *Proxy) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if namesLoopback(host) {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return p.config.Resolve(ctx, host)
}

type attempt struct {
	conn net.Conn
	addr netip.Addr
	err  error
}

// race returns the first address to answer, or else the first failure, so that
// a dead IPv6 route does not stall a site that also has IPv4.
func (p *Proxy) race(ctx context.Context, addrs []netip.Addr, port uint16) attempt {
	ctx, cancel := context.WithCancel(ctx)
	over := make(chan struct{})
	defer cancel()
	defer close(over)
	results := make(chan attempt)
	try := func(addr netip.Addr) {
		conn, err := p.config.Dial(ctx, "tcp", netip.AddrPortFrom(addr, port).String())
		select {
		case results <- attempt{conn, addr, err}:
		case <-over:
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	var failure attempt
	for running := 0; len(addrs) > 0 || running > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go try(addrs[0])
			addrs = addrs[1:]
			running++
			next = time.After(nextAddressDelay)
		}
		select {
		case <-next:
		case result := <-results:
			if result.err == nil {
				return result
			}
			running--
			if failure.err == nil {
				failure = result
			}
		}
	}
	return failure
}
