package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"testing"
)

func TestMessagesPassUnchanged(t *testing.T) {
	site := newSite(t, "http", func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Date"], w.Header()["Content-Type"] = nil, nil
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, r.RequestURI, " ", r.Host == "", " ", r.Header)
	})
	const path = "/a|b/%2f/../[c]//d?x=1;y=%zz"
	_, response := newRig(t).raw("GET", site.URL+path, "Cookie: a=1\r\nProxy-Connection: keep-alive\r\n")
	body, err := io.ReadAll(response.Body)
	must(t, err)
	equal(t, "request", string(body), path+" false map[Cookie:[a=1]]")
	response.Header.Del("Content-Length")
	equal(t, "response", fmt.Sprint(response.Header), "map[Content-Encoding:[gzip] Set-Cookie:[a=1 b=2]]")
}

func TestForwarding(t *testing.T) {
	for _, protocol := range protocols() {
		t.Run(protocol, func(t *testing.T) {
			next := make(chan struct{})
			site := newSite(t, protocol, func(w http.ResponseWriter, r *http.Request) {
				switch r.URL.Path {
				case "/events":
					io.WriteString(w, "data: 1\n")
					http.NewResponseController(w).Flush()
					<-next
					panic(http.ErrAbortHandler)
				case "/challenge":
					w.Header().Set("Proxy-Authenticate", "Basic")
					w.WriteHeader(http.StatusProxyAuthRequired)
				default:
					n, _ := io.Copy(io.Discard, r.Body)
					fmt.Fprint(w, r.ProtoMajor == 2, n, r.ContentLength)
				}
			})
			r := newRig(t, trusting(site))
			for range 3 {
				equal(t, "read", r.send("GET", site.URL, nil).text, fmt.Sprint(protocol == "h2", 0, 0))
			}
			dialed, _ := r.seen()
			equal(t, "connections for three reads", len(dialed), 1)
			equal(t, "upload", r.send("PUT", site.URL, bytes.NewReader(make([]byte, 3<<20))).text,
				fmt.Sprint(protocol == "h2", 3<<20, 3<<20))
			equal(t, "a site's proxy challenge", r.send("GET", site.URL+"/challenge", nil).fault, FaultWithheld)

			response, err := r.client.Get(site.URL + "/events")
			must(t, err)
			events := bufio.NewReader(response.Body)
			line, _ := events.ReadString('\n')
			equal(t, "first event, before the stream ends", line, "data: 1\n")
			close(next)
			if _, err := io.ReadAll(events); err == nil {
				t.Error("a broken body ended cleanly")
			}
		})
	}
}

func TestASocketPassesWhereTLSIsEnded(t *testing.T) {
	site := newSite(t, "https", func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		io.WriteString(conn,
			"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\nfirst ")
		io.CopyN(conn, conn, 4)
	})
	tunnel, _ := newRig(t, trusting(site)).raw("CONNECT", hostOf(site), "")
	conn := tls.Client(tunnel, &tls.Config{InsecureSkipVerify: true})
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n", hostOf(site))
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, nil)
	must(t, err)
	equal(t, "status", response.StatusCode, 101)
	io.WriteString(conn, "echo")
	rest, _ := io.ReadAll(reader)
	equal(t, "frames", string(rest), "first echo")
}

func BenchmarkStart(b *testing.B) {
	config := Config{
		Judge:        func(Destination) (Access, error) { return Open, nil },
		JudgeAddress: func(Destination, netip.Addr) error { return nil },
		OwnPorts:     new(OwnPorts),
	}
	for b.Loop() {
		p, err := Start(config)
		must(b, err)
		p.Close()
	}
}

func BenchmarkNewAuthority(b *testing.B) {
	for b.Loop() {
		NewAuthority()
	}
}

func BenchmarkRequest(b *testing.B) {
	for _, protocol := range []string{"http", "h2"} {
		for _, way := range []string{"direct GET", "GET", "POST"} {
			b.Run(protocol+" "+way, func(b *testing.B) {
				site := newSite(b, protocol, hello)
				r, method := newRig(b, trusting(site)), way
				if way == "direct GET" {
					r.client, method = site.Client(), "GET"
				}
				r.send(method, site.URL, nil)
				for b.Loop() {
					r.send(method, site.URL, nil)
				}
			})
		}
	}
}
