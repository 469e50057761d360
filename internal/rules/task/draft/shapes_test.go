package draft

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
)

func formRequest(path, body string) policy.Request {
	header := map[string][]string{"Content-Type": {"application/x-www-form-urlencoded"}}
	return policy.Request{Method: "POST", URL: site + path, Header: header, Body: []byte(body)}
}

func TestLinesInFlatFieldsBecomeAList(t *testing.T) {
	// Each has a line's number as %[1]d, and the column as %[2]s.
	for _, shape := range []string{
		"lines[%d][%s]", "order[lines_attributes][%d][%s]", "Lines[%d].%s", "form-%d-%s", "%[2]s_%[1]d", "%[2]s[%[1]d]",
		"ctl00$grid$ctl0%d$%s", "%[2]s[]", "lines[][%[2]s]", "%[2]s",
	} {
		form := func(ref string, lines ...[3]string) policy.Request {
			body := "address1=Main+St&address2=Rear&count=2&ref=" + ref
			for i, line := range append(lines, [3]string{}) { // the last is a spare one
				for j, column := range []string{"product", "qty", "price"} {
					body += "&" + fmt.Sprintf(shape, i, column) + "=" + line[j]
				}
			}
			return formRequest("/orders", body)
		}
		e := Example{Traffic: Traffic{First: site}, Page: Page{site + "/orders?ref=A-1", "Order A-1 at Main St"}}
		e.Entries = []Entry{
			{"A-1", "Reference", Typed}, {"Main St", "Address", Typed}, {"Rear", "Address 2", Typed},
			{"Bolt", "Product", Chosen}, {"2", "Qty", Typed}, {"0.5", "Price", Typed},
			{"Nut", "Product", Chosen}, {"7", "Qty", Typed}, {"19.99", "Price", Typed},
		}
		e.Selects = []Select{
			{fmt.Sprintf(shape, 0, "product"), []policy.Named{{ID: "7", Name: "Bolt"}}},
			{fmt.Sprintf(shape, 1, "product"), []policy.Named{{ID: "8", Name: "Nut"}}},
		}
		e.exchange(form("A-1", [3]string{"7", "2", "0.5"}, [3]string{"8", "7", "19.99"}), "")
		source, bound := bindDraft(t, e, `{"ref": "B-2", "address1": "Main St", "address2": "Rear", "lines": [
			{"product": "Nut", "qty": 1, "price": 3}, {"product": "Nut", "qty": 4, "price": 1},
			{"product": "Bolt", "qty": 5, "price": 2}]}`)
		first, second, third := [3]string{"8", "1", "3.00"}, [3]string{"8", "4", "1"}, [3]string{"7", "5", "2"}
		for name, test := range map[string]struct {
			request policy.Request
			want    policy.Verdict
		}{
			"the order":        {form("B-2", first, second, third), policy.Approve},
			"a line less":      {form("B-2", first, second), policy.Deny},
			"a line more":      {form("B-2", first, second, third, third), policy.Deny},
			"another product":  {form("B-2", first, second, [3]string{"8", "5", "2"}), policy.Deny},
			"another quantity": {form("B-2", first, second, [3]string{"7", "6", "2"}), policy.Deny},
		} {
			test.request.Facts.Names = func(kind, id string) (string, error) {
				return map[string]string{"product 7": "Bolt", "product 8": "Nut"}[kind+" "+id], nil
			}
			got := policy.Scope{Policy: policy.Default(), Task: bound.Contract(true)}.Write(test.request)
			if got.Verdict != test.want {
				t.Fatalf("%s, %s: %s (%s), want %s, by:\n%s", shape, name, got.Verdict, got.Message, test.want, source)
			}
		}
	}
}

func TestAnIDInAPathTiesAStepToItsRecord(t *testing.T) {
	// The example's record is the first of company 1. In the run, ID stands for 52.
	for _, test := range []struct{ id, reply, location string }{
		{"1", `{"id": ID}`, ""},
		{"PO-1", `{"number": "ID"}`, ""},
		{"1", "", "/companies/1/orders/ID?saved=yes"},
		{"1", "", site + "/view?mode=read&order=ID"},
		{"1", `{"next": "/companies/1/orders/ID"}`, ""},
	} {
		with := func(text, id string) string { return strings.ReplaceAll(text, "ID", id) }
		e := Example{Traffic: Traffic{First: site}, Entries: []Entry{{"A", "Reference", Typed}}}
		e.Page = Page{site + "/find?ref=A", "Order " + test.id + " confirmed"}
		e.exchange(formRequest("/companies/1/orders", "ref=A"), with(test.reply, test.id))
		e.Writes[0].Location = with(test.location, test.id)
		e.exchange(formRequest("/companies/1/orders/"+test.id+"/confirm", ""), "")
		source, bound := bindDraft(t, e, `{"ref": "B"}`)
		scope := policy.Scope{Policy: policy.Default(), Task: bound.Contract(true)}
		kept, err := scope.Write(formRequest("/companies/1/orders", "ref=B")).Steps[0].Keep(
			operation.Outcome{JSON: json.RawMessage(with(test.reply, "52")), Location: with(test.location, "52")})
		confirm := func(id string) policy.Ruling {
			request := formRequest("/companies/1/orders/"+id+"/confirm", "")
			request.Facts.Kept = func() map[string]any { return kept }
			return scope.Write(request)
		}
		if err != nil || confirm("52").ApprovedWith != bound.Steps()[0] || confirm("1").Verdict != policy.Deny {
			t.Errorf("%v keeps %v (%v), by:\n%s", test, kept, err, source)
		}
	}
}
