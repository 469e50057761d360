package operation

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"belay/internal/rules/expr"
	"belay/internal/rules/policy/fields"
)

const (
	jsonType  = "application/json"
	formType  = "application/x-www-form-urlencoded"
	xmlType   = "text/xml"
	batchType = "multipart/mixed; boundary=b"
)

func read(address, contentType, body string) Call {
	path, query, _ := strings.Cut(address, "?")
	header := map[string][]string{"content-type": {contentType}}
	return Read(Request{Path: path, Query: query, Header: header, Body: fields.Body{Data: []byte(body)}})
}

func names(c Call) string {
	var all []string
	for _, o := range c.Operations {
		all = append(all, strings.Join(o.Names, "|"))
	}
	return strings.Join(all, ", ")
}

func multipartOf(boundary string, parts ...string) string {
	var b strings.Builder
	for _, part := range parts {
		if !strings.HasPrefix(part, "Content-") {
			part = "Content-Type: application/http\r\n\r\n" + part
		}
		b.WriteString("--" + boundary + "\r\n" + part + "\r\n")
	}
	return b.String() + "--" + boundary + "--\r\n"
}

func changeSet(boundary string, parts ...string) string {
	return "Content-Type: multipart/mixed; boundary=" + boundary + "\r\n\r\n" + multipartOf(boundary, parts...)
}

func envelope(body string) string {
	return `<s:Envelope xmlns:s="urn:s"><s:Header/><s:Body>` + body + `</s:Body></s:Envelope>`
}

func methodCall(name, value string) string {
	return `<?xml version="1.0"?><methodCall><methodName>` + name + `</methodName><params><param><value>` + value +
		`</value></param></params></methodCall>`
}

func member(name, value string) string {
	return "<member><name>" + name + "</name><value>" + value + "</value></member>"
}

func array(values ...string) string {
	return "<array><data><value>" + strings.Join(values, "</value><value>") + "</value></data></array>"
}

const (
	getOrders  = "GET Orders?$top=20 HTTP/1.1\r\n\r\n"
	patchOrder = "PATCH Orders(4711) HTTP/1.1\r\nContent-Type: application/json\r\n\r\n{\"Amount\":0.10}"
)

var multicallBody = methodCall(multicall, array(
	"<struct>"+member("methodName", "a.get")+"</struct>", "<struct>"+member("methodName", "a.set")+"</struct>"))

// Each is an address, a type, a body and the names in it.
var requests = [][4]string{
	{"/", jsonType, `{"id":1,"method":"model.purchase.create","params":[]}`, "model.purchase.create"},
	{"/", "text/plain", `[{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","method":"b"},3]`, "a, b, "},
	{"/", jsonType, `{"jsonrpc":"2.0","method":"a","METHOD":"b"}`, "a|b"},
	{"/", jsonType, `{"jsonrpc":"2.0","method":"call","params":{"model":"m","method":"write"}}`, "m.write"},
	{"/", jsonType, `{"method":"card","amount":5}`, ""},
	{"/", jsonType, `{"query":"{x: a b __typename}"}`, "query.a, query.b"},
	{"/", jsonType, `{"query":"query A{a} mutation B{...F ...on M{c}} fragment F on M{b ...F}","operationName":"A"}`,
		"query.a, mutation.b, mutation.c"},
	{"/", "application/graphql", `mutation{a}`, "mutation.a"},
	{"/", jsonType, `{"operationName":"Orders","extensions":{"persistedQuery":{}}}`, "Orders"},
	{"/", formType, `query={a}&amount=5`, "query.a, "},
	{"/", jsonType, `{"query":"shoes"}`, ""},
	{"/graphql", "multipart/form-data; boundary=b", multipartOf("b",
		"Content-Disposition: form-data; name=operations\r\n\r\n"+`{"query":"mutation{attach}"}`,
		"Content-Disposition: form-data; name=map\r\n\r\n{}",
		"Content-Disposition: form-data; name=0; filename=a.txt\r\n\r\nabc"), "mutation.attach"},
	{"/o/$batch", batchType, multipartOf("b", getOrders, changeSet("c", patchOrder)), "GET Orders, PATCH Orders"},
	{"/o/$batch", batchType, multipartOf("b",
		"POST /o/Orders('a)/b')/Items/7 HTTP/1.1\r\nX-HTTP-Method: merge\r\n\r\n"),
		"POST Orders/Items|MERGE Orders/Items"},
	{"/o/$batch", jsonType, `{"requests":[{"id":"1","method":"post","url":"Orders"},{"method":"POST","url":"$1/Items"}]}`,
		"POST Orders, POST Orders/Items"},
	{"/", xmlType, methodCall("order.<![CDATA[create]]>", "x"), "order.create"},
	{"/", xmlType, multicallBody, "a.get, a.set"},
	{"/", xmlType, envelope(`<m:GetOrder xmlns:m="urn:m"/><Void/>`), "GetOrder, Void"},
	{"/", xmlType, `<note/>`, ""},
	{"/?action=edit", formType, "a=1", "edit"},
	{"/?action=edit", formType, "action=save", "save|edit"},
	{"/", formType, "__EVENTTARGET=ctl00$Save&__EVENTARGUMENT=", "ctl00$Save"},
	{"/", formType, `message={"actions":[{"descriptor":"a"},{"x":1}]}`, "a, "},
}

