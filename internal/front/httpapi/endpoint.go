package httpapi

import (
	"cmp"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/accept"
)

// Listening is what the operator says of where to listen.
type Listening struct {
	Address   string // host:port, or a port of loopback
	Cert, Key string // PEM files
	URL       string // where callers reach the server, if that is not Address
	Proxied   bool   // a proxy at URL ends TLS
}

// Endpoint is an open port, and how callers reach it.
type Endpoint struct {
	net.Listener
	pair    *keyPair // nil for plain HTTP
	public  string   // an origin, or ""
	proxied bool
}

// Listen opens a port, unless tokens would cross a network in the clear to reach it.
func Listen(l Listening) (e *Endpoint, err error) {
	e = &Endpoint{proxied: l.Proxied}
	if _, notAPort := strconv.Atoi(l.Address); notAPort == nil {
		l.Address = "127.0.0.1:" + l.Address
	}
	host, _, err := net.SplitHostPort(l.Address)
	switch {
	case err != nil:
		return nil, op.Invalid("usage", "--listen cannot be %s", op.Quote(l.Address)).WithHint("Write it as HOST:PORT")
	case (l.Cert == "") != (l.Key == ""):
		return nil, op.Invalid("usage", "--tls-cert and --tls-key go together").WithHint("Give both")
	case l.Cert == "" && !l.Proxied && !wire.IsLoopback(host):
		return nil, op.Invalid("no_tls", "on %s, tokens would cross the network in the clear", op.Quote(l.Address)).
			WithHint("Give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS")
	case l.URL != "" || l.Proxied:
		public, err := url.Parse(strings.ToLower(strings.TrimSuffix(l.URL, "/")))
		if err != nil || public.Host == "" || public.String() != "https://"+public.Host || l.Cert == "" && !l.Proxied {
			return nil, op.Invalid("usage", "--url must be the https origin that callers use, beside --tls-cert or --behind-proxy").
				WithHint("Write it as https://belay.example")
		}
		e.public = strings.TrimSuffix(public.String(), ":443")
	}
	if l.Cert != "" {
		e.pair = &keyPair{cert: l.Cert, key: l.Key}
		if _, err := e.pair.current(nil); err != nil {
			return nil, op.Invalid("bad_file", "the certificate and its key cannot be used: %v", err).
				WithHint("Give the PEM files of one pair")
		}
	}
	if e.Listener, err = net.Listen("tcp", l.Address); err != nil {
		return nil, op.Failed("no_port", "%s cannot be listened on: %v", op.Quote(l.Address), err).
			WithHint("Give --listen another port")
	}
	return e, nil
}

// Port is the one that is open.
func (e *Endpoint) Port() int { return e.Addr().(*net.TCPAddr).Port }

// URL is where the port is, whatever stands in front of it.
func (e *Endpoint) URL() string {
	if e.pair != nil {
		return "https://" + e.Addr().String()
	}
	return "http://" + e.Addr().String()
}

func (e *Endpoint) secure() bool { return e.pair != nil || e.proxied }

func (e *Endpoint) serve(web *http.Server) error {
	if e.pair == nil {
		return web.Serve(accept.Retrying(e))
	}
	web.TLSConfig = &tls.Config{GetCertificate: e.pair.current, MinVersion: tls.VersionTLS12}
	return web.ServeTLS(accept.Retrying(e), "", "")
}

func (e *Endpoint) originOf(r *http.Request) string {
	if e.secure() {
		return cmp.Or(e.public, "https://"+r.Host)
	}
	return "http://" + r.Host
}

// answersTo keeps another site's name, pointed at this address, from reaching the console.
func (e *Endpoint) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	switch {
	case e.public != "":
		return strings.EqualFold("https://"+strings.TrimSuffix(host, ":443"), e.public)
	case e.pair != nil:
		pair, err := e.pair.current(nil)
		return err == nil && pair.Leaf.VerifyHostname(name) == nil
	}
	return wire.IsLoopback(name)
}

// addressOf is who a flood is counted against. One IPv6 host has a whole /64.
func (e *Endpoint) addressOf(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP peer has one
	address := peer.Addr()
	if e.proxied { // only the last entry is the proxy's own word
		hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")
		if forwarded, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-1])); err == nil {
			address = forwarded
		}
	}
	address = address.Unmap()
	if address.Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return address.String()
}

// keyPair follows a certificate's files, so that renewing it needs no restart.
type keyPair struct {
	cert, key string

	mu      sync.Mutex
	written [2]time.Time
	loaded  *tls.Certificate
}

func (p *keyPair) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var written [2]time.Time
	for i, path := range []string{p.cert, p.key} {
		if info, err := os.Stat(path); err == nil {
			written[i] = info.ModTime()
		}
	}
	if p.loaded != nil && written == p.written {
		return p.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(p.cert, p.key)
	p.written = written
	switch {
	case err == nil:
		p.loaded = &pair
	case p.loaded == nil:
		return nil, err
	default:
		slog.Warn("the changed certificate cannot be used, so the earlier one stays", "error", err)
	}
	return p.loaded, nil
}
