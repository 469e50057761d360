package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"belay/internal/rules/yamlfile"
)

func rpc(method string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":[]}`
}

func TestVerbs(t *testing.T) {
	s := scope(t, "")
	for want, names := range map[Verdict]string{
		Read: `purchase.search_count model.purchase.purchase.fields_view_get model.purchase.line.on_change_with_amount
			model.account.move.read model.sale.line.default_get web_search_read res.partner.name_search onchange
			host.get apiinfo.version system.listMethods listOrders getPurchase GetTransferRequest post.list getPost
			payments.refund_lookup model.party.party.pre_validate has_group getorders getUpdates findDeletedItems
			model.stock.move.on_change_with_move get_sender btnSearch OrdersQuery search_and_count`,
		Allow: `common.db.login user.logout model.ir.ui.view_tree_state.set model.ir.ui.view_tree_width.set_width`,
		Approve: `list.append order.create model.purchase.purchase.quote model.purchase.purchase.confirm frobnicate
			get_and_delete searchAndReplace search_replace getOrCreate get_or_frobnicate read_then_burn mark_read
			markAsRead save_search delete.search search.delete shuffle_list list_update button_validate validate
			fetchanddelete getdelete search_anddelete check_out preview_delete get_pay getCancel login_and_pay
			createLogin get.削除
			model.ir.ui.view.write layout.save order.set_state tree.set_state stock_count call . readDelete`,
	} {
		for name := range strings.FieldsSeq(names) {
			for _, cause := range []Cause{CauseAction, CausePage} {
				r := post(siteA+"/rpc", rpc(name))
				r.Cause, r.Control = cause, Control{Role: "button", Name: "Search"}
				if got := s.Write(r); got.Verdict != want {
					t.Errorf("%s: %s (%s), want %s", name, got.Verdict, got.Message, want)
				}
			}
		}
	}
}

// Each line is: the verdict | the path | the body.
const calls = `
read    | /kw/o/read | {"jsonrpc":"2.0","method":"call","params":{"model":"o","method":"read"}}
approve | /kw/o/read | {"jsonrpc":"2.0","method":"call","params":{"model":"o","method":"unlink"}}
read    | /web/action/load | {"jsonrpc":"2.0","method":"call","params":{"action_id":1}}
approve | /web/action/run  | {"jsonrpc":"2.0","method":"call","params":{"action_id":1}}
approve | /orders/7/delete | {"jsonrpc":"2.0","method":"get"}
approve | /rpc?action=delete | {"jsonrpc":"2.0","method":"get"}
approve | /rpc | {"jsonrpc":"2.0","method":"order.get","method":"order.void"}
approve | /rpc | {"jsonrpc":"2.0","method":"order.get","Method":"order.void"}
approve | /search | {"jsonrpc":"2.0","method":7}
read    | /rpc | [{"jsonrpc":"2.0","method":"a.get"},{"jsonrpc":"2.0","method":"b.list"}]
approve | /rpc | [{"jsonrpc":"2.0","method":"a.get"},{"jsonrpc":"2.0","method":"b.ship"}]
approve | /rpc | [{"jsonrpc":"2.0","method":"a.get"},{"x":1}]
approve | /rpc | {"method":"a.get","params":[],"query":"mutation{ship}"}
approve | /graphql | {"query":"mutation { search: getOrders }"}
approve | /graphql | {"query":"mutation { ...F } fragment F on Mutation { ship }"}
approve | /graphql?query=mutation{ship} | {"query":"{orders}"}
approve | /graphql/query | {"query":"{orders"}
read    | /search | {"query":"red shoes"}
read    | /odata/$batch | {"requests":[{"id":"1","method":"GET","url":"Orders"}]}
approve | /odata/$batch | {"requests":[{"id":"1","method":"POST","url":"Search"}]}
approve | /odata/$batch | {"requests":[{"method":"GET","url":"Orders(1)","headers":{"x-http-method":"DELETE"}}]}
read    | /ajax | action=get_purchase&id=1
read    | /ajax | action=shop_json_search_products&term=a
allow   | /ajax | action=heartbeat&interval=15
read    | /ajax | action=Claim.validate&amount=1
approve | /ajax | action=search_and_replace&id=1
approve | /search_and_replace | id=1
read    | /a.aspx | __EVENTTARGET=ctl00$Orders&__EVENTARGUMENT=Page$2
approve | /a.aspx | __EVENTTARGET=ctl00$SearchResults&__EVENTARGUMENT=Delete$2
approve | /a.aspx | __EVENTTARGET=ctl00$SearchResults&__EVENTARGUMENT=Select$2
read    | /aura | message={"actions":[{"descriptor":"C/ACTION$execute","params":{"classname":"O","method":"getAll"}}]}
approve | /aura | message={"actions":[{"descriptor":"C/ACTION$execute","params":{"classname":"O","method":"ship"}}]}
approve | /aura | message={"actions":[{"descriptor":"C/ACTION$getRecord"},{"descriptor":"C/ACTION$ship"}]}
`