func TestNames(t *testing.T) {
	for _, r := range requests {
		if call := read(r[0], r[1], r[2]); names(call) != r[3] || call.Fields.Unreadable != "" {
			t.Errorf("%s: got %q %s, want %q", r[2], names(call), call.Fields.Unreadable, r[3])
		}
	}
}

func TestAClaimThatDoesNotParseIsUnreadable(t *testing.T) {
	for _, r := range [][3]string{
		{"/", jsonType, `{"jsonrpc":"2.0"}`},
		{"/", "text/plain", `{"jsonrpc":"2.0","method":"a.get",}`},
		{"/", jsonType, `{"jsonrpc":"2.0","method":"` + strings.Repeat("a", maxName+1) + `"}`},
		{"/", jsonType, `{"query":"mutation { a("}`},
		{"/graphql", jsonType, `{"query":"{ ...Missing }"}`},
		{"/graphql", jsonType, `{"query":"{` + strings.Repeat("a ", fields.MaxOperations+1) + `}"}`},
		{"/graphql", jsonType, `{"operationName":"query.a","id":"1"}`},
		{"/$batch", jsonType, `{"requests":[{"method":"GET","url":"A","url":"B"}]}`},
		{"/$batch", "text/plain", "DELETE Orders(1)"},
		{"/$batch", batchType, strings.TrimSuffix(multipartOf("b", getOrders), "--b--\r\n")},
		{"/$batch", batchType, multipartOf("b", getOrders) + multipartOf("b", patchOrder)},
		{"/$batch", batchType, multipartOf("b", getOrders+patchOrder)},
		{"/$batch", batchType, multipartOf("b", "Content-Transfer-Encoding: base64\r\nContent-Type: application/http\r\n\r\nR0VU")},
		{"/", xmlType, `<methodCall><methodName>a</methodName><methodName>b</methodName></methodCall>`},
		{"/", xmlType, `<!DOCTYPE x [<!ENTITY a "b">]>` + envelope("<Get/>")},
		{"/", xmlType, envelope("<Get>")},
		{"/", xmlType, envelope("<Get/>") + envelope("<Void/>")},
		{"/", xmlType, envelope("")},
	} {
		if call := read(r[0], r[1], r[2]); call.Fields.Unreadable == "" || names(call) != "" {
			t.Errorf("%s was read as %q", r[2], names(call))
		}
	}
}

