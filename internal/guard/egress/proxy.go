package egress

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belay/internal/platform/accept"
)

const (
	proxyUser = "belay"
	// connectTimeout bounds resolving and dialling, and each handshake.
	connectTimeout = 30 * time.Second
)

// Config is what a proxy needs. Its functions are called concurrently, with no
// lock held, and must not block.
type Config struct {
	// Judge decides on a destination before its name is resolved. The error,
	// which may be nil, says why access is less than Open. A tunnel does not
	// name its scheme, so Judge is asked about both: asking is not an attempt.
	Judge func(Destination) (Access, error)
	// JudgeAddress refuses an address of a destination by returning why.
	JudgeAddress func(Destination, netip.Addr) error
	// JudgeSender, if set, refuses a socket or a prefetch by the page that it comes
	// from: its Origin or Referer, or "null". A socket in a blind tunnel is not seen.
	JudgeSender func(to Destination, sender string) error
	// Blocked, if set, is told of each refusal before the browser is.
	Blocked func(Block)

	// Fence, if set, is asked just before any bytes are sent, and stops them with an error.
	Fence func() error

	// OwnPorts is shared by all of the daemon's proxies.
	OwnPorts *OwnPorts
	// Authority is nil if the browser does not trust it. TLS is then never
	// terminated, and the proxy cannot keep an https destination to ReadOnly.
	Authority *Authority
	// ExtraRoots are trusted beside the system's. Chrome does not know them, so with any, all TLS is terminated
	// that may be.
	ExtraRoots []*x509.Certificate
	// TLS, if set, gives the terms of an https destination.
	TLS func(Destination) TLSTerms

	// Upstream, if set, picks the user's own proxy. Loopback always goes direct. Unless it is socks5://, that
	// proxy is given names, not addresses: a name is refused if any address it has here is. Any proxy is given
	// a name that has none here.
	Upstream Upstream
	// Resolve and Dial default to the system's.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// Block is one refusal.
type Block struct {
	Destination Destination
	Method      string     // CONNECT for a tunnel
	Path        string     // with no query; empty for a tunnel
	Address     netip.Addr // valid if it was the address that was refused
	Reason      error      // a judge's, or ErrOwnPort, ErrReadOnly or ErrRefused
}

// Proxy serves one browser context.
type Proxy struct {
	config      Config
	url         string
	password    string
	markKey     string
	server      *http.Server
	terminated  *terminatedListener
	transport   func() *http.Transport
	roots       func() *x509.CertPool
	tlsSessions tls.ClientSessionCache
	issuers     *lru.Cache[string, *x509.Certificate] // by address
	handshaken  *lru.Cache[Destination, bool]         // those with which a handshake has worked
	pins        sync.Map                              // each *http.ClientConn that is signing in, by its pinKey
	reachable   sync.Map                              // the latest reachability of each of the user's proxies
	releasePort func()
	ctx         context.Context
	cancel      context.CancelFunc

	mu           sync.Mutex
	terminating  map[Destination]bool
	links        map[*link]bool
	tickets      map[string]*Ticket
	issued       []*Ticket // those of tickets, oldest first
	replied      map[string]*Fault
	tunnelFaults map[string]*Fault
}

// Start listens on a free loopback port.
func Start(config Config) (*Proxy, error) {
	if config.Judge == nil || config.JudgeAddress == nil || config.OwnPorts == nil {
		return nil, errors.New("a proxy needs Judge, JudgeAddress and OwnPorts")
	}
	if config.Resolve == nil {
		config.Resolve = func(ctx context.Context, host string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
		}
	}
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, fmt.Errorf("start the session's proxy: %w", err)
	}
	p := &Proxy{
		config:       config,
		url:          "http://" + listener.Addr().String(),
		password:     rand.Text(),
		markKey:      rand.Text(),
		terminated:   newTerminatedListener(listener.Addr()),
		releasePort:  config.OwnPorts.Add(listener.Addr().(*net.TCPAddr).Port),
		terminating:  map[Destination]bool{},
		links:        map[*link]bool{},
		tickets:      map[string]*Ticket{},
		replied:      map[string]*Fault{},
		tunnelFaults: map[string]*Fault{},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.transport, p.roots = sync.OnceValue(p.newTransport), sync.OnceValue(p.newRoots)
	p.tlsSessions = tls.NewLRUClientSessionCache(0)
	p.handshaken, _ = lru.New[Destination, bool](maxFaults)
	p.issuers, _ = lru.New[string, *x509.Certificate](maxIssuers) // these fail only for a size below 1
	// No idle timeout: closing a connection as Chrome reuses it invites a resend.
	p.server = &http.Server{
		Handler:     http.HandlerFunc(p.serve),
		BaseContext: func(net.Listener) context.Context { return p.ctx },
		ConnContext: withTerminatedDestination,
		ErrorLog:    quietLog(),
	}
	go func() { _ = p.server.Serve(accept.Retrying(listener)) }()
	go func() { _ = p.server.Serve(p.terminated) }()
	return p, nil
}

// URL is the context's proxyServer.
func (p *Proxy) URL() string { return p.url }

// Credentials answer this proxy's challenge. They are a secret.
func (p *Proxy) Credentials() (username, password string) { return proxyUser, p.password }

// Close ends every connection and withdraws the unused tickets. Those under way
// are lost.
func (p *Proxy) Close() error {
	p.cancel()
	err := p.server.Close()
	p.cut(func(*link) bool { return true })
	p.releasePort()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.tickets {
		t.Withdraw()
	}
	return err
}

func (p *Proxy) newTransport() *http.Transport {
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return courseOf(r.Context()).via, nil },
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := p.dialCourse(ctx, courseOf(ctx))
			if err != nil {
				return nil, err
			}
			return conn, nil
		},
		DialTLSContext:      p.dialSecure,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     90 * time.Second,
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if d, ok := r.Context().Value(terminatedKey{}).(Destination); ok {
		// Another Host would reach an unjudged site at the same address.
		if named, _ := newDestination(d.Scheme, r.Host); named != d || r.Method == http.MethodConnect {
			http.Error(w, "belay: this tunnel leads to another host", http.StatusBadRequest)
			return
		}
		p.forward(w, r, d)
		return
	}
	if !p.authorized(r) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="belay"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if d, ok := newDestination("https", r.Host); ok && r.Method == http.MethodConnect {
		p.tunnel(w, r, d)
	} else if d, ok := newDestination("http", r.Host); ok && r.URL.Scheme == "http" {
		p.forward(w, r, d)
	} else {
		http.Error(w, "belay: this is not an address that a browser would ask for", http.StatusBadRequest)
	}
}

func (p *Proxy) authorized(r *http.Request) bool {
	given := r.Header.Get("Proxy-Authorization")
	return subtle.ConstantTimeCompare([]byte(given), []byte(basicAuth(proxyUser, p.password))) == 1
}

// judge returns a reason whenever access is less than Open.
func (p *Proxy) judge(d Destination) (Access, error) {
	access, reason := p.config.Judge(d)
	switch {
	case access == Open && reason == nil:
		return Open, nil
	case access == ReadOnly && reason == nil:
		return ReadOnly, ErrReadOnly
	case access == ReadOnly:
		return ReadOnly, reason
	case reason == nil:
		return Refused, ErrRefused
	default:
		return Refused, reason
	}
}

func (p *Proxy) block(b Block) *Fault {
	if p.config.Blocked != nil {
		p.config.Blocked(b)
	}
	return newFault(FaultBlocked, b.Destination, b.Reason)
}

// quietLog drops net/http's notes on aborted handshakes, which are routine.
func quietLog() *log.Logger { return log.New(io.Discard, "", 0) }
