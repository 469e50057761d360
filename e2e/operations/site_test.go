package operations

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// client gives a page post, which sends any body, and rpc, which makes a JSON-RPC call with a new id each time.
const client = `<p role=status></p><script>
	let calls = 0;
	const say = (text) => document.querySelector("p").textContent = text;
	const post = (path, type, body) => fetch(path, {method: "POST", headers: {"content-type": type}, body});
	const call = (method, ...params) => ({jsonrpc: "2.0", id: ++calls, method, params});
	const send = async (body) => (await post("/rpc", "application/json", JSON.stringify(body))).json();
	const rpc = (...args) => send(call(...args));
</script>`

// app is a site with one address for all its calls, and an agent with a daemon of its own.
type app struct {
	*harness.Belay
	site *harness.Witness

	mu      sync.Mutex
	replies map[string]string // by method; any other has a result
}

// dropped, as a reply, ends the connection with none.
const dropped = "dropped"

func newApp(t *testing.T, page string) *app {
	t.Parallel()
	a := &app{Belay: harness.New(t), site: harness.NewWitness(t, "127.0.0.1"), replies: map[string]string{}}
	a.site.Page("/", client+page)
	a.site.Handle("/rpc", a.serveRPC)
	return a
}

// remote has the default judgement treat the site like any other.
func (a *app) remote(sites string) *app {
	a.Policy("version: 1\nremote: [" + a.site.URL + "]\n" + sites)
	return a
}

func (a *app) open() *app {
	a.OK("open", a.site.URL)
	return a
}

func (a *app) answer(method, reply string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.replies[method] = reply
}

func (a *app) serveRPC(w http.ResponseWriter, r *http.Request) {
	var call struct{ Method string }
	json.NewDecoder(r.Body).Decode(&call)
	a.mu.Lock()
	reply := a.replies[call.Method]
	a.mu.Unlock()
	switch reply {
	case dropped:
		panic(http.ErrAbortHandler)
	case "":
		reply = `{"result":1}`
	}
	w.Header().Set("Content-Type", "application/json")
	io.WriteString(w, reply)
}

// serve answers a path with a 200.
func (a *app) serve(path, contentType, body string) {
	a.site.Handle(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		io.WriteString(w, body)
	})
}

func (a *app) click(name string) harness.Result {
	a.T.Helper()
	return a.OK("click", `button "`+name+`" exact`)
}

func (a *app) clickIs(status op.Status, name string) harness.Result {
	a.T.Helper()
	return a.Want(status, "click", `button "`+name+`" exact`)
}

func (a *app) held() (pending []op.Approval) {
	a.Operator().OK("approvals").Decode(&pending)
	return pending
}
