package egress

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"belay/e2e/testbed"
)

// newSOCKS is a SOCKS5 proxy for the user me. It reports each host that it is asked for, and connects to site instead.
func newSOCKS(t *testing.T, site string) (address string, asked chan string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	asked = make(chan string, 10)
	serve := func(conn net.Conn) {
		defer conn.Close()
		reader := bufio.NewReader(conn)
		take := func(n int) []byte { data := make([]byte, n); io.ReadFull(reader, data); return data }
		counted := func() string { return string(take(int(take(1)[0]))) }
		take(1)
		counted()
		conn.Write([]byte{5, 2})
		if take(1); counted()+":"+counted() != "me:p@ss" {
			conn.Write([]byte{1, 1})
			return
		}
		conn.Write([]byte{1, 0})
		if take(4)[3] == 3 {
			asked <- counted()
		} else {
			asked <- net.IP(take(4)).String()
		}
		take(2)
		if server, err := net.Dial("tcp", site); err == nil {
			conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
			splice(&bufferedConn{Conn: conn, reader: reader}, server)
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String(), asked
}

func TestSOCKSIsChainedUnderTheAddressRules(t *testing.T) {
	const allowed, refused = "192.0.2.1", "192.0.2.2" // for documentation; only the mock is told of them
	address, asked := newSOCKS(t, hostOf(newSite(t, "http", hello)))
	socks := func(scheme, password string) *url.URL {
		return &url.URL{Scheme: scheme, Host: address, User: url.UserPassword("me", password)}
	}
	through := func(addrs []string, choices ...*url.URL) *rig {
		return newRig(t, resolving(addrs...), func(c *Config) {
			c.Upstream = fixedUpstream(choices...)
			c.JudgeAddress = func(_ Destination, addr netip.Addr) error {
				return map[string]error{refused: errors.New("no")}[addr.String()]
			}
		})
	}
	down := &url.URL{Scheme: "http", Host: testbed.ReservePort(t).Addr()}
	for want, r := range map[string]*rig{
		allowed:     through([]string{allowed}, down, socks("socks5", "p@ss")),
		"site.test": through([]string{allowed}, socks("socks5h", "p@ss")),
	} {
		for _, method := range []string{"GET", "POST"} {
			equal(t, method, r.send(method, "http://site.test/", nil).text, "hello")
			equal(t, "the host asked for", <-asked, want)
		}
	}
	r := through([]string{allowed, refused}, socks("socks5h", "p@ss"))
	equal(t, "a refused address", r.send("GET", "http://site.test/", nil).fault, FaultBlocked)
	dialed, _ := r.seen()
	equal(t, "dials", len(dialed), 0)

	r = through(nil, socks("socks5", "wrong-password"))
	got := r.send("GET", "http://site.test/", nil)
	said := fmt.Sprint(r.FaultOf("http://site.test", got.Header).Explain())
	namesCause, leaks := strings.Contains(said, "authentication"), strings.Contains(said, "wrong-password")
	if got.fault != FaultUpstreamProxy || !namesCause || leaks {
		t.Errorf("the fault is %s: %s", got.fault, said)
	}
}

func TestProxiesOfTheEnvironment(t *testing.T) {
	values := map[string]string{"HTTP_PROXY": "socks4://me:pw@a", "ALL_PROXY": "socks5://b", "NO_PROXY": "own.test"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		t.Setenv(strings.ToLower(name), "")
		t.Setenv(name, values[name])
	}
	for origin, want := range map[string]string{
		"https://site.test": "[socks5://b] <nil>", "https://own.test": "[<nil>] <nil>",
		"http://site.test": "[] a proxy's URL must start with http://, https://, socks5:// or socks5h://",
	} {
		d, _ := destinationOf(origin)
		equal(t, origin, fmt.Sprint(FromEnvironment()(t.Context(), d)), want)
	}
}
