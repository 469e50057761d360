package draft

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

func jsonRequest(path, body string) policy.Request {
	header := map[string][]string{"Content-Type": {"application/json"}}
	return policy.Request{Method: "POST", URL: site + path, Header: header, Body: []byte(body)}
}

// exchange adds a request and its reply to an example, as the gate and the session would.
func (e *Example) exchange(r policy.Request, reply string) {
	ruling := policy.Scope{Policy: policy.Default()}.Write(r)
	at := time.Unix(int64(len(e.Writes)), 0)
	for _, o := range ruling.Operations {
		w := Write{Method: r.Method, URL: r.URL, At: at, ByVerb: true, Upkeep: ruling.Upkeep}.Of(o, ruling.Fields)
		e.Writes = append(e.Writes, w.Answered(operation.Outcome{Status: 200, JSON: json.RawMessage(reply)}))
		if w.Read {
			e.Replies = append(e.Replies, Reply{r.Method, r.URL, o.Name(), at, json.RawMessage(reply)})
		}
	}
}

// call is a request as Tryton's client makes it: positional params, and a context last.
func call(method, params string) policy.Request {
	const context = `{"client":"6d2f1c0e","company":1,"employee":null,"groups":[1,2,3,4,5,6],"language":"en"}`
	return jsonRequest("/erp/", fmt.Sprintf(`{"id":3,"method":%q,"params":[%s,%s]}`, method, params, context))
}

func purchaseLine(product int, quantity, price string) string {
	return fmt.Sprintf(`{"type":"line","sequence":null,"product":%d,"quantity":%s,"unit":1,"description":"",
		"unit_price":{"__class__":"Decimal","decimal":%q},"taxes":[["add",[1]]]}`, product, quantity, price)
}

func purchase(ref string, party int, lines ...string) string {
	return fmt.Sprintf(`{"company":1,"currency":1,"party":%d,"invoice_address":%[1]d,"warehouse":3,"reference":%q,
		"invoice_method":"order","purchase_date":{"__class__":"date","year":2026,"month":12,"day":25},
		"lines":[["create",[%s]]]}`, party, ref, strings.Join(lines, ","))
}

func create(purchases ...string) policy.Request {
	return call("model.purchase.purchase.create", "["+strings.Join(purchases, ",")+"]")
}

// trytonExample has small ids, which equal the quantity, the company and each other.
func trytonExample(ref string) Example {
	e := Example{Traffic: Traffic{First: site + "/"}}
	e.Entries = []Entry{
		{"New", "", Clicked}, {"Alpine", "Party:", Typed}, {"Alpine Rope Works", "Party:", Chosen},
		{ref, "Reference:", Typed}, {"12/25/2026", "Purchase Date:", Typed},
		{"Static", "Product:", Typed}, {"Static rope", "Product:", Chosen},
		{"3", "Quantity:", Typed}, {"110.5", "Unit Price:", Typed}, {"Save", "", Clicked},
	}
	e.exchange(call("model.res.user.device.renew", `null`), `{"id":3,"result":"d"}`)
	e.exchange(call("model.party.party.search_read", `[]`), `{"id":3,"result":[{"id":3,"rec_name":"Alpine Rope Works"}]}`)
	e.exchange(call("model.product.product.search_read", `[]`), `{"id":3,"result":[{"id":1,"rec_name":"Static rope"}]}`)
	e.exchange(create(purchase(ref, 3, purchaseLine(1, "3", "110.5000"))), `{"id":3,"result":[1]}`)
	e.exchange(call("model.purchase.purchase.read", `[1],["state"]`), `{"id":3,"result":[{"id":1,"state":"draft"}]}`)
	e.exchange(call("model.purchase.purchase.quote", `[1]`), `{"id":3,"result":null}`)
	e.exchange(call("model.purchase.purchase.confirm", `[1]`), `{"id":3,"result":null}`)
	e.exchange(call("model.ir.ui.view_tree_state.set", `"purchase.purchase","[]"`), `{"id":3,"result":null}`)
	e.Page.URL = site + "/#erp/model/purchase.purchase"
	e.Page.Text = "Confirmed\n" + ref + "\tAlpine Rope Works\t331.50\tProcessing\n"
	return e
}

func bindDraft(t *testing.T, e Example, inputs string) (string, *task.Bound) {
	t.Helper()
	source, err := Task("job", e)
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := task.Parse("draft", []byte(source))
	if err != nil {
		t.Fatalf("%v:\n%s", err, source)
	}
	var values map[string]any
	decoder := json.NewDecoder(strings.NewReader(inputs))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		t.Fatal(err)
	}
	bound, err := parsed.Bind(values)
	if err != nil {
		t.Fatalf("%v:\n%s", err, source)
	}
	return source, bound
}

