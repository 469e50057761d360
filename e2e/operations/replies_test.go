package operations

import (
	"compress/gzip"
	"io"
	"net/http"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/operation"
)

const closed = `{"error":{"code":-32000,"message":"Period is closed"}}`

func TestAnErrorInsideA200FailsTheStep(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.create').then((reply) => say(reply.error.code))">JSON</button>
		<button onclick="post('/graphql', 'application/graphql', 'mutation { pay }')">GraphQL</button>
		<button onclick="post('/soap', 'text/xml', '<Envelope><Body><Pay/></Body></Envelope>')">SOAP</button>
		<button onclick="post('/$batch', 'application/json',
			JSON.stringify({requests: [{id: '1', method: 'POST', url: 'Orders'}]}))">OData</button>`)
	a.answer("order.create", closed)
	a.serve("/graphql", "application/json", `{"data":{"pay":1},"errors":[{"message":"No mail was sent"}]}`)
	a.serve("/$batch", "application/json", `{"responses":[{"id":"1","status":423,"body":{"error":{"message":"Locked"}}}]}`)
	a.site.Handle("/soap", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		io.WriteString(zipped, `<Envelope><Body><Fault><faultstring>No funds</faultstring></Fault></Body></Envelope>`)
		zipped.Close()
	})
	a.open().clickIs(op.StatusFailed, "JSON").Code("write_refused").Has("Period is closed")
	a.OK("wait", "--text", "-32000")
	a.clickIs(op.StatusFailed, "GraphQL").Code("write_error").Has("No mail was sent").Lacks("Nothing was changed")
	a.clickIs(op.StatusFailed, "SOAP").Has("No funds")
	a.clickIs(op.StatusFailed, "OData").Has("423 Locked")
}

func TestASignInThatAsksForAPasswordHasNotFailed(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('db.login', 'ada')">Next</button>`).open()
	a.answer("db.login", `{"error":["LoginException",["password","Password for ada"]]}`)
	a.click("Next")
	a.answer("db.login", `{"error":{"message":"Wrong password"}}`)
	a.clickIs(op.StatusFailed, "Next").Has("Wrong password")
}

func TestTheApproverHearsOfAnErrorInsideA200(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.create')">Save</button>`).remote("").open()
	a.answer("order.create", closed)
	id := a.clickIs(op.StatusWaiting, "Save").Approval.ID
	a.Operator().Fails("write_refused", "approve", id).Has("Period is closed")
	a.Operator().OK("daemon", "stop")
	a.Fails("write_refused", "wait", "--approval", id).Has("Period is closed")
}

func TestLongAndStreamedRepliesReachThePage(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('report.create').then((reply) => say('Got ' + reply.result.length))">Long</button>
		<button onclick="post('/graphql', 'application/graphql', 'mutation { watch }')
			.then((reply) => reply.body.getReader().read()).then(() => say('First part'))">Stream</button>`)
	a.answer("report.create", `{"result":"`+strings.Repeat("x", 2*operation.MaxReply)+`"}`)
	a.site.Handle("/graphql", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		io.WriteString(w, "data: 1\n\n")
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	a.open().OK("click", `button "Long"`, "--expect-text", "Got 2097152")
	a.OK("click", `button "Stream"`, "--expect-text", "First part")
}

// orderTask starts a trusted task whose order is listed by a call of the page at /list.
func (a *app) orderTask() {
	a.site.Page("/list", client+`<script>rpc("order.search").then(({result}) =>
		say(result?.number ? "Order " + result.number : "No orders"))</script>`)
	a.Operator().OK("start", a.Write("task.yaml", `version: 1
name: order
goal: Place an order.
start: `+a.site.URL+`/
key: one
writes:
  - {operation: "*.search", then: read}
  - {operation: [order.create, mutation.order], then: allow, once: true}
done: {at: /list, text: 'Order (?P<number>\d+)', absent: No orders, within: 1s}
`))
}

func TestARefusedOnceWriteMayGoAgain(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.create')">Save</button>`)
	a.answer("order.create", closed)
	a.orderTask()
	a.clickIs(op.StatusFailed, "Save")
	a.answer("order.create", "")
	a.click("Save")
	a.clickIs(op.StatusDenied, "Save").Code("already_sent")
	a.site.Expect(2, "order.create")
	a.answer("order.search", `{"result":{"number":7}}`)
	a.OK("finish").Has(`number="7"`)
}

func TestAnErrorBesideDataIsNoEvidence(t *testing.T) {
	a := newApp(t, `<button onclick="post('/graphql', 'application/graphql', 'mutation { order { id } }')">Save</button>`)
	a.serve("/graphql", "application/json", `{"data":{"order":{"id":7}},"errors":[{"message":"No mail was sent"}]}`)
	a.orderTask()
	a.clickIs(op.StatusFailed, "Save")
	a.answer("order.search", `{"result":{"number":7}}`)
	a.clickIs(op.StatusDenied, "Save").Code("already_sent")
	a.site.Expect(1, "POST /graphql")
}

func TestAListWhoseCallFailedNeverShowsAbsent(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.create')">Save</button>`)
	a.orderTask()
	a.click("Save")
	a.answer("order.search", `{"error":{"message":"Index is rebuilding"}}`)
	result := a.Run("finish", "--timeout", "20s").Has("Index is rebuilding").Lacks("submit again")
	if result.Status == op.StatusOK {
		t.Fatal("it finished with no receipt")
	}
	a.clickIs(op.StatusDenied, "Save")
	a.site.Expect(1, "order.create")
}

func TestADraftHasARuleForEachOperation(t *testing.T) {
	a := newApp(t, `<label>Reference <input id=ref></label><button onclick="
		rpc('order.search').then(() => rpc('order.create', {ref: ref.value})).then(() => rpc('order.read'))">Save</button>`)
	a.open().OK("fill", "label=Reference", "PO-17")
	a.OK("click", `button "Save"`, "--expect-response", "POST /rpc")
	a.site.AwaitRequest("order.read")
	a.OK("task", "new", "order").Has(`operation: ["order.search", "order.read"]`, `operation: ["order.create"]`,
		`"params[0].ref": "{{ref}}"`)
}
