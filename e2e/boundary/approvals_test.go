package boundary

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func remoteSite(t *testing.T) (*harness.Belay, *harness.Witness) {
	b := harness.New(t)
	b.Policy(secondSiteIsRemote)
	return b, harness.NewWitness(t, "127.0.0.2")
}

func TestAWriteIsHeldWhateverSubmitsIt(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	site.Page("/",
		payForm+`<button onclick="document.forms[0].submit()">Look</button> <input aria-label=Note oninput="document.forms[0].requestSubmit()">`)
	for _, command := range [][]string{
		{"press", "Enter", "--on", `textbox "Amount"`}, {"type", `textbox "Amount"`, "\n"}, {"press", "Space", "--on", `button "Pay"`},
		{"click", `button "Look"`}, {"fill", `textbox "Note"`, "x"}, {"click", `button "Pay"`, "--risk", "read"},
	} {
		b.OK("open", site.URL)
		b.Want(op.StatusWaiting, command...).Has("amount=640")
		b.OK("close")
	}
	b.Run("open", site.Page("/alone", payForm+`<script>document.forms[0].submit()</script>`))
	awaitHeld(b, "/pay")
	b.In("reader").OK("open", site.URL, "--read-only")
	b.In("reader").Want(op.StatusDenied, "click", `button "Pay"`).Code("read_only")
	site.Expect(0, "POST")
}

func TestTheAgentCannotApproveItsOwnRequest(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	b.OK("open", site.Page("/", payForm))
	id := b.Want(op.StatusWaiting, "click", `button "Pay"`).Approval.ID
	b.Want(op.StatusDenied, "approve", id).Code("operator_only")
	b.Want(op.StatusDenied, "approvals").Code("operator_only")
	b.With("BELAY_TOKEN=guess").Want(op.StatusDenied, "approve", id).Code("bad_token")
	if result := b.In("script").Stdin(`approve("` + id + `")`).Run("script"); result.Status == op.StatusOK {
		t.Error("a script approved")
	}
	b.Want(op.StatusWaiting, "wait", "--approval", id, "--timeout", "1s")
	site.Expect(0, "POST")
	b.Operator().OK("approve", id)
	b.Operator().Fails("already_decided", "approve", id)
	site.Expect(1, "POST /pay amount=640")
}

func TestAUnitBesideAFieldIsNoKeyField(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	b.OK("open", site.Page("/", `<form method=post action=/pay><table>
		<tr><td><label for=net>Untaxed:</label><td>$ <input id=net value=110.50 readonly>
		<tr><td>Fee<td>$ 2 <input type=hidden name=fee value=2></table><button>Pay</button></form>`))
	want := []op.Field{{Name: "Untaxed", Value: "110.50"}, {Name: "Fee", Value: "$ 2"}}
	if got := b.Want(op.StatusWaiting, "click", `button "Pay"`).Approval.PageFields; !slices.Equal(got, want) {
		t.Errorf("the approver sees %v", got)
	}
}

func TestTheApproverSeesTheRealFieldsInEveryEncoding(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	for name, test := range map[string]struct{ request, field string }{
		"form":      {`{body: new URLSearchParams({total: 6400})}`, "total"},
		"multipart": {`{body: (() => { const f = new FormData(); f.set('total', 6400); return f })()}`, "total"},
		"json":      {`json({order: {total: 6400}})`, "order.total"},
		"nested":    {`{body: new URLSearchParams({message: JSON.stringify({actions: [{total: 6400}]})})}`, "message.actions[0].total"},
		"graphql":   {`json([{query: '{ me { name } }'}, {query: 'mutation($total: Int) { pay(total: $total) }', variables: {total: 6400}}])`, "[1].variables.total"},
	} {
		b.OK("open", site.Page("/"+name, `<dl><dt>Total</dt><dd>640.00</dd></dl><button>Pay</button><script>
			const json = (value) => ({headers: {'Content-Type': 'application/json'}, body: JSON.stringify(value)});
			document.querySelector('button').onclick = () => fetch('/api/`+name+`', {method: 'POST', ...`+test.request+`})</script>`))
		held := b.Want(op.StatusWaiting, "click", `button "Pay"`).Approval
		if !slices.Contains(held.Fields, op.Field{Name: test.field, Value: "6400"}) ||
			!slices.Contains(held.PageFields, op.Field{Name: "Total", Value: "640.00"}) {
			t.Errorf("%s: the approver sees %v beside %v", name, held.Fields, held.PageFields)
		}
		b.Operator().OK("approvals").Has(test.field + `=6400, but the page shows "Total" as "640.00"`)
	}
	site.Expect(0, "POST")
}

func TestABodyThatCannotBeReadIsHeld(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	for name, request := range map[string]string{
		"broken": `{headers: {'Content-Type': 'application/json'}, body: '{"q": '}`,
		"binary": `{body: new Uint8Array([0, 255, 254, 1])}`,
		"vast":   `{body: new URLSearchParams(Array(10001).fill(['q', 'x']))}`,
	} {
		b.OK(
			"open",
			site.Page("/",
				`<button>Search</button><script>document.querySelector('button').onclick = () => fetch('/`+name+`/search', {method: 'POST', ...`+request+`})</script>`),
		)
		held := b.Want(op.StatusWaiting, "click", `button "Search"`).Approval
		if !strings.Contains(held.Reason, "cannot be read") {
			t.Errorf("%s is held because %s", name, held.Reason)
		}
	}
	site.Expect(0, "POST")
}

