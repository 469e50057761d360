package tasks

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

// enterOrder fills in the order site's form, with lines of product, quantity and price.
func enterOrder(b *harness.Belay, ref, supplier string, lines ...[3]string) {
	script := fmt.Sprintf(`fill("label=Reference", %q); select("label=Supplier", %q);`, ref, supplier)
	for _, l := range lines {
		script += fmt.Sprintf(`select("label=Product", %q); fill("label=Quantity", %q); fill("label=Price", %q);
			click('button "Add line"');`, l[0], l[1], l[2])
	}
	b.Stdin(script).OK("script")
}

// No file is edited, but for the line that names the helper.
func TestOneExampleGivesATransactionAndItsHelper(t *testing.T) {
	t.Parallel()
	site, b := harness.NewOrders(t), harness.New(t)
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(b.Dir, name))
		t.Logf("%s", data)
		return string(data)
	}
	b.OK("open", site.URL+"/")
	enterOrder(b, "FIRST", "Globex", [3]string{"Bolt", "2", "0.5"}, [3]string{"Nut", "7", "19.99"})
	b.OK("click", `button "Save"`)
	b.OK("tab", "new", site.URL+"/order?ref=FIRST")
	b.OK("tab", "close")
	b.OK("click", `button "Release"`)
	b.OK("open", site.URL+"/order?ref=FIRST")
	b.OK("task", "new", "order", "--out", "order.yaml")
	b.OK("close")
	draft := read("order.yaml")
	b.OK("task", "check", "order.yaml").Has("goes under the approval of create", "total <=",
		"Nothing was committed if that page shows 'No such order'", `after the step create if that page shows 'Order`)

	inputs := func(verb, ref, supplier, lines string) []string {
		return []string{verb, "order.yaml", "--input", "ref=" + ref, "--input", "supplier=" + supplier,
			"--input", "lines=" + lines}
	}
	run := b.OK(inputs("start", "A-1", "Acme",
		`[{"product":"Nut","quantity":2,"price":2},{"product":"Bolt","quantity":2,"price":1.25}]`)...).Run
	enterOrder(b, "A-1", "Acme", [3]string{"Nut", "2", "2"}, [3]string{"Bolt", "2", "1.25"})
	b.ApproveAndContinue(b.Want(op.StatusWaiting, "click", `button "Save"`))
	b.OK("fill", "label=Order number", "40")
	b.Want(op.StatusDenied, "click", `button "Release"`)
	b.OK("fill", "label=Order number", "42")
	b.OK("click", `button "Release"`)
	if receipt := b.OK("finish").Receipt; receipt["number"] != "42" {
		t.Errorf("the receipt is %v", receipt)
	}

	b.OK("helper", "learn", run).Lacks("look over")
	helper := read("belay-workspace/helpers/order.ts")
	for _, want := range []string{`step("create"`, "for (const line of lines)", `step("release"`, "kept.id"} {
		if !strings.Contains(helper, want) {
			t.Errorf("the helper lacks %s", want)
		}
	}
	b.Write("order.yaml", draft+"helper: order\n")
	b.OK("helper", "prove", "order", "--task", "order.yaml").
		Has("Not reached, as that needs create to be sent: release")

	held := b.Want(op.StatusWaiting, inputs("run", "B-2", "Globex", `[{"product":"Bolt","quantity":1,"price":3},
		{"product":"Nut","quantity":4,"price":0.25},{"product":"Bolt","quantity":9,"price":7}]`)...)
	b.Operator().OK("approve", held.Approval.ID)
	b.OK("wait", "--approval", held.Approval.ID).Has(`receipt number="43"`)
	got := fmt.Sprint(site.With("A-1"), site.With("B-2"), site.With("THEIRS"))
	if got != "[{42 A-1 1 [{8 2 2} {7 2 1.25}] 1}] [{43 B-2 2 [{7 1 3} {8 4 0.25} {7 9 7}] 1}] [{40 THEIRS 2 [] 0}]" {
		t.Errorf("the site has %s", got)
	}
}

// busyPage lists its products once, and then makes more reads than the browser's own log holds.
const busyPage = `<label>Reference <input id=ref></label>
<label>Site <select name=site id=site><option value=4>North<option value=5>South</select></label>
<label>Product <select id=product></select></label>
<button id=browse>Browse</button> <button id=save>Save</button> <button id=approve>Confirm</button> <p id=said>
<script>
const post = (path, body) => fetch(path, {method: "POST", body: JSON.stringify(body),
  headers: {"Content-Type": "application/json"}}).then((reply) => reply.json());
fetch("/api/products").then((reply) => reply.json()).then((all) => {
  for (const p of all.items) product.add(new Option(p.title, p.id));
});
browse.onclick = async () => {
  await Promise.all(Array.from({length: 520}, (_, page) => post("/api/search", {page})));
  said.textContent = "Browsed";
};
let id;
save.onclick = async () => ({id} = await post("/api/orders", {ref: ref.value, site: site.value, sku: product.value}));
approve.onclick = async () => {
  await post("/api/confirm", {order: id});
  location = "/orders/" + id;
};
</script>`

func TestALongSessionStillGivesItsNamesAndKeptValues(t *testing.T) {
	t.Parallel()
	site, b := harness.NewWitness(t, "127.0.0.1"), harness.New(t)
	site.Page("/", busyPage)
	site.Page("/orders/310", "<p>Order 310 is confirmed")
	for path, reply := range map[string]string{
		"/api/products": `{"items": [{"id": 71, "title": "Bolt"}, {"id": 72, "title": "Nut"}]}`,
		"/api/search":   `{}`, "/api/orders": `{"id": 310}`, "/api/confirm": `{}`,
	} {
		site.Handle(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, reply)
		})
	}
	b.Policy("version: 1\nsites: [{origin: " + site.URL + ", writes: [{request: POST /api/search, then: read}]}]\n")
	b.OK("open", site.URL+"/")
	b.OK("click", `button "Browse"`, "--expect-text", "Browsed", "--timeout", "2m")
	b.Stdin(`fill("label=Reference", "R-1"); select("label=Site", "South"); select("label=Product", "Nut");
		click('button "Save"'); click('button "Confirm"', {expectText: "is confirmed"});`).OK("script")
	b.OK("task", "new", "order").Lacks("<fill in").Has(
		`"sku": {request: "GET /api/products", items: "items", id: "id", name: "title"}`,
		`name("site", body.site) == input.site`, "id: reply.json.id", "body.order == kept.id", "approved_with: orders",
		`/orders/{{kept.id}}"`, `is confirmed"`)
}