func TestCallsByDefault(t *testing.T) {
	s := scope(t, "")
	for line := range strings.Lines(strings.TrimSpace(calls)) {
		c := strings.Split(line, "|")
		r := post(siteA+strings.TrimSpace(c[1]), strings.TrimSpace(c[2]))
		r.Control = Control{Role: "button", Name: "Go"}
		if got := s.Write(r); got.Verdict != Verdict(strings.TrimSpace(c[0])) {
			t.Errorf("%s: got %s: %s", strings.TrimSpace(line), got.Verdict, got.Message)
		}
	}
	unprompted := post(siteA+"/ajax", "action=frobnicate")
	unprompted.Cause = CausePage
	if got := s.Write(unprompted); got.Verdict != Approve {
		t.Errorf("a form's unknown verb: %s", got.Verdict)
	}
	for cause, want := range map[Cause]Verdict{CauseTyping: Read, CauseAction: Approve} {
		r := post(siteA+"/rpc", rpc("invoice.validate"))
		r.Cause = cause
		if got := s.Write(r); got.Verdict != want {
			t.Errorf("validating, by cause %d: %s", cause, got.Verdict)
		}
	}
	for method, want := range map[string]Verdict{"order.search": Read, "order.create": Allow} {
		if got := s.Write(post(app+"/rpc", rpc(method))); got.Verdict != want {
			t.Errorf("%s on loopback: %s, want %s", method, got.Verdict, want)
		}
	}
}

const operationRules = `
- {operation: "*.drop", then: deny}
- {operation: ["query.*", "*.search"], then: read}
- {operation: mutation.pay, then: allow, once: true, require: {arguments.amount: {max: 10}}}
- {operation: PATCH Orders, then: allow, require: {Amount: {max: 10}}}
- {request: POST /rpc, operation: order.create, when: {"params[0]": 1}, then: allow}
- {request: DELETE /odata/**, then: deny}
- {request: POST /whole, then: allow, once: true}
`

func TestOperationRules(t *testing.T) {
	s := inTask(t, scope(t, ""), true, operationRules)
	part := func(method, amount string) string {
		return `{"method":"` + method + `","url":"Orders(1)","body":{"Amount":` + amount + `}}`
	}
	for _, c := range []struct {
		path, body string
		want       Verdict
	}{
		{"/rpc", rpc("a.b.search"), Read},
		{"/rpc", rpc("a.SEARCH"), Approve},
		{"/rpc", rpc("a.DROP"), Deny},
		{"/rpc", "[" + rpc("a.search") + "," + rpc("a.drop") + "]", Deny},
		{"/rpc", `{"jsonrpc":"2.0","method":"a.search","method":"a.ship"}`, Approve},
		{"/rpc", `{"jsonrpc":"2.0","method":"a.search",`, Approve},
		{"/rpc", `{"method":"order.create","params":[1]}`, Allow},
		{"/rpc", `{"method":"order.create","params":[2]}`, Approve},
		{"/other", `{"method":"order.create","params":[1]}`, Approve},
		{"/form", "action=a.search", Read},
		{"/form", "a=1", Approve},
		{"/graphql", `{"query":"{a b}"}`, Read},
		{"/graphql", `{"query":"mutation($n:Int){pay(amount:$n)}","variables":{"n":10}}`, Allow},
		{"/graphql", `{"query":"mutation{pay(amount:11)}","variables":{"amount":1}}`, Deny},
		{"/graphql", `{"query":"mutation{pay(amount:11)}","arguments":{"amount":1}}`, Deny},
		{"/graphql", `{"query":"mutation{a:pay(amount:1) b:pay(amount:2)}"}`, Deny},
		{"/graphql", `{"query":"mutation{pay(amount:1) ship}"}`, Approve},
		{"/odata/$batch", `{"requests":[` + part("PATCH", "10") + `]}`, Allow},
		{"/odata/$batch", `{"requests":[` + part("PATCH", "1") + "," + part("PATCH", "10.01") + `]}`, Deny},
		{"/odata/$batch", `{"requests":[` + part("DELETE", "1") + `]}`, Deny},
		{"/whole", `{"query":"mutation{a b}"}`, Allow},
	} {
		if got := s.Write(post(app+c.path, c.body)); got.Verdict != c.want {
			t.Errorf("%s %s: %s (%s), want %s", c.path, c.body, got.Verdict, got.Message, c.want)
		}
	}
}