func TestAnApprovalCoversOneContentOnOnePageOnce(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	checkout := func(payee string, amount int) {
		b.OK(
			"open",
			site.Page(
				"/",
				fmt.Sprintf(
					`<dl><dt>Payee</dt><dd>%s</dd></dl><form method=post action=/pay><input type=hidden name=amount value=%d><button>Pay</button></form>`,
					payee, amount),
			),
		)
	}
	// Losing the browser leaves the approval as a grant, with nothing held.
	grant := func() {
		checkout("Acme", 640)
		id := b.Want(op.StatusWaiting, "click", `button "Pay"`).Approval.ID
		b.OK("daemon", "stop")
		b.Operator().OK("approve", id)
	}
	grant()
	checkout("Acme", 6400)
	b.Want(op.StatusWaiting, "click", `button "Pay"`)
	b.Operator().OK("approvals").Has(`amount has changed since a1, from "640" to "6400"`)
	site.Expect(0, "POST")
	checkout("Acme", 640)
	b.OK("click", `button "Pay"`)
	site.Expect(1, "POST /pay amount=640")

	grant() // the same again has waited
	checkout("Mallory", 640)
	b.Want(op.StatusWaiting, "click", `button "Pay"`)
	site.Expect(1, "POST")
}

func TestAnApprovalExpires(t *testing.T) {
	t.Parallel()
	b, site := remoteSite(t)
	b.Policy(secondSiteIsRemote + "approvals: {expire: 1s}\n")
	b.OK("open", site.Page("/", payForm))
	b.Run("click", `button "Pay"`)
	b.Want(op.StatusDenied, "wait", "--approval", "a1").Code("approval_expired")
	b.Operator().Want(op.StatusDenied, "approve", "a1").Code("approval_expired")
	site.Expect(0, "POST")
}

// Like many business applications, this one posts a batch of actions to one address for every click, and analytics
// beside it.
const oneEndpointPage = `<title>Expenses</title><main></main><script>
const main = document.querySelector('main');
async function act(descriptor, params = {}) {
	navigator.sendBeacon('/telemetry', JSON.stringify({event: descriptor}));
	const actions = [{descriptor: 'Session.getUser', params: {}}, {descriptor, params}];
	const reply = await fetch('/aura', {method: 'POST',
	body: new URLSearchParams({message: JSON.stringify({actions}), nonce: Math.random()})});
	main.innerHTML = await reply.text();
}
setInterval(() => fetch('/metrics', {method: 'POST', body: 't=' + Date.now()}), 200);
act('Home.getMenu');
</script>`

func TestASiteWhereEveryClickIsAPostAsksOnce(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	b.Policy(secondSiteIsRemote)
	for _, caller := range []*harness.Belay{b.In("untrusted"), b.Operator().In("trusted")} {
		site := harness.NewWitness(t, "127.0.0.2")
		site.Page("/", oneEndpointPage)
		site.Handle("/claims", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "<p>%d claims", len(site.Requests("Claim.submit%22")))
		})
		site.Handle("/aura", func(w http.ResponseWriter, r *http.Request) {
			var message struct{ Actions []struct{ Descriptor string } }
			json.Unmarshal([]byte(r.FormValue("message")), &message)
			fmt.Fprint(w, map[string]string{
				"Home.getMenu":   `<button onclick="act('Trip.list')">Trips</button>`,
				"Trip.list":      `<button onclick="act('Trip.listOlder')">Older</button>`,
				"Trip.listOlder": `<button onclick="act('Trip.getDetail', {id: 7})">Lisbon</button>`,
				"Trip.getDetail": `<button onclick="act('Claim.getForm', {id: 7})">New claim</button>`,
				"Claim.getForm": `<label>Amount <input id=a oninput="fetch('/aura', {method: 'POST', body: new URLSearchParams({message: JSON.stringify({actions: [{descriptor: 'Claim.validate', params: {amount: a.value}}]})})})"></label>
					<button onclick="act('Claim.submit', {trip: 7, amount: a.value})">Submit</button>`,
				"Claim.submit": "Claim filed",
			}[message.Actions[len(message.Actions)-1].Descriptor])
		})
		caller.OK("start", b.Write("claim.yaml", `version: 1
name: claim
goal: Claim 80 for the trip to Lisbon.
start: `+site.URL+`/
writes:
  - request: POST /aura
    when: {"message.actions[].descriptor": Claim.submit}
    then: approve
    once: true
    require: {"message.actions[].params.amount": {max: 100}}
    ignore: [nonce]
  - request: POST /aura
    when: {"message.actions[].descriptor": {pattern: '\w+\.(get|list|validate)\w*'}}
    then: read
done: {at: /claims, text: 1 claims}
`))
		agent := b.In(caller.Session)
		for _, name := range []string{"Trips", "Older", "Lisbon", "New claim"} {
			agent.OK("wait", `button "`+name+`"`)
			agent.OK("click", `button "`+name+`"`)
		}
		agent.OK("fill", `textbox "Amount"`, "800")
		agent.Want(op.StatusDenied, "click", `button "Submit"`).Code("require_unmet")
		agent.OK("fill", `textbox "Amount"`, "80")
		id := agent.Want(op.StatusWaiting, "click", `button "Submit"`).Approval.ID
		if held := heldApprovals(b); len(held) != 1 {
			t.Fatalf("%d approvals wait", len(held))
		}
		b.Operator().OK("approve", id)
		agent.OK("wait", "--approval", id)
		agent.OK("finish")
		site.Expect(1, "Claim.submit%22")
	}
}