func TestAnOrderOverJSONRPCBecomesATransaction(t *testing.T) {
	source, bound := bindDraft(t, trytonExample("PO-17"), `{"party": "Birch", "reference": "PO-18",
		"purchase_date": "12/25/2026", "lines": [{"product": "Cord", "quantity": 2, "unit_price": 4.25},
		{"product": "Static rope", "quantity": 90, "unit_price": 1}]}`)
	t.Log(source)
	steps := policy.Steps(bound.Writes)
	if fmt.Sprint(bound.Steps()) != "[create quote confirm]" || steps[1].ApprovedWith != "create" ||
		steps[2].ApprovedWith != "create" || bound.Key != "PO-18" || len(bound.Names) != 2 {
		t.Fatalf("the draft is:\n%s", source)
	}
	names := map[string]string{"party 4": "Birch", "party 3": "Alpine", "product 1": "Static rope", "product 2": "Cord"}
	facts := policy.Facts{
		Kept:  func() map[string]any { return map[string]any{"id": json.Number("9")} },
		Names: func(kind, id string) (string, error) { return names[kind+" "+id], nil },
	}
	cord, rope := purchaseLine(2, "2", "4.2500"), purchaseLine(1, "90", "1")
	good := purchase("PO-18", 4, cord, rope)
	for name, test := range map[string]struct {
		request policy.Request
		want    policy.Verdict
	}{
		"the order":        {create(good), policy.Approve},
		"another supplier": {create(purchase("PO-18", 3, cord, rope)), policy.Deny},
		"another price":    {create(purchase("PO-18", 4, purchaseLine(2, "2", "4.26"), rope)), policy.Deny},
		"another quantity": {create(purchase("PO-18", 4, purchaseLine(2, "3", "4.25"), rope)), policy.Deny},
		"another product":  {create(purchase("PO-18", 4, purchaseLine(1, "2", "4.25"), rope)), policy.Deny},
		"another date":     {create(strings.Replace(good, `"day":25`, `"day":24`, 1)), policy.Deny},
		"a line more":      {create(purchase("PO-18", 4, cord, rope, rope)), policy.Deny},
		"lines added":      {create(strings.Replace(good, `]]}]]]}`, `]]}]],["add",[5]]]}`, 1)), policy.Deny},
		"two orders":       {create(good, good), policy.Deny},
		"its own":          {call("model.purchase.purchase.confirm", `[9]`), policy.Approve},
		"someone else's":   {call("model.purchase.purchase.confirm", `[1]`), policy.Deny},
		"both":             {call("model.purchase.purchase.confirm", `[9,1]`), policy.Deny},
		"a like read":      {call("model.account.tax.search_read", `[]`), policy.Read},
		"its sign-in":      {call("model.res.user.device.renew", `null`), policy.Allow},
		"the layout":       {call("model.ir.ui.view_tree_state.set", `"x"`), policy.Allow},
	} {
		test.request.Facts = facts
		got := policy.Scope{Policy: policy.Default(), Task: bound.Contract(true)}.Write(test.request)
		if got.Verdict != test.want {
			t.Errorf("%s: %s (%s), want %s", name, got.Verdict, got.Message, test.want)
		}
	}
	if !strings.Contains(source, `total <= decimal("1000")`) {
		t.Error("the total has no bound")
	}
	for text, want := range map[string]task.Finding{
		"PO-18 Birch 98.50 Processing":         task.Found,
		"PO-18 Birch 98.50 Draft":              task.Neither,
		"Confirmed\nPO-181 Birch 9 Processing": task.Neither,
	} {
		if got := bound.Read(text).Finding; got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

// The second line's product and quantity each equal one of the user's groups, which every call carries.
func TestAnIDOfALineIsNotFoundAgainByChance(t *testing.T) {
	e := Example{Traffic: Traffic{First: site}}
	e.Entries = []Entry{
		{"Rope", "Product:", Chosen}, {"30", "Quantity:", Typed},
		{"Nut", "Product:", Chosen}, {"6", "Quantity:", Typed},
	}
	e.exchange(call("model.product.product.search_read", `[]`),
		`{"id":3,"result":[{"id":70,"rec_name":"Rope"},{"id":5,"rec_name":"Nut"}]}`)
	e.exchange(create(purchase("", 9, purchaseLine(70, "30", "1"), purchaseLine(5, "6", "1"))), `{"id":3,"result":[8]}`)
	if source, _ := Task("job", e); strings.Contains(source, "groups") || !strings.Contains(source, "line.product") {
		t.Errorf("the draft is:\n%s", source)
	}
}

func TestDoneIsDraftedOnlyFromWhatProvesTheRecord(t *testing.T) {
	for _, test := range []struct {
		page Page
		want string
	}{
		{Page{site + "/orders/1", "Confirm\nStatus: Confirmed"}, `/orders/\{\{kept.id\}\}".*\n  text: "Status: Confirmed"`},
		{Page{site + "/find?q=PO-17", "Order 1 confirmed"}, `q=\{\{reference\}\}".*\n  text: "Order \(\?P<number>`},
		{Page{site + "/orders/1", "Order 1 quoted\nConfirm\nConfirmed"}, `text: '<fill in`},
		{
			Page{site + "/#list;q=%5B%22PO-17%22%5D", "1\nPO-17\nAlpine Rope Works\n331.50\nProcessing\nHelp"},
			`%22\{\{reference\}\}%22.*\n  text: ".*reference.* \{\{party\}\} \S+ Processing"`,
		},
		{Page{site + "/find?q=PO-17", "Confirmed orders like PO-17\nPO-17\nDraft 1\nConfirmed"}, `text: '<fill in`},
		{Page{site + "/orders", "Order 1 confirmed"}, `text: '<fill in`},
	} {
		e := trytonExample("PO-17")
		e.Page = test.page
		if source, _ := Task("job", e); !regexp.MustCompile(test.want).MatchString(source) {
			t.Errorf("%v lacks %s:\n%s", test.page, test.want, source[strings.Index(source, "\ndone:"):])
		}
	}
}

func TestAPollIsNeverAStepOrOnce(t *testing.T) {
	poll := func(n int, unprompted bool) Write {
		w := post(site+"/changes", fmt.Sprint("after=", n))
		w.Unprompted = unprompted
		return w
	}
	writes := []Write{poll(1, true), post(site+"/order", "a=b"), poll(2, false)}
	e := Example{Traffic: Traffic{First: site, Writes: writes}}
	if source, bound := filledIn(t, e, nil); bound.Writes[0].Once.On || !bound.Writes[1].Once.On {
		t.Errorf("the draft is:\n%s", source)
	}
}

func TestAPollCannotCrowdOutOtherReplies(t *testing.T) {
	var all Replies
	all.Add(Reply{URL: site + "/suppliers", JSON: json.RawMessage(`[]`)})
	for i := range 3 * maxReplies {
		all.Add(Reply{URL: fmt.Sprint(site, "/poll/", i), At: time.Unix(1, 0), JSON: fmt.Appendf(nil, "%9000d", i)})
	}
	kept := all.Redacted(strings.Clone)
	if kept[0].URL != site+"/suppliers" || all.total > maxReplyBytes {
		t.Errorf("%d bytes are kept, from %s on", all.total, kept[0].URL)
	}
}

func FuzzEveryTransactionParses(f *testing.F) {
	for _, text := range []string{"{{ref}}", "<fill in: x>", "a\"\n    then: allow\n#", "' # \\ \u2028", "007", "null",
		"in", "a: b", "", "total", "日本", "a[]", "<<", `{"a":[1]}`, "\xff", "x\r\ny", "lines", "a:"} {
		f.Add(text, text)
		f.Add("note", text)
		f.Add(text, "word")
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if len(name+text) > 300 {
			return
		}
		quoted := func(s string) []byte {
			data, _ := json.Marshal(s)
			return data
		}
		e := Example{Traffic: Traffic{First: site}, Page: Page{site + "/o/41", "Order 41 released " + text}}
		e.Entries = []Entry{{text, name, Typed}, {"2", "Qty", Typed}, {"N" + text, name + "x", Chosen}}
		e.exchange(jsonRequest("/search", `{}`), fmt.Sprintf(`{%s:[{"id":77,%[1]s:%s}]}`, quoted(name), quoted("N"+text)))
		e.exchange(jsonRequest("/create", fmt.Sprintf(`{"o":{%s:%s,"x":77,"rows":[{"qty":2,%[1]s:%[2]s}]}}`,
			quoted(name), quoted(text))), fmt.Sprintf(`{%s:41}`, quoted(name)))
		e.exchange(jsonRequest("/release", `{"id":41}`), `{}`)
		source, _ := Task("job", e)
		filled := regexp.MustCompile(`(?m)^( *\w+): '<fill in.*`).ReplaceAllString(source, "$1: filled")
		parsed, err := task.Parse("draft", []byte(filled))
		if err != nil {
			t.Fatalf("%v:\n%s", err, source)
		}
		for _, rule := range parsed.Writes {
			if rule.Then == policy.Allow {
				t.Errorf("a write passes unapproved:\n%s", source)
			}
		}
	})
}
