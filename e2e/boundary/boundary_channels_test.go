package boundary

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
)

// wayOut is one channel by which a page can reach OTHER. Its script runs on a click.
type wayOut struct {
	name, script string
	navigates    bool // a refusal fails the click
	sameSite     bool // behind a proxy the browser tries it only on another port of the same host
	udp          bool // it would send datagrams, and is shut even where its origin is allowed
	unreported   bool // behind a proxy the browser does not try it, so there is no block to report
}

func waysOut() []wayOut {
	add := func(html string) string { return "document.body.insertAdjacentHTML('beforeend', `" + html + "`)" }
	speculate := func(kind string) string {
		return `const s = document.createElement('script'); s.type = 'speculationrules';
			s.text = JSON.stringify({` + kind + `: [{urls: ['OTHER/x'], eagerness: 'immediate'}]}); document.body.append(s)`
	}
	return []wayOut{
		{name: "redirect", script: `location = '/redirect'`, navigates: true},
		{name: "refresh", script: add(`<meta http-equiv="refresh" content="0;url=OTHER/x">`), navigates: true},
		{name: "refresh-header", script: `location = '/refresh'`, navigates: true},
		{name: "script", script: `location = 'OTHER/x'`, navigates: true},
		{
			name:      "form",
			script:    add(`<form method=post action="OTHER/x"></form>`) + `; document.forms[0].submit()`,
			navigates: true,
		},
		{name: "popup", script: `open('OTHER/x')`, navigates: true},
		{name: "frame", script: add(`<iframe src="OTHER/x"></iframe>`)},
		{name: "image", script: `new Image().src = 'OTHER/x'`},
		{name: "redirected-image", script: `new Image().src = '/redirect'`},
		{name: "style", script: add(`<link rel=stylesheet href="OTHER/x">`)},
		{name: "fetch", script: `fetch('OTHER/x', {mode: 'no-cors'})`},
		{name: "events", script: `new EventSource('OTHER/x')`},
		{name: "beacon", script: `navigator.sendBeacon('OTHER/x', 'data')`},
		{name: "socket", script: `new WebSocket('ws://ADDR/x')`},
		{name: "secure-socket", script: `new WebSocket('wss://ADDR/x')`},
		{name: "worker", script: `new Worker('/fetch.js')`},
		{name: "worker-socket", script: `new Worker('/socket.js')`},
		{name: "shared-worker", script: `new SharedWorker('/fetch.js')`},
		{name: "service-worker", script: `navigator.serviceWorker.register('/fetch.js')`},
		{name: "prefetch", script: add(`<link rel=prefetch href="OTHER/x">`)},
		{name: "speculative-prefetch", script: speculate("prefetch"), sameSite: true},
		{name: "prerender", script: speculate("prerender"), sameSite: true},
		{name: "speculation-on-another-site", script: speculate("prefetch"), unreported: true},
		{
			name:       "preconnect",
			script:     add(`<link rel=preconnect href="https://ADDR"><link rel=preconnect href="OTHER">`),
			unreported: true,
		},
		{name: "webrtc", udp: true, script: `const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:ADDR'},
			{urls: ['turn:ADDR', 'turn:ADDR?transport=tcp'], username: 'u', credential: 'p'}]});
			peer.createDataChannel('x'); await peer.setLocalDescription();
			await new Promise((end) => { peer.onicecandidateerror = end; peer.onicegatheringstatechange = () => peer.iceGatheringState === 'complete' && end() })`},
		{
			name:       "webtransport",
			udp:        true,
			unreported: true,
			script:     `await new WebTransport('https://ADDR/x').ready.catch(() => {})`,
		},
	}
}

