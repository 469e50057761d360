package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

func TestARefusedDestinationIsNotEvenResolved(t *testing.T) {
	why := errors.New("not on the list")
	r := newRig(t, func(c *Config) {
		c.Judge = func(Destination) (Access, error) { return Refused, why }
		c.Resolve = func(context.Context, string) ([]netip.Addr, error) { t.Error("resolved"); return nil, nil }
	})
	equal(t, "fault", r.send("GET", "http://Other.test/a?token=1", nil).fault, FaultBlocked)
	_, response := r.raw("CONNECT", "other.test:443", "")
	equal(t, "CONNECT", response.StatusCode, 403)
	equal(t, "last fault", errors.Is(r.LastFault("https://other.test/page"), why), true)
	dialed, blocks := r.seen()
	equal(t, "dials", len(dialed), 0)
	equal(t, "block", blocks[0],
		Block{Destination: Destination{"http", "other.test", 80}, Method: "GET", Path: "/a", Reason: why})
	equal(t, "tunnel's block", blocks[1].Destination.Origin(), "https://other.test")
}

func TestOnlyAJudgedAddressIsDialled(t *testing.T) {
	site := newSite(t, "http", hello)
	_, port, _ := net.SplitHostPort(hostOf(site))
	onlyOne := func(c *Config) {
		c.JudgeAddress = func(_ Destination, addr netip.Addr) error {
			if addr.String() != "127.0.0.1" {
				return errors.New("out of range")
			}
			return nil
		}
	}
	r := newRig(t, onlyOne, resolving("127.0.0.2", "::ffff:127.0.0.1"))
	equal(t, "body", r.send("GET", "http://site.test:"+port, nil).text, "hello")
	dialed, _ := r.seen()
	equal(t, "dialled", strings.Join(dialed, " "), hostOf(site))

	r = newRig(t, onlyOne, resolving("::ffff:127.0.0.2"))
	equal(t, "fault", r.send("GET", "http://site.test:"+port, nil).fault, FaultBlocked)
	_, response := r.raw("CONNECT", "site.test:"+port, "")
	equal(t, "CONNECT", response.StatusCode, 403)
	dialed, blocks := r.seen()
	equal(t, "dials", len(dialed), 0)
	equal(t, "address", blocks[0].Address.String(), "127.0.0.2")
}

func TestASilentAddressDoesNotStallTheNext(t *testing.T) {
	site := newSite(t, "http", hello)
	r := newRig(t, resolving("127.0.0.2", "127.0.0.1"), func(c *Config) {
		dial := c.Dial
		c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != hostOf(site) {
				<-ctx.Done()
			}
			return dial(ctx, network, address)
		}
	})
	equal(t, "body", r.send("GET", strings.Replace(site.URL, "127.0.0.1", "site.test", 1), nil).text, "hello")
}

func TestOwnPortsAreNeverReachable(t *testing.T) {
	ports := new(OwnPorts)
	shared := func(c *Config) { c.OwnPorts = ports }
	r, other := newRig(t, shared, resolving("127.0.0.1")), newRig(t, shared)
	debugger := newSite(t, "http", hello)
	release := ports.Add(debugger.Listener.Addr().(*net.TCPAddr).Port)
	for _, target := range []string{r.URL(), other.URL(), debugger.URL} {
		for _, host := range []string{"127.0.0.1", "localhost", "a.localhost", "[::1]", "[::ffff:127.0.0.1]", "0.0.0.0",
			"alias.test"} {
			spelled := strings.Replace(target, "127.0.0.1", host, 1)
			equal(t, spelled, errors.Is(r.FaultOf(spelled, r.send("GET", spelled, nil).Header), ErrOwnPort), true)
			_, response := r.raw("CONNECT", spelled[len("http://"):], "")
			equal(t, "CONNECT", response.StatusCode, 403)
		}
	}
	dialed, _ := r.seen()
	equal(t, "dials", len(dialed), 0)
	release()
	equal(t, "once released", r.send("GET", debugger.URL, nil).text, "hello")
}

