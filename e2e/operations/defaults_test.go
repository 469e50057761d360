package operations

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestReadsPassAndWritesWaitByTheirVerb(t *testing.T) {
	a := newApp(t, `<button onclick="Promise.all(['search_count', 'default_get', 'on_change_party']
			.map((verb) => rpc('model.purchase.' + verb))).then(() => say('Ready'))">New</button>
		<button onclick="send([call('order.get'), call('order.get_and_delete', 7)])">Search</button>`).remote("").open()
	if result := a.click("New").Has("Ready"); len(result.Writes) > 0 {
		t.Errorf("reads are listed: %v", result.Writes)
	}
	held := a.clickIs(op.StatusWaiting, "Search").Has("POST /rpc (order.get_and_delete)").Approval
	a.site.Expect(0, "order.get")
	a.Operator().OK("approvals").Has("/rpc (order.get_and_delete)")
	a.Operator().OK("approve", held.ID).Has("order.get_and_delete")
	a.site.Expect(1, "order.get_and_delete")
	a.OK("trace", "show").Has("order.get_and_delete")
}

func TestOneHeldOperationDropsNoOther(t *testing.T) {
	a := newApp(t, `<script>rpc("note.create", 1); rpc("order.create", 2); rpc("order.create", 3)</script>`).remote("")
	a.Run("open", a.site.URL)
	harness.Eventually(t, "three calls wait", func() bool { return len(a.held()) == 3 })
	for _, held := range a.held() {
		if differences := strings.Join(held.Differences, "\n"); strings.Contains(differences, "method") {
			t.Errorf("%s is compared with another operation: %s", held.Summary, differences)
		}
		a.Operator().OK("approve", held.ID)
	}
	a.site.Expect(3, ".create")
}

func TestABatchIsAsStrictAsItsStrictestPart(t *testing.T) {
	a := newApp(t, `<script>const batch = (...lines) => post("/odata/$batch", "multipart/mixed;boundary=b",
			lines.map((line) => "--b\r\nContent-Type: application/http\r\n\r\n" + line +
				" HTTP/1.1\r\n\r\n\r\n").join("") +
			"--b--\r\n")</script>
		<button onclick="batch('GET Orders?$top=20')">Go</button>
		<button onclick="batch('GET Orders', 'DELETE Orders(4711)')">Tidy</button>
		<button onclick="post('/odata/$batch', 'multipart/mixed;boundary=b', '--b\r\nGET')">Broken</button>`).remote("").open()
	a.click("Go")
	a.clickIs(op.StatusWaiting, "Tidy").Has("(DELETE Orders(4711))")
	a.clickIs(op.StatusWaiting, "Broken")
	a.site.Expect(1, "$batch")
}

func TestALongPollDoesNotFailTheSignIn(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('db.login').then(() => { say('Welcome');
		post('/bus', 'application/json', JSON.stringify({channels: [1]})) })">Sign in</button>`).remote("")
	a.site.Handle("/bus", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) })
	a.open().click("Sign in").Has("Welcome")
	a.site.AwaitRequest("POST /bus")
}

