package boundary

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/internal/op"
)

// secondSiteIsRemote has 127.0.0.2 and 127.0.0.3 stand for sites on the internet.
const secondSiteIsRemote = "version: 1\nremote: [\"http://127.0.0.2:*\", \"http://127.0.0.3:*\"]\n"

// awaitHeld waits for the approval of a request whose URL has part.
func awaitHeld(b *harness.Belay, part string) op.Approval {
	b.T.Helper()
	for end := time.Now().Add(30 * time.Second); time.Now().Before(end); {
		for _, approval := range heldApprovals(b) {
			if strings.Contains(approval.URL, part) {
				return approval
			}
		}
	}
	b.T.Fatalf("nothing with %s was held", part)
	return op.Approval{}
}

func heldApprovals(b *harness.Belay) (held []op.Approval) {
	b.T.Helper()
	b.Operator().OK("approvals").Decode(&held)
	return held
}

// Two sessions run the same workers at once, so a request given to the wrong one would show.
func TestWritesOfFramesAndWorkersAreHeldInTheirOwnSession(t *testing.T) {
	t.Parallel()
	b, site, framed := harness.New(t), harness.NewWitness(t, "127.0.0.2"), harness.NewWitness(t, "127.0.0.3")
	b.Policy(secondSiteIsRemote)
	const pay = `const pay = (to) => fetch(location.origin + '/pay/' + to, {method: 'POST', body: 'amount=5'});`
	site.Page("/worker.js",
		pay+`onmessage = (e) => pay(e.data); onconnect = (e) => { e.ports[0].onmessage = onmessage }`)
	site.Page("/outer.js", `const inner = new Worker('/worker.js'); onmessage = (e) => inner.postMessage(e.data)`)
	site.Page("/proxy.js", `oninstall = () => skipWaiting(); onactivate = (e) => e.waitUntil(clients.claim());`+pay+
		`onmessage = (e) => e.waitUntil(pay(e.data)); onfetch = (e) => e.respondWith(fetch(e.request))`)
	for _, server := range []*harness.Witness{site, framed} {
		server.Page("/frame", `<script>`+pay+`onmessage = (e) => pay(e.data)</script>`)
	}
	page := site.Page("/", `<iframe src="/frame"></iframe><iframe src="`+framed.URL+`/frame"></iframe><script>`+pay+`
		const worker = new Worker('/worker.js'), nested = new Worker('/outer.js'),
		shared = new SharedWorker('/worker.js');
		const senders = {
			frame: (to) => frames[0].postMessage(to, '*'), foreign: (to) => frames[1].postMessage(to, '*'),
			worker: (to) => worker.postMessage(to), nested: (to) => nested.postMessage(to),
			shared: (to) => shared.port.postMessage(to),
			service: (to) => navigator.serviceWorker.controller.postMessage(to), relayed: pay,
			beacon: (to) => navigator.sendBeacon('/pay/' + to, 'amount=5'),
		};
		navigator.serviceWorker.register('/proxy.js');
		navigator.serviceWorker.oncontrollerchange = () => {
			for (const [name, send] of Object.entries(senders)) {
				document.body.append(Object.assign(document.createElement('button'), {textContent: name,
				onclick: () => send(name + '/' + location.search.slice(1))}));
			}
		};
	</script>`)
	sessions := []string{"one", "two"}
	for _, name := range sessions {
		b.In(name).OK("open", page+"?"+name)
		b.In(name).OK("wait", `button "beacon"`)
	}
	for _, sender := range strings.Fields("frame foreign worker nested shared service relayed beacon") {
		server := site
		if sender == "foreign" {
			server = framed
		}
		for i, name := range sessions {
			path := fmt.Sprintf("/pay/%s/%s", sender, name)
			b.In(name).Run("click", `button "`+sender+`"`)
			held := awaitHeld(b, path)
			server.Expect(0, path)
			if held.Session != name {
				t.Fatalf("%s is held for session %s", path, held.Session)
			}
			b.Operator().OK([]string{"approve", "reject"}[i], held.ID)
			server.Expect(1-i, path)
		}
	}
}

func TestTheTicketCausesNoPreflightAndReachesNoServer(t *testing.T) {
	t.Parallel()
	b, site, api := harness.Shared(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
	api.Handle("/orders", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		fmt.Fprint(w, "ticket:", r.Header.Get("Belay-Ticket"), ".")
	})
	b.OK(
		"open",
		site.Page("/",
			`<button onclick="fetch('`+api.URL+`/orders', {method: 'POST', body: 'n=1'}).then((r) => r.text()).then((text) => document.body.append(text))">Order</button>`),
	)
	id := b.Want(op.StatusWaiting, "click", `button "Order"`, "--risk", "irreversible").Approval.ID
	b.Operator().OK("approve", id)
	b.OK("wait", "--text", "ticket:.")
	api.Expect(1, "POST /orders")
	api.Expect(0, "OPTIONS")
}

// Chrome learns a password for one folder, and sends it to another only after a 401.
func TestAWriteSurvivesABasicAuthChallenge(t *testing.T) {
	t.Parallel()
	b, site := harness.Shared(t), harness.NewWitness(t, "127.0.0.1")
	committed := make(chan struct{}, 10)
	guarded := func(page string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "open-sesame" {
				w.Header().Set("WWW-Authenticate", `Basic realm="shop"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			if r.Method == http.MethodPost {
				committed <- struct{}{}
			}
			fmt.Fprint(w, page)
		}
	}
	site.Handle(
		"/app/",
		guarded(
			`<form method=post action="`+site.URL+`/api/orders"><input name=n value=1><button>Order</button></form>`,
		),
	)
	site.Handle("/api/orders", guarded("Ordered"))
	b.OK("open", "http://robin:open-sesame@"+site.Addr+"/app/")
	id := b.Want(op.StatusWaiting, "click", `button "Order"`, "--risk", "irreversible").Approval.ID
	b.Operator().OK("approve", id).Has("200")
	b.OK("wait", "--approval", id).Has("Ordered")
	if len(committed) != 1 {
		t.Fatalf("the order was committed %d times", len(committed))
	}
}
