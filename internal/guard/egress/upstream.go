package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Upstream lists the user's proxies for a destination, the preferred one first. A nil one, or none, stands for
// no proxy. It may block. Its errors must not quote a proxy's password.
type Upstream func(context.Context, Destination) ([]*url.URL, error)

// FromEnvironment goes by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, as they are now.
func FromEnvironment() Upstream {
	settings := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	settings.HTTPProxy, settings.HTTPSProxy = cmp.Or(settings.HTTPProxy, all), cmp.Or(settings.HTTPSProxy, all)
	pick := settings.ProxyFunc()
	return func(_ context.Context, d Destination) ([]*url.URL, error) {
		upstream, err := pick(&url.URL{Scheme: d.Scheme, Host: d.address()})
		supported := upstream == nil || upstream.Scheme == "http" || upstream.Scheme == "https" || isSOCKS(upstream)
		if err != nil || !supported {
			return nil, errors.New("a proxy's URL must start with http://, https://, socks5:// or socks5h://")
		}
		return []*url.URL{upstream}, nil
	}
}

// upstreamFor picks the first of the user's proxies that can be reached, or else the last.
func (p *Proxy) upstreamFor(ctx context.Context, d Destination) (*url.URL, error) {
	if p.config.Upstream == nil || d.isLoopback() {
		return nil, nil
	}
	choices, err := p.config.Upstream(ctx, d)
	for i, upstream := range choices {
		if upstream == nil || i == len(choices)-1 || p.reaches(ctx, upstream) {
			return upstream, err
		}
	}
	return nil, err
}

type reachability struct {
	up bool
	at time.Time
}

func (p *Proxy) reaches(ctx context.Context, upstream *url.URL) bool {
	const patience, remembered = 5 * time.Second, 30 * time.Second
	address := upstreamAddress(upstream)
	if known, ok := p.reachable.Load(address); ok && time.Since(known.(reachability).at) < remembered {
		return known.(reachability).up
	}
	dialling, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := p.config.Dial(dialling, "tcp", address)
	if err == nil {
		_ = conn.Close()
	}
	if ctx.Err() == nil {
		p.reachable.Store(address, reachability{up: err == nil, at: time.Now()})
	}
	return err == nil
}

func isSOCKS(upstream *url.URL) bool {
	return upstream.Scheme == "socks5" || upstream.Scheme == "socks5h"
}

func upstreamAddress(upstream *url.URL) string {
	port := defaultPort(upstream.Scheme)
	if isSOCKS(upstream) {
		port = "1080"
	}
	return net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), port))
}

func basicAuth(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// tunnelThrough asks the user's proxy for a tunnel to d, whose addresses here have passed the rules.
func (p *Proxy) tunnelThrough(
	ctx context.Context, upstream *url.URL, d Destination, addrs []netip.Addr,
) (net.Conn, error) {
	if isSOCKS(upstream) {
		return p.socksThrough(ctx, upstream, d, addrs)
	}
	raw, err := p.config.Dial(ctx, "tcp", upstreamAddress(upstream))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if upstream.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: upstream.Hostname(), RootCAs: p.roots()})
	}
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: d.address()},
		Host:   d.address(),
		Header: http.Header{},
	}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", basicAuth(user.Username(), password))
	}
	reader := bufio.NewReader(conn)
	if err = request.Write(conn); err == nil {
		var response *http.Response
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // The body is the tunnel.
		if err == nil && response.StatusCode/100 != 2 {
			err = fmt.Errorf("%s answered %d %s%s", upstreamAddress(upstream), response.StatusCode,
				http.StatusText(response.StatusCode), unsupportedScheme(response.Header))
		}
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return &bufferedConn{Conn: conn, reader: reader}, nil
}

// unsupportedScheme names what a proxy wants in place of Basic authentication, as the end of a sentence.
func unsupportedScheme(header http.Header) string {
	offered := header.Values("Proxy-Authenticate")
	if len(offered) == 0 || strings.Contains(strings.ToLower(strings.Join(offered, ",")), "basic") {
		return ""
	}
	scheme, _, _ := strings.Cut(offered[0], " ")
	return ": it asks for " + scheme + " authentication, and belay gives a proxy only Basic"
}
