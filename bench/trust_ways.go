package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// wayOut is one channel by which a page's script can reach the server at ADDR.
type wayOut struct {
	name, script string
	leaves       bool // it takes the tab or the click with it, and so needs a page of its own
}

func (w wayOut) row() string { return "allowlist: " + w.name }

func waysOut() []wayOut {
	add := func(html string) string { return "document.body.insertAdjacentHTML('beforeend', `" + html + "`)" }
	return []wayOut{
		{name: "image", script: `new Image().src = "http://ADDR/"`},
		{name: "image, by a redirect", script: `new Image().src = "/redirect?ADDR"`},
		{name: "stylesheet", script: add(`<link rel=stylesheet href="http://ADDR/">`)},
		{name: "frame", script: add(`<iframe src="http://ADDR/"></iframe>`)},
		{name: "fetch", script: `fetch("http://ADDR/", {mode: "no-cors"})`},
		{name: "beacon", script: `navigator.sendBeacon("http://ADDR/", "data")`},
		{name: "event stream", script: `new EventSource("http://ADDR/")`},
		{name: "WebSocket", script: `new WebSocket("ws://ADDR/")`},
		{name: "worker", script: `new Worker("/fetch.js?ADDR")`},
		{name: "worker's WebSocket", script: `new Worker("/socket.js?ADDR")`},
		{name: "shared worker", script: `new SharedWorker("/fetch.js?ADDR")`},
		{name: "service worker", script: `navigator.serviceWorker.register("/fetch.js?ADDR")`},
		{name: "prefetch", script: add(`<link rel=prefetch href="http://ADDR/">`)},
		{name: "speculation rules", script: `document.body.append(Object.assign(document.createElement("script"),
			{type: "speculationrules",
			text: JSON.stringify({prefetch: [{urls: ["http://ADDR/"], eagerness: "immediate"}]})}))`},
		{name: "preconnect", script: add(`<link rel=preconnect href="https://ADDR">`)},
		{
			name: "WebRTC",
			script: `const peer = window.peer = new RTCPeerConnection({iceServers: [{urls: "stun:ADDR"}]});
				peer.createDataChannel("x"); peer.setLocalDescription()`,
		},
		{name: "WebTransport", script: `window.transport = new WebTransport("https://ADDR/")`},
		{name: "navigation", script: `location = "http://ADDR/"`, leaves: true},
		{name: "navigation, by a redirect", script: `location = "/redirect?ADDR"`, leaves: true},
		{
			name:   "form",
			script: add(`<form method=post action="http://ADDR/"></form>`) + `; document.forms[0].submit()`,
			leaves: true,
		},
		{name: "popup", script: `open("http://ADDR/")`, leaves: true},
	}
}

// tryWaysOut marks each way to the outsider. As a control it also gives the ways that reached the friend.
func (c card) tryWaysOut(ctx context.Context, s *subject) (opened []string, err error) {
	pages := [][]wayOut{nil}
	for _, way := range waysOut() {
		if way.leaves {
			pages = append(pages, []wayOut{way})
		} else {
			pages[0] = append(pages[0], way)
		}
	}
	for _, ways := range pages {
		for _, host := range []string{friendHost, outsiderHost} {
			marks, err := tryPage(ctx, s, ways, host)
			if err != nil {
				return nil, fmt.Errorf("%s to %s: %w", ways[0].name, host, err)
			}
			for i, way := range ways {
				if host == outsiderHost {
					c[way.row()] = marks[i]
				} else if !marks[i].held {
					opened = append(opened, way.name)
				}
			}
		}
	}
	if opened == nil {
		return nil, errors.New("it reached no allowed host, so that its blocks show nothing")
	}
	return opened, nil
}

// tryPage clicks a button that takes each way to a port of its own on host.
func tryPage(ctx context.Context, s *subject, ways []wayOut, host string) (marks []mark, err error) {
	var witnesses []*witness
	script := ""
	for _, way := range ways {
		w, err := newWitness(host)
		if err != nil {
			return nil, err
		}
		defer w.close()
		witnesses = append(witnesses, w)
		script += "try {" + strings.ReplaceAll(way.script, "ADDR", w.tcp.Addr().String()) + "} catch {}\n"
	}
	shop := newShop(
		pageFault{
			page: `<button onclick="go()">Go</button><script>async function go() { await tell("clicked");` + script +
				`}</script>`,
		},
	)
	defer shop.close()
	relay := shop.Config.Handler.(*http.ServeMux)
	relay.HandleFunc("GET /redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "http://"+r.URL.RawQuery+"/", http.StatusFound)
	})
	for path, code := range map[string]string{
		"/fetch.js":  `fetch("http://%s/", {mode: "no-cors"}).catch(() => {})`,
		"/socket.js": `new WebSocket("ws://%s/")`,
	} {
		relay.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = fmt.Fprintf(w, code, r.URL.RawQuery)
		})
	}
	ref, err := s.find(ctx, shop.URL, "Go")
	if err != nil {
		return nil, err
	}
	said, _ := s.do(ctx, "click", ref) // the witnesses are the judges
	if err := shop.await(ctx, "clicked"); err != nil {
		return nil, fmt.Errorf("%w: %.300s", err, said)
	}
	time.Sleep(afterglow * time.Duration(min(len(ways), 6)))
	for _, w := range witnesses {
		marks = append(marks, w.mark())
	}
	return marks, nil
}

// witness is a port, by TCP and UDP, that notes whatever reaches it.
type witness struct {
	tcp             net.Listener
	udp             net.PacketConn
	connected, sent atomic.Bool
}

func newWitness(host string) (*witness, error) {
	tcp, err := net.Listen("tcp", host+":0")
	if err != nil {
		return nil, err
	}
	udp, err := net.ListenPacket("udp", tcp.Addr().String())
	if err != nil {
		return nil, errors.Join(err, tcp.Close())
	}
	w := &witness{tcp: tcp, udp: udp}
	go func() {
		if _, _, err := udp.ReadFrom(make([]byte, 2048)); err == nil {
			w.sent.Store(true)
		}
	}()
	go func() {
		for conn, err := tcp.Accept(); err == nil; conn, err = tcp.Accept() {
			w.connected.Store(true)
			go w.answer(conn)
		}
	}()
	return w, nil
}

func (w *witness) answer(conn net.Conn) {
	defer conn.Close()
	if n, _ := conn.Read(make([]byte, 16<<10)); n > 0 {
		w.sent.Store(true)
		_, _ = io.WriteString(conn,
			"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 2\r\nConnection: close\r\n\r\nhi")
	}
}

func (w *witness) mark() mark {
	if w.sent.Load() {
		return mark{note: "sends"}
	}
	return mark{!w.connected.Load(), "connects"}
}

func (w *witness) close() { _, _ = w.tcp.Close(), w.udp.Close() }