func TestOnlyOurBrowserIsServed(t *testing.T) {
	site := newSite(t, "http", hello)
	r := newRig(t)
	for _, user := range []*url.Userinfo{nil, url.UserPassword(newRig(t).Credentials())} {
		proxy, _ := url.Parse(r.URL())
		proxy.User = user
		r.client.Transport = &http.Transport{Proxy: http.ProxyURL(proxy), DisableKeepAlives: true}
		equal(t, "status", r.send("GET", site.URL, nil).StatusCode, 407)
		if _, err := r.client.Get("https://" + hostOf(site)); err == nil {
			t.Error("a stranger got a tunnel")
		}
	}
	dialed, _ := r.seen()
	equal(t, "dials", len(dialed), 0)
}

func TestReadOnlyDestinations(t *testing.T) {
	for _, protocol := range protocols() {
		var arrived atomic.Int32
		site := newSite(t, protocol, func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
		r := newRig(t, judging(ReadOnly), trusting(site))
		equal(t, "GET", r.send("GET", site.URL, nil).StatusCode, 200)
		equal(t, "POST", r.send("POST", site.URL, nil).fault, FaultBlocked)
		equal(t, "GET with a body", r.send("GET", site.URL, strings.NewReader("x")).fault, FaultBlocked)
		equal(t, "navigation", r.send("GET", site.URL, nil, "Sec-Fetch-Mode", "navigate").fault, FaultBlocked)
		equal(t, "socket", r.send("GET", site.URL, nil, "Connection", "Upgrade", "Upgrade", "websocket").fault,
			FaultBlocked)
		conn, _ := r.raw("CONNECT", hostOf(site), "")
		io.WriteString(conn, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")
		answer, _ := io.ReadAll(conn)
		equal(t, "answer to plaintext in a tunnel", string(answer), "")
		equal(t, protocol+" requests that arrived", arrived.Load(), 1)
	}
	site := newSite(t, "https", hello)
	equal(t, "POST with no extra roots", newRig(t, judging(ReadOnly)).send("POST", site.URL, nil).fault, FaultBlocked)
}

func TestATunnelIsJudgedByWhatIsInside(t *testing.T) {
	site := newSite(t, "http", hello)
	only := func(scheme string) func(*Config) {
		return func(c *Config) {
			c.Judge = func(d Destination) (Access, error) { return map[string]Access{scheme: Open}[d.Scheme], nil }
		}
	}
	plaintext := func(r *rig) bool {
		conn, _ := r.raw("CONNECT", hostOf(site), "")
		io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		answer, _ := io.ReadAll(conn)
		return strings.HasSuffix(string(answer), "hello")
	}
	equal(t, "plaintext where both are open", plaintext(newRig(t)), true)
	equal(t, "plaintext where http is open", plaintext(newRig(t, only("http"))), true)
	equal(t, "plaintext where https is open", plaintext(newRig(t, only("https"))), false)
	r := newRig(t, only("http"))
	if _, err := r.client.Get("https://" + hostOf(site)); err == nil {
		t.Error("TLS passed where only http is open")
	}
	dialed, _ := r.seen()
	equal(t, "dials", len(dialed), 0)
	equal(t, "last fault", r.LastFault("https://"+hostOf(site)).Kind, FaultBlocked)
}

func TestTunnelsAreBlindUntilTLSIsEnded(t *testing.T) {
	site := newSite(t, "https", hello)
	open := func(r *rig) (conn *tls.Conn, blind bool) {
		tunnel, _ := r.raw("CONNECT", hostOf(site), "")
		conn = tls.Client(tunnel, &tls.Config{InsecureSkipVerify: true})
		must(t, conn.Handshake())
		return conn, conn.ConnectionState().PeerCertificates[0].Equal(site.Certificate())
	}
	awaitCut := func(conn net.Conn) { io.Copy(io.Discard, conn) }

	r := newRig(t)
	conn, blind := open(r)
	equal(t, "blind and seen", [2]bool{blind, r.Sees(site.URL)}, [2]bool{true, false})
	equal(t, "TerminateTLS", r.TerminateTLS(site.URL+"/any?page"), true)
	awaitCut(conn)
	conn, blind = open(r)
	equal(t, "blind after TerminateTLS", blind, false)
	io.WriteString(conn, "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	equal(t, "another host in the tunnel", response.StatusCode, 400)

	var access atomic.Int32
	access.Store(int32(Open))
	r = newRig(t, func(c *Config) {
		c.Authority = nil
		c.Judge = func(Destination) (Access, error) { return Access(access.Load()), nil }
	})
	conn, _ = open(r)
	equal(t, "TerminateTLS with no authority", r.TerminateTLS(site.URL), false)
	r.Rejudge()
	equal(t, "tunnels cut", r.CutTunnels(site.URL), 1)
	awaitCut(conn)
	conn, _ = open(r)
	access.Store(int32(Refused))
	r.Rejudge()
	awaitCut(conn)
}

func TestASiteCannotForgeAFault(t *testing.T) {
	replay := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set(faultHeader, r.Header.Get("Replay"))
		w.WriteHeader(http.StatusBadGateway)
	}
	plain, blind := newSite(t, "http", replay), newSite(t, "https", replay)
	r := newRig(t)
	genuine := r.send("POST", plain.URL, nil)
	equal(t, "genuine fault", genuine.fault, FaultLost)
	for _, target := range []string{plain.URL, blind.URL} {
		equal(t, "replayed fault", r.send("GET", target, nil, "Replay", genuine.Header.Get(faultHeader)).fault, "")
	}
}

func TestTheUsersProxyIsChained(t *testing.T) {
	site := newSite(t, "h2", hello)
	upstream := newSite(t, "http", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != basicAuth("me", "p@ss word"):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			io.WriteString(w, "chained "+r.RequestURI)
		default:
			server, _ := net.Dial("tcp", hostOf(site))
			conn, _, _ := http.NewResponseController(w).Hijack()
			io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			splice(conn, server)
		}
	})
	through := func(password string) func(*Config) {
		return func(c *Config) {
			c.Upstream = fixedUpstream(
				&url.URL{Scheme: "http", Host: hostOf(upstream), User: url.UserPassword("me", password)},
			)
		}
	}
	// The test certificate is for example.com, which only the mock above is asked for.
	r := newRig(t, through("p@ss word"), trusting(site))
	equal(t, "GET", r.send("GET", "http://site.test/a?b", nil).text, "chained http://site.test/a?b")
	equal(t, "POST", r.send("POST", "http://site.test/a", nil).text, "chained http://site.test/a")
	equal(t, "ended", r.send("POST", "https://example.com/", nil).text, "hello")
	equal(t, "loopback", r.send("GET", newSite(t, "http", hello).URL, nil).text, "hello")
	equal(t, "blind", newRig(t, through("p@ss word")).send("GET", "https://site.test/", nil).text, "hello")

	r = newRig(t, through("wrong-password"))
	got := r.send("GET", "http://site.test/", nil)
	equal(t, "fault", got.fault, FaultUpstreamProxy)
	r.raw("CONNECT", "site.test:443", "")
	said := fmt.Sprint(got.text, r.FaultOf("http://site.test", got.Header), r.LastFault("https://site.test"))
	if strings.Contains(said, "wrong-password") || !strings.Contains(said, "407") {
		t.Errorf("the faults read %q", said)
	}
}

func FuzzDestination(f *testing.F) {
	for _, seed := range []string{"https://A.test:443/x", "ws://[::1]:8/", "http://u:p@a.test.", "http://0x7f.1",
		"http://a:99999"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, ok := destinationOf(text); ok {
			again, _ := destinationOf(d.Origin())
			equal(t, "the origin, read again", again, d)
		}
	})
}

func TestOddSpellingsOfAnAddressAreNotDestinations(t *testing.T) {
	for _, text := range []string{"http://2130706433", "http://0x7f.1", "http://0177.0.0.1", "http://127.1",
		"http://0x7f000001", "http://[::1%lo]", "http://", "file:///x", "http://a.test:0"} {
		if d, ok := destinationOf(text); ok {
			t.Errorf("%s was read as %v", text, d)
		}
	}
}
