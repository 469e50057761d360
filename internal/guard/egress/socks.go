package egress

import (
	"context"
	"net"
	"net/netip"
	"net/url"

	"golang.org/x/net/proxy"
)

// socksThrough connects through a SOCKS5 proxy. As with curl, socks5:// is given
// the addresses that were judged, and socks5h:// the name.
func (p *Proxy) socksThrough(
	ctx context.Context, upstream *url.URL, d Destination, addrs []netip.Addr,
) (conn net.Conn, err error) {
	var auth *proxy.Auth
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		auth = &proxy.Auth{User: user.Username(), Password: password}
	}
	dialer, err := proxy.SOCKS5("tcp", upstreamAddress(upstream), auth, dialFunc(p.config.Dial))
	if err != nil {
		return nil, err
	}
	dial := dialer.(proxy.ContextDialer).DialContext
	if upstream.Scheme == "socks5h" || len(addrs) == 0 {
		return dial(ctx, "tcp", d.address())
	}
	for _, addr := range addrs {
		if conn, err = dial(ctx, "tcp", netip.AddrPortFrom(addr, uint16(d.Port)).String()); err == nil {
			break
		}
	}
	return conn, err
}

// dialFunc is a proxy.ContextDialer.
type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

func (f dialFunc) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return f(ctx, network, address)
}

func (f dialFunc) Dial(network, address string) (net.Conn, error) {
	return f(context.Background(), network, address)
}
