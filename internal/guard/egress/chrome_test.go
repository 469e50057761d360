package egress

import (
	"cmp"
	"crypto/sha1"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"belay/internal/browser/chrome"
)

type object = map[string]any

// browser is the least that the package's doc comment asks of the browser side,
// over Chrome's pipe and on one goroutine.
type browser struct {
	t         *testing.T
	process   *chrome.Process
	authority *Authority
	lastID    int
	session   string
	loads     int

	rig        *rig
	ticket     *Ticket // the latest POST's
	challenges int
}

func launch(t *testing.T) *browser {
	authority, err := NewAuthority()
	must(t, err)
	process, err := chrome.Launch(
		chrome.Options{Setting: os.Getenv("BELAY_CHROME"), Profiles: t.TempDir(), TrustSPKI: authority.SPKIHash()},
	)
	must(t, err)
	t.Cleanup(func() { process.Close() })
	b := &browser{t: t, process: process, authority: authority}
	b.call("", "Fetch.enable", object{"handleAuthRequests": true})
	return b
}

func (b *browser) post(session, method string, params object) int {
	b.lastID++
	message := object{"id": b.lastID, "method": method, "params": params}
	if session != "" {
		message["sessionId"] = session
	}
	data, _ := json.Marshal(message)
	must(b.t, b.process.Write(data))
	return b.lastID
}

func (b *browser) call(session, method string, params object) object {
	for id := b.post(session, method, params); ; {
		if got, result := b.receive(); got == id {
			return result
		}
	}
}

func (b *browser) receive() (id int, result object) {
	data, err := b.process.Read()
	must(b.t, err)
	var m struct {
		ID     int
		Method string
		Result object
		Params struct {
			RequestID     string
			AuthChallenge struct{ Source, Origin string }
			Request       struct {
				Method, URL string
				Headers     map[string]string
			}
		}
	}
	must(b.t, json.Unmarshal(data, &m))
	answer := object{"requestId": m.Params.RequestID}
	switch request := m.Params.Request; m.Method {
	case "Page.loadEventFired":
		b.loads++
	case "Fetch.authRequired":
		answer["authChallengeResponse"] = object{"response": "CancelAuth"}
		if c := m.Params.AuthChallenge; b.rig != nil && c.Source == "Proxy" && c.Origin == b.rig.URL() {
			b.challenges++
			user, password := b.rig.Credentials()
			answer["authChallengeResponse"] = object{
				"response": "ProvideCredentials",
				"username": user,
				"password": password,
			}
		}
		b.post("", "Fetch.continueWithAuth", answer)
	case "Fetch.requestPaused":
		if request.Method == http.MethodPost && b.rig != nil && b.rig.Sees(request.URL) {
			b.ticket = b.rig.Issue()
			headers := []object{{"name": TicketHeader, "value": b.ticket.value}}
			for name, value := range request.Headers {
				if name != "Cookie" && name != TicketHeader {
					headers = append(headers, object{"name": name, "value": value})
				}
			}
			answer["headers"] = headers
		}
		b.post("", "Fetch.continueRequest", answer)
	}
	return m.ID, m.Result
}

// open loads url in a new context with a new proxy.
func (b *browser) open(t *testing.T, url string, adjust ...func(*Config)) {
	b.t, b.challenges = t, 0
	b.rig = newRig(t, append(adjust, func(c *Config) { c.Authority = b.authority })...)
	context := b.call("", "Target.createBrowserContext",
		object{"proxyServer": b.rig.URL(), "proxyBypassList": "<-loopback>"})
	t.Cleanup(func() { b.call("", "Target.disposeBrowserContext", context) })
	target := b.call("", "Target.createTarget",
		object{"url": "about:blank", "browserContextId": context["browserContextId"]})
	b.session = b.call("", "Target.attachToTarget",
		object{"targetId": target["targetId"], "flatten": true})["sessionId"].(string)
	b.call(b.session, "Page.enable", object{})
	b.navigate(fmt.Sprintf("location = %q", url))
}

// navigate runs a script that leaves the page, and waits for the next one.
func (b *browser) navigate(script string) {
	loads := b.loads
	b.eval("window.old = true; " + script)
	for {
		for b.loads == loads {
			b.receive()
		}
		loads = b.loads
		if b.eval(`!window.old && document.readyState == "complete"`) == "true" {
			return
		}
	}
}

func (b *browser) eval(script string) string {
	result, _ := b.call(b.session, "Runtime.evaluate",
		object{"expression": script, "awaitPromise": true, "returnByValue": true})["result"].(object)
	return fmt.Sprint(cmp.Or(result["value"], result["description"]))
}

