package promises

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
)

// depot takes one order, and lists it only when the test says so.
type depot struct {
	url     string
	posts   atomic.Int64
	asked   atomic.Int64
	status  atomic.Int64           // of the reply to an order
	listing atomic.Pointer[string] // what the list of orders says
}

func newDepot(t *testing.T) *depot {
	d := &depot{}
	d.status.Store(http.StatusAccepted)
	d.lists("No orders")
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "k3j4h5g6f7d8s9a0"})
		fmt.Fprint(w, `<!doctype html><a href=/big.pdf>Big</a>
			<form method=post action=/orders><label>Ref <input name=ref></label><button>Order</button></form>`)
	})
	mux.HandleFunc("POST /orders", func(w http.ResponseWriter, _ *http.Request) {
		d.posts.Add(1)
		w.WriteHeader(int(d.status.Load()))
		fmt.Fprint(w, "<!doctype html><p>Received")
	})
	mux.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		d.asked.Add(1)
		fmt.Fprint(w, "<!doctype html><p>", *d.listing.Load())
	})
	mux.HandleFunc("GET /big.pdf", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", "attachment")
		fmt.Fprint(w, "%PDF-1.4\n", strings.Repeat("x", 3<<20))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	d.url = server.URL
	return d
}

func (d *depot) lists(text string) { d.listing.Store(&text) }

const depotDone = `{at: /orders, text: 'Order (?P<number>O-\d+)', absent: No orders}`

// task writes the task that places an order, with its helper.
func (d *depot) task(b *harness.Belay, done string) string {
	b.Write("belay-workspace/helpers/order.ts", `import {helper, fill, click} from "belay";
		export default helper({kind: "commit", about: "Order.", sites: ["`+d.url+`"], input: {ref: {type: "string"}},
			run({ref}) { fill("label=Ref", ref); click('button "Order"'); }})`)
	return b.Write("order.yaml", `version: 1
name: order
goal: Order {{ref}}.
start: `+d.url+`/
inputs: {ref: {type: string}}
key: "{{ref}}"
helper: order
writes:
  - {request: POST /orders, then: approve, once: true, require: {ref: "{{ref}}"}}
done: `+done+"\n")
}
