package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"

	"belay/e2e/testbed"
)

// rig is a proxy with a client that stands in for Chrome. Its dialer records
// every address and connects to loopback only.
type rig struct {
	*Proxy
	t      testing.TB
	client *http.Client

	mu     sync.Mutex
	dialed []string
	blocks []Block
}

func newRig(t testing.TB, adjust ...func(*Config)) *rig {
	t.Helper()
	r := &rig{t: t}
	authority, err := NewAuthority()
	must(t, err)
	config := Config{
		Judge:        func(Destination) (Access, error) { return Open, nil },
		JudgeAddress: func(Destination, netip.Addr) error { return nil },
		Blocked: func(b Block) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.blocks = append(r.blocks, b)
		},
		OwnPorts:  new(OwnPorts),
		Authority: authority,
		Resolve: func(_ context.Context, host string) ([]netip.Addr, error) {
			return nil, &net.DNSError{Name: host, Err: "no such host", IsNotFound: true}
		},
		Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			r.mu.Lock()
			r.dialed = append(r.dialed, address)
			r.mu.Unlock()
			if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
				return nil, errors.New("tests stay on loopback")
			}
			return new(net.Dialer).DialContext(ctx, network, address)
		},
	}
	for _, f := range adjust {
		f(&config)
	}
	r.Proxy, err = Start(config)
	must(t, err)
	proxyURL, _ := url.Parse(r.URL())
	proxyURL.User = url.UserPassword(r.Credentials())
	transport := &http.Transport{
		Proxy: http.ProxyURL(proxyURL), DisableCompression: true, ForceAttemptHTTP2: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
	}
	r.client = &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	t.Cleanup(func() { r.Close(); transport.CloseIdleConnections() })
	return r
}

func trusting(s *httptest.Server) func(*Config) {
	return func(c *Config) {
		if s.Certificate() != nil {
			c.ExtraRoots = []*x509.Certificate{s.Certificate()}
		}
	}
}

func judging(access Access) func(*Config) {
	return func(c *Config) { c.Judge = func(Destination) (Access, error) { return access, nil } }
}

func resolving(addrs ...string) func(*Config) {
	return func(c *Config) {
		c.Resolve = func(context.Context, string) (out []netip.Addr, _ error) {
			for _, addr := range addrs {
				out = append(out, netip.MustParseAddr(addr))
			}
			return out, nil
		}
	}
}

func (r *rig) seen() (dialed []string, blocks []Block) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.dialed), slices.Clone(r.blocks)
}

type reply struct {
	*http.Response
	text  string
	fault FaultKind
}

// send takes headers as pairs of name and value.
func (r *rig) send(method, target string, body io.Reader, headers ...string) reply {
	r.t.Helper()
	request, err := http.NewRequest(method, target, body)
	must(r.t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	response, err := r.client.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(r.t, err)
	got := reply{Response: response, text: string(text)}
	if fault := r.FaultOf(target, response.Header); fault != nil {
		got.fault = fault.Kind
	}
	return got
}

// raw writes a request line to the proxy, with credentials, and reads the answer.
func (r *rig) raw(method, target, more string) (*bufferedConn, *http.Response) {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.URL()[len("http://"):])
	must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: x\r\nProxy-Authorization: %s\r\n%s\r\n", method, target,
		basicAuth(r.Credentials()), more)
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, &http.Request{Method: method})
	must(r.t, err)
	return &bufferedConn{Conn: conn, reader: reader}, response
}

func protocols() []string { return []string{"http", "https", "h2"} }

func newSite(t testing.TB, protocol string, handler http.HandlerFunc) *httptest.Server {
	s := httptest.NewUnstartedServer(handler)
	startSite(t, s, protocol)
	return s
}

func startSite(t testing.TB, s *httptest.Server, protocol string) {
	s.EnableHTTP2 = protocol == "h2"
	s.Config.ErrorLog = quietLog()
	if protocol == "http" {
		s.Start()
	} else {
		s.StartTLS()
	}
	t.Cleanup(func() { testbed.HangUp(s) })
}

func hello(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "hello") }

func hostOf(s *httptest.Server) string { return s.Listener.Addr().String() }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func fixedUpstream(choices ...*url.URL) Upstream {
	return func(context.Context, Destination) ([]*url.URL, error) { return choices, nil }
}