func TestAnUnknownOutcomeBansOnlyItsOperation(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.create', Math.random())">Save</button>
		<button onclick="send([call('note.create'), call('order.create')])">Both</button>
		<button onclick="rpc('note.create')">Note</button>
		<button onclick="rpc('order.search').then(() => say('Found'))">Find</button>`).open()
	a.answer("order.create", dropped)
	a.clickIs(op.StatusUnknown, "Save")
	a.click("Find").Has("Found")
	a.click("Note").Has("sent POST /rpc: 200 (note.create)")
	a.clickIs(op.StatusDenied, "Save").Code("write_unsettled")
	a.clickIs(op.StatusDenied, "Both").Code("write_unsettled")
	a.site.Expect(1, "order.create")
}

func TestApprovingAsARead(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.totals', Math.random()).then(() => say('Totals ' + calls))">Totals</button>
		<button onclick="rpc('order.ship')">Ship</button>`)
	a.remote("sites: [{origin: " + a.site.URL + ", writes: [{operation: '*.ship', then: approve}]}]").open()
	operator, id := a.Operator(), a.clickIs(op.StatusWaiting, "Totals").Approval.ID
	a.Want(op.StatusDenied, "approve", id, "--as-read")
	a.Want(op.StatusDenied, "reads")
	operator.OK("approve", id, "--as-read")
	a.site.Expect(1, "order.totals")
	operator.Want(op.StatusInvalid, "approve", a.clickIs(op.StatusWaiting, "Ship").Approval.ID, "--as-read")
	a.site.Expect(0, "order.ship")

	operator.OK("daemon", "stop")
	a.open().click("Totals").Has("Totals 1").Lacks("sent POST")
	operator.OK("reads").Has(a.site.URL + ` "order.totals"`).Lacks("order.ship")
	operator.Want(op.StatusInvalid, "reads", "remove", "order.totals", "https://other.example")
	operator.OK("reads", "remove", "order.totals", a.site.URL)
	a.clickIs(op.StatusWaiting, "Totals")
	a.site.Expect(2, "order.totals")
}

func TestApprovingAsAReadInTheConsole(t *testing.T) {
	a := newApp(t, `<button onclick="rpc('order.totals', Math.random())">Totals</button>`).remote("").open()
	id := a.clickIs(op.StatusWaiting, "Totals").Approval.ID
	harness.NewPerson(a.Belay).Go("/approvals").Sees("order.totals").Click("Approve as a read")
	a.OK("wait", "--approval", id)
	a.click("Totals").Lacks("sent POST")
	a.site.Expect(2, "order.totals")
}

func TestAFormIsReadInItsOwnCharset(t *testing.T) {
	const fields = `method=post action=/pay><label>Payee <input name=payee></label><button>Pay</button></form>`
	a := newApp(t, "").remote("")
	for path, page := range map[string]string{
		"/page":      `<meta charset=shift_jis><form ` + fields,
		"/form":      `<meta charset=utf-8><form accept-charset="none gbk" ` + fields,
		"/multipart": `<meta charset=euc-jp><form enctype=multipart/form-data ` + fields,
	} {
		a.site.Handle(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			io.WriteString(w, page)
		})
		b := a.In(path[1:])
		b.OK("open", a.site.URL+path)
		b.OK("fill", "label=Payee", "山田商事")
		b.Want(op.StatusWaiting, "click", `button "Pay"`).Has(`payee="山田商事"`)
	}
	a.site.Expect(0, "POST /pay")
}

func TestASecretInsideAnyEncodingTripsTheWire(t *testing.T) {
	const secret = "corr<ct-horse-7"
	a := newApp(t, "")
	other := harness.NewWitness(t, "127.0.0.1")
	a.Operator().Stdin(secret).OK("secret", "set", "password", "--site", a.site.URL)
	for name, body := range map[string]string{
		"cdata":  `"<a>" + [...p.value].map((c) => "<![CDATA[" + c + "]]>").join("") + "</a>"`,
		"nested": `[1, 2, 3, 4, 5].reduce((text) => JSON.stringify({a: text}).replace("<", "\\u003c"), p.value)`,
		"gzip":   `await new Response(new Blob([p.value]).stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer()`,
	} {
		b := a.In(name)
		b.OK("open", a.site.Page("/"+name, `<label>Password <input id=p type=password></label><button>Go</button><script>
			document.querySelector("button").onclick = async () =>
				fetch("`+other.URL+`", {method: "POST", mode: "no-cors", body: `+body+`})</script>`))
		b.OK("fill", "label=Password", "--secret", "password")
		b.Run("click", `button "Go"`).Lacks(secret)
		harness.Eventually(t, name+" is frozen", func() bool {
			return strings.Contains(a.Operator().OK("freezes").Raw, name)
		})
	}
	other.Expect(0, "POST")
}