func TestBodiesAreExact(t *testing.T) {
	for _, r := range [][4]string{
		{"/", jsonType, `[{"method":"a","params":[9007199254740993.10]}]`, `{"method":"a","params":[9007199254740993.10]}`},
		{"/", xmlType, methodCall("a", "<struct>"+member("n", "<double>0.10</double>")+member("s", "&#x41;")+"</struct>"),
			`{"method":"a","params":[{"n":0.10,"s":"A"}]}`},
		{"/", xmlType, envelope(`<Add id="1"><l>1</l><l>2</l></Add>`), `{"id":"1","l":["1","2"]}`},
		{"/$batch", batchType, multipartOf("b", patchOrder), `{"Amount":0.10}`},
		{"/", jsonType, `{"query":"mutation($n:N=2.50){a(x:[$n])}"}`,
			`{"arguments":{"x":[2.50]},"query":"mutation($n:N=2.50){a(x:[$n])}"}`},
		{"/", formType, "action=a&t[]=1&t[]=2", `{"action":"a","t[]":["1","2"]}`},
		{"/", jsonType, `{"method":"a","params":{"n":1,"N":2}}`, `{"method":"a","params":{"N":[1,2],"n":[1,2]}}`},
	} {
		got, _ := json.Marshal(expr.FromFields(read(r[0], r[1], r[2]).Operations[0].Body).Native())
		if string(got) != r[3] {
			t.Errorf("got %s, want %s", got, r[3])
		}
	}
}

func TestABatchsBoundariesAreNoContent(t *testing.T) {
	digest := func(boundary, part string) string {
		call := read("/$batch", batchType, multipartOf("b", changeSet(boundary, part)))
		return call.Fields.Digest(call.Counters)
	}
	other := strings.Replace(patchOrder, "4711", "4712", 1)
	if digest("c", patchOrder) != digest("d", patchOrder) || digest("c", patchOrder) == digest("c", other) {
		t.Error("the digest must leave out the boundary, and only that")
	}
}

func TestSecretsAreMaskedByName(t *testing.T) {
	for _, r := range [][3]string{
		{"/", xmlType, envelope("<Login><password><![CDATA[hunter2]]></password></Login>")},
		{"/", xmlType, `<user password="hunter2"/>`},
		{"/", xmlType, methodCall("a", "<struct>"+member("token", "hunter2")+"</struct>")},
		{"/$batch", batchType, multipartOf("b",
			"POST U HTTP/1.1\r\nAuthorization: hunter2\r\n\r\n{\"pin\":\"hunter2\"}")},
	} {
		shown := fmt.Sprint(read(r[0], r[1], r[2]).Fields.Masked())
		if strings.Contains(shown, "hunter2") || !strings.Contains(shown, "[masked]") {
			t.Errorf("%s is shown as %s", r[2], shown)
		}
	}
}

type exchange struct {
	call      Call
	replyType string
	reply     string
	words     string
	refused   bool
}