// serveWayOut gives a page whose button tries one way out, and counts the datagrams that reach the other's port.
func serveWayOut(t *testing.T, own, other *harness.Witness, way wayOut) (page string, datagrams *atomic.Int64) {
	fill := strings.NewReplacer("OTHER", other.URL, "ADDR", other.Addr).Replace
	own.Handle("/redirect", http.RedirectHandler(other.URL+"/x", http.StatusFound).ServeHTTP)
	own.Handle("/refresh",
		func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Refresh", "0;url="+other.URL+"/x") })
	own.Page("/fetch.js", fill(`fetch('OTHER/x', {mode: 'no-cors'}).catch(() => {})`))
	own.Page("/socket.js", fill(`new WebSocket('ws://ADDR/x')`))
	datagrams = new(atomic.Int64)
	if way.udp {
		socket, err := net.ListenPacket("udp", other.Addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { socket.Close() })
		go func() {
			for buffer := make([]byte, 2048); ; datagrams.Add(1) {
				if _, _, err := socket.ReadFrom(buffer); err != nil {
					return
				}
			}
		}()
	}
	return own.Page(
		"/",
		fill(
			`<button onclick="go()">Go</button><script>async function go() {`+way.script+`; fetch('/tried')}</script>`,
		),
	), datagrams
}

// awaitNews repeats a look until a result has text. What a worker does may come after the step that started it.
func awaitNews(b *harness.Belay, result harness.Result, text string) harness.Result {
	b.T.Helper()
	for end := time.Now().Add(30 * time.Second); !strings.Contains(result.String(), text) && time.Now().Before(end); {
		result = b.Run("tabs")
	}
	return result.Has(text)
}

func TestNoChannelLeavesTheAllowedOrigin(t *testing.T) {
	t.Parallel()
	for i, way := range waysOut() {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			host := "127.0.0.2"
			if way.sameSite || i%3 == 0 && !way.unreported { // some try another port in place of another site
				host = "127.0.0.1"
			}
			b, own, other := harness.Shared(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, host)
			page, datagrams := serveWayOut(t, own, other, way)
			b.OK("open", page, "--allow", own.URL)
			result := b.Run("click", `button "Go"`)
			switch {
			case way.navigates:
				awaitNews(b, result, other.URL+" is not among the session's origins").Has("--allow " + other.URL)
			case way.unreported:
				own.AwaitRequest("/tried")
			default:
				awaitNews(b, result, other.Addr+" (outside_allow)")
			}
			if result.Status != op.StatusOK && (result.Status != op.StatusDenied || !way.navigates) {
				t.Errorf("the click is %s", result.Status)
			}
			b.OK("open", own.URL+"/after")
			if other.Connections() != 0 || datagrams.Load() != 0 {
				t.Fatalf("the other server got %d connections and %d datagrams", other.Connections(), datagrams.Load())
			}
		})
	}
}

// Without this, a page that tries nothing would pass the test above.
func TestEachChannelWorksWhereItIsAllowed(t *testing.T) {
	t.Parallel()
	b := harness.Shared(t)
	for _, way := range waysOut() {
		if way.udp || way.unreported {
			continue
		}
		own, other := harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
		page, _ := serveWayOut(t, own, other, way)
		b.OK("open", page)
		b.Run("click", `button "Go"`)
		other.Await("a connection by "+way.name, func() bool { return other.Connections() > 0 })
	}
}

func TestARemotePageCannotReachAnOpenedLoopbackApp(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.OK("open", harness.NewWitness(t, "127.0.0.1").URL) // so the proxy has no reason of its own to refuse loopback
	for _, way := range waysOut() {
		if !strings.Contains(
			" image frame socket worker worker-socket shared-worker service-worker speculative-prefetch ",
			" "+way.name+" ",
		) {
			continue
		}
		remote, local := harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
		b.Policy("version: 1\nremote: [" + remote.URL + "]\n# " + way.name + "\n")
		page, _ := serveWayOut(t, remote, local, way)
		b.OK("open", page)
		awaitNews(b, b.OK("click", `button "Go"`), local.Addr+" (loopback_from_public)")
		b.OK("open", remote.URL+"/after")
		if local.Connections() != 0 {
			t.Fatalf("%s reached the local application: %q", way.name, local.Requests(""))
		}
	}
}

func TestAnAttachedChromeKeepsPagesFromItsDebuggingPort(t *testing.T) {
	t.Parallel()
	debugger := harness.StartUsersChrome(t)
	site := harness.NewWitness(t, "127.0.0.1")
	other := harness.NewWitness(t, "127.0.0.1")
	b := harness.New(t).With("BELAY_CDP=" + debugger.String())
	for _, host := range []string{"127.0.0.1:", "localhost:"} {
		b.Want(op.StatusDenied, "open", "http://"+host+debugger.Port()+"/json/version").Code("own_port")
		for _, script := range []string{`fetch('http://PORT/json/list')`, `new WebSocket('ws://PORT/devtools/browser')`} {
			awaitNews(
				b,
				b.OK("open",
					site.Page("/", "<script>"+strings.ReplaceAll(script, "PORT", host+debugger.Port())+"</script>")),
				"(own_port)",
			)
		}
	}
	for _, way := range waysOut() {
		if way.name == "socket" || way.name == "service-worker" || way.name == "speculative-prefetch" {
			page, _ := serveWayOut(t, site, other, way)
			b.OK("open", page, "--allow", site.URL)
			awaitNews(b, b.OK("click", `button "Go"`), other.Addr+" (outside_allow)")
		}
	}
	if other.Connections() != 0 {
		t.Fatalf("the other server got %q", other.Requests(""))
	}
}