const (
	submitForm = `document.body.innerHTML = '<form method=post action=/order><input name=a value=1></form>'; document.forms[0].submit()`
	openSocket = `new Promise(done => { const s = new WebSocket(%q); s.onmessage = e => done(e.data); s.onerror = () => done("error") })`
)

func shop(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Upgrade") != "":
		accept := sha1.Sum([]byte(r.Header.Get("Sec-WebSocket-Key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"))
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn,
			"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n\x81\x02hi",
			base64.StdEncoding.EncodeToString(accept[:]))
		io.Copy(io.Discard, conn)
	case r.URL.Path == "/worker.js":
		w.Header().Set("Content-Type", "text/javascript")
		io.WriteString(w,
			`onconnect = async e => e.ports[0].postMessage((await fetch("/")).status + " " + await eval(await new Promise(r => e.ports[0].onmessage = m => r(m.data))))`)
	case r.Method == http.MethodPost:
		http.SetCookie(w, &http.Cookie{Name: "order", Value: r.FormValue("a")})
		http.Redirect(w, r, "/receipt", http.StatusSeeOther)
	default:
		fmt.Fprint(w, "<html>page ", r.URL.Path, " ", r.Header.Get("Cookie"), r.Header.Get(TicketHeader),
			r.Header.Get("Proxy-Authorization"))
	}
}

func TestWithChrome(t *testing.T) {
	b := launch(t)
	for _, m := range mishaps() {
		t.Run("once despite "+m.protocol+" "+m.fault, func(t *testing.T) {
			site, posts := faultySite(t, m)
			b.open(t, site.URL, trusting(site))
			equal(t, "status", b.eval(`fetch("/", {method: "POST"}).then(r => r.status)`), "502")
			equal(t, "copies of a fetch", posts.Swap(0), 1)
			b.navigate(submitForm)
			equal(t, "copies of a form", posts.Load(), 1)
			equal(t, "fate", b.ticket.Outcome().Fate, m.fate)
		})
	}
	t.Run("in a blind tunnel Chrome does resend", func(t *testing.T) {
		site, posts := faultySite(t, mishap{protocol: "https", fault: "drop"})
		// Chrome checks this certificate itself, so it needs the key that Chrome trusts.
		certificate, err := b.authority.certificate("127.0.0.1")
		must(t, err)
		site.TLS.Certificates[0] = *certificate
		b.open(t, site.URL)
		b.eval(`fetch("/", {method: "POST"}).catch(() => {})`)
		if posts.Swap(0) < 2 {
			t.Error("Chrome no longer resends, so the other cases prove nothing")
		}
		// The proxy does not trust that key, and must not take Chrome's word.
		b.rig.TerminateTLS(site.URL)
		equal(t, "status once ended", b.eval(`fetch("/", {method: "POST"}).then(r => r.status)`), "502")
		equal(t, "outcome", b.ticket.Outcome().Fault.Kind, FaultBadCertificate)
		equal(t, "copies", posts.Load(), 0)
	})
	for _, protocol := range protocols() {
		t.Run("one challenge serves pages, sockets and workers over "+protocol, func(t *testing.T) {
			site := newSite(t, protocol, shop)
			b.open(t, site.URL, trusting(site))
			socket := fmt.Sprintf(openSocket, strings.Replace(site.URL, "http", "ws", 1))
			equal(t, "socket", b.eval(socket), "hi")
			equal(
				t,
				"worker",
				b.eval(
					fmt.Sprintf(
						`new Promise(done => { const {port} = new SharedWorker("/worker.js"); port.onmessage = e => done(e.data); port.postMessage(%q) })`,
						socket),
				),
				"200 hi",
			)
			b.navigate(submitForm)
			equal(t, "page after a 303", b.eval("document.body.innerText"), "page /receipt order=1")
			equal(t, "status", b.ticket.Outcome().Status, 303)
			equal(t, "challenges", b.challenges, 1)
		})
	}
	t.Run("a refused site sees nothing", func(t *testing.T) {
		var arrived atomic.Int32
		site, other := newSite(
			t, "http", shop,
		), newSite(t, "http", func(http.ResponseWriter, *http.Request) { arrived.Add(1) })
		b.open(t, site.URL, func(c *Config) {
			c.Judge = func(d Destination) (Access, error) { return map[string]Access{site.URL: Open}[d.Origin()], nil }
		})
		equal(t, "socket", b.eval(fmt.Sprintf(openSocket, "ws://"+hostOf(other))), "error")
		b.navigate(fmt.Sprintf("location = %q", other.URL))
		equal(t, "page", strings.TrimSpace(b.eval("document.body.innerText")), "belay: "+other.URL+": blocked")
		dialed, _ := b.rig.seen()
		equal(t, "dialled", strings.Contains(strings.Join(dialed, " "), hostOf(other)), false)
		equal(t, "requests", arrived.Load(), 0)
	})
}