func exchanges() []exchange {
	one := read("/", jsonType, `{"id":1,"method":"a","params":[]}`)
	two := read("/", jsonType, `[{"id":1,"method":"a","params":[]},{"id":"x","method":"b","params":[]}]`)
	pay := read("/", jsonType, `{"query":"mutation{p: pay}"}`)
	both := read("/", jsonType, `{"query":"mutation{pay ship}"}`)
	set := read("/$batch", batchType, multipartOf("b", changeSet("c", patchOrder, patchOrder)))
	loose := read("/$batch", batchType, multipartOf("b", patchOrder, patchOrder))
	inJSON := read("/$batch", jsonType, `{"requests":[{"id":"1","method":"POST","url":"A"}]}`)
	const done, locked = "HTTP/1.1 204 No Content\r\n\r\n", "HTTP/1.1 423 L\r\n\r\n" + `{"error":{"message":{"value":"Locked"}}}`
	fault := "<struct>" + member("faultString", "No") + "</struct>"
	return []exchange{
		{one, "", `{"result":1,"error":null}`, "", false},
		{one, "", `{"result":{"error":"data"}}`, "", false},
		{one, "", `<html>`, "", false},
		{one, "", `{"error":{"code":1,"message":"Error","data":{"message":"Closed","debug":"x"}}}`, "Error: Closed", true},
		{one, "", `{"error":["UserError",["Closed",""]]}`, "UserError: Closed", true},
		{one, "", `{"result":7,"error":"Late"}`, "Late", false},
		{two, "", `[{"id":"x","error":"No"},{"id":1,"result":1}]`, "No", false},
		{two, "", `[{"id":"x","error":"No"},{"id":1,"error":"No"}]`, "No", true},
		{pay, "", `{"data":{"p":1},"errors":[]}`, "", false},
		{pay, "", `{"errors":[{"message":"No"}]}`, "No", true},
		{pay, "", `{"data":{"p":null},"errors":[{"message":"No","path":["p"]}]}`, "No", true},
		{pay, "", `{"data":{"p":{"id":1}},"errors":[{"message":"No mail"}]}`, "No mail", false},
		{pay, "", `{"data":null,"errors":[{"message":"No id","path":["p","id"]}]}`, "No id", false},
		{both, "", `{"data":null,"errors":[{"message":"No","path":["ship"]}]}`, "No", false},
		{both, "", `{"data":null,"errors":[{"message":"No"}]}`, "No", false},
		{set, batchType, multipartOf("b", changeSet("c", done, done)), "", false},
		{set, batchType, multipartOf("b", locked), "423 Locked", true},
		{loose, batchType, multipartOf("b", done, locked), "423 Locked", false},
		{loose, batchType, multipartOf("b", locked), "423 Locked", false},
		{inJSON, "", `{"responses":[{"id":"1","status":400,"body":{"error":{"message":"No"}}}]}`, "400 No", true},
		{inJSON, "", `{"responses":[{"id":"1","status":500}]}`, "500", false},
		{read("/", xmlType, methodCall("a", "")), "",
			"<methodResponse><fault><value>" + fault + "</value></fault></methodResponse>", "No", true},
		{read("/", xmlType, multicallBody), "", "<methodResponse><params><param><value>" + array(array("1"), fault) +
			"</value></param></params></methodResponse>", "No", false},
		{read("/", xmlType, envelope("<A/>")), "", envelope("<s:Fault><faultstring>No</faultstring></s:Fault>"), "No", true},
		{read("/", formType, "action=a"), "", `{"error":"data"}`, "", false},
	}
}

func TestErrorsInsideA200(t *testing.T) {
	for _, x := range exchanges() {
		reply := Reply{Status: 200, Header: map[string][]string{"Content-Type": {x.replyType}}, Body: []byte(x.reply)}
		if words, refused := Failure(x.call.Outcomes(reply)); words != x.words || refused != x.refused {
			t.Errorf("%s: got %q, refused %t", x.reply, words, refused)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, r := range requests {
		f.Add(r[0], r[1], r[2])
	}
	f.Fuzz(func(t *testing.T, address, contentType, body string) {
		call := read(address, contentType, body)
		if len(call.Operations) == 0 || len(call.Operations) > fields.MaxOperations {
			t.Fatalf("%d operations", len(call.Operations))
		}
		if call.Fields.Unreadable != "" && names(call) != "" {
			t.Fatalf("an unreadable body has the names %q", names(call))
		}
		for _, o := range call.Operations {
			o.Fields().Masked()
			if (o.Protocol == "") != (o.Name() == "") {
				t.Fatalf("%q has the protocol %q", o.Name(), o.Protocol)
			}
		}
	})
}

func FuzzOutcomes(f *testing.F) {
	all := exchanges()
	for i, x := range all {
		f.Add(uint(i), x.replyType, x.reply)
	}
	f.Fuzz(func(t *testing.T, which uint, contentType, body string) {
		call := all[which%uint(len(all))].call
		header := map[string][]string{"Content-Type": {contentType}}
		outcomes := call.Outcomes(Reply{Status: 200, Header: header, Body: []byte(body)})
		if words, refused := Failure(outcomes); len(outcomes) != len(call.Operations) || refused && words == "" {
			t.Fatalf("%+v", outcomes)
		}
	})
}