func TestBadOperationNamesItsLine(t *testing.T) {
	for _, bad := range []string{"[]", `""`, "{a: b}", "[a, [b]]", `"{{x}}"`} {
		var rules []Rule
		n, err := yamlfile.Parse("p.yaml", []byte("\n- {operation: "+bad+", then: read}"))
		if err == nil {
			err = n.Decode(&rules)
		}
		if err == nil {
			err = rules[0].Validate()
		}
		if err == nil || !strings.Contains(err.Error(), "line 2") || !strings.Contains(err.Error(), "operation") {
			t.Errorf("%s: %v", bad, err)
		}
	}
}

func TestKnownReads(t *testing.T) {
	plain := scope(t, "sites: [{origin: https://b.example, writes: [{operation: a.total, then: approve}]}]")
	for _, c := range []struct {
		s         Scope
		url, body string
		want      Verdict
	}{
		{plain, siteA + "/rpc", rpc("a.total"), Read},
		{plain, siteA + "/table", "page=2", Read},
		{plain, siteA + "/table", "_method=PUT", Approve},
		{plain, siteA + "/table", rpc("a.ship"), Approve},
		{plain, siteA + "/rpc", "[" + rpc("a.total") + "," + rpc("a.ship") + "]", Approve},
		{plain, siteB + "/rpc", rpc("a.total"), Approve},
		{inTask(t, plain, false, "[]"), siteA + "/rpc", rpc("a.total"), Read},
	} {
		r := post(c.url, c.body)
		r.KnownReads = []string{"a.total", "POST /table"}
		if got := c.s.Write(r); got.Verdict != c.want {
			t.Errorf("%s %s: %s, want %s", c.url, c.body, got.Verdict, c.want)
		}
	}
}

func TestARouteInTheQueryNamesTheOperation(t *testing.T) {
	s := scope(t, "")
	for address, want := range map[string]string{
		"/index.php?api_route=%2Fv2%2Forders%2F7": "POST v2/orders",
		"/shop/?r=orders/7&_method=DELETE":        "DELETE orders, POST orders",
		"/?route=orders/7&route=users/7":          "POST orders, POST users",
		"/?route=orders/7&action=ship":            "ship",
		"/bookings?route=LHR/JFK":                 "",
		"/?r=12345":                               "",
	} {
		if got := strings.Join(s.Write(post(siteA+address, "a=1")).WriteNames(), ", "); got != want {
			t.Errorf("%s is named %q, want %q", address, got, want)
		}
	}
	for address, want := range map[string]Verdict{
		"/index.php?route=table/7":             Read,
		"/index.php?route=table/7&_method=PUT": Approve,
		"/index.php?route=orders/7":            Approve,
	} {
		r := post(siteA+address, "a=1")
		r.KnownReads = []string{"POST table", "POST /index.php"}
		if got := s.Write(r); got.Verdict != want {
			t.Errorf("%s beside a known read: %s, want %s", address, got.Verdict, want)
		}
	}
}

func TestARequestsNumberIsNoContent(t *testing.T) {
	s := scope(t, "")
	call := func(id, amount int) Ruling {
		return s.Write(post(siteA+"/rpc", fmt.Sprintf(
			`[{"id":%d,"method":"a.pay","params":{"id":%d}},{"id":0,"method":"a.get","params":[]}]`, id, amount)))
	}
	if call(1, 5).Digest != call(2, 5).Digest || call(1, 5).Digest == call(1, 6).Digest {
		t.Error("the digest must leave out the call's id, and only that")
	}
	if got := call(1, 5).WriteNames(); !slices.Equal(got, []string{"a.pay"}) {
		t.Errorf("the writes are %q", got)
	}
}

func BenchmarkWriteOf200Lines(b *testing.B) {
	lines := strings.Repeat(`{"product":17,"quantity":3,"price":"12.50"},`, 199) + `{"product":1}`
	s, r := scope(b, ""), post(siteA+"/rpc", `{"method":"order.create","params":[{"lines":[`+lines+`]}]}`)
	for b.Loop() {
		s.Write(r)
	}
}
