package draft

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

// afterStep is a time between a write of trytonExample and the next.
func afterStep(e Example, name string) time.Time {
	for _, w := range e.Writes {
		if strings.HasSuffix(w.Operations[0], "."+name) {
			return w.At.Add(time.Millisecond)
		}
	}
	return time.Time{}
}

const orderInputs = `{"party": "Birch", "reference": "PO-18", "purchase_date": "1/9/2030",
	"lines": [{"product": "Cord", "quantity": 2, "unit_price": 4.25}]}`

func orderForm(ref, number, invoice, state string) string {
	return fmt.Sprintf("\nParty: Alpine Rope Works\nNumber: %s\nReference: %s\nInvoice State: %s\nState: %s\nTotal: 9",
		number, ref, invoice, state)
}

func verdictOn(bound *task.Bound, text string) string {
	r := bound.Read(text)
	return strings.TrimSpace(fmt.Sprint(r.Finding, " ", r.Step, r.Captures["number"]))
}

// The list was looked at last, but its address opens another tab. The form has the state in a field.
func TestARecordsFormGivesDoneAndPartly(t *testing.T) {
	const form, list = site + "/#erp/purchase/1;views=2", site + "/#erp/purchase;search=%22%25PO-17%25%22"
	for _, test := range []struct {
		states [3]string
		partly bool
	}{
		{[3]string{"Draft", "Quotation", "Processing"}, true},
		{[3]string{"Entwurf", "Angebot", "In Bearbeitung"}, true},
		{[3]string{"Draft", "Draft", "Processing"}, false},
	} {
		e := trytonExample("PO-17")
		for i, step := range []string{"create", "quote", "confirm"} {
			fields := orderForm("PO-17", []string{"", "3", "3"}[i],
				[]string{"None", "None", "Waiting"}[i], test.states[i])
			e.Looks = append(e.Looks, Look{Page{form, "Purchases"}, fields, afterStep(e, step)})
		}
		e.Page = Page{list, "3\nPO-17\nAlpine Rope Works\nProcessing"}
		e.Load = func(address string) Look {
			return map[string]Look{form: e.Looks[2], list: {Page: Page{list, "Draft 0\n_ / 0"}}}[address]
		}
		source, bound := bindDraft(t, e, orderInputs)
		want := map[string]string{
			orderForm("PO-18", "12", "Paid", test.states[2]):      "receipt 12",
			orderForm("PO-181", "12", "Paid", test.states[2]):     "neither",
			orderForm("PO-18", "12", test.states[2], "Cancelled"): "neither",
			orderForm("PO-18", "", "None", test.states[0]):        "neither",
		}
		if test.partly {
			want[orderForm("PO-18", "", "None", test.states[0])] = "partly create"
			want[orderForm("PO-18", "12", "None", test.states[1])] = "partly quote"
		}
		for text, want := range want {
			if got := verdictOn(bound, text); got != want {
				t.Errorf("%q is %s, want %s, by:\n%s", text, got, want, source[strings.Index(source, "\ndone:"):])
			}
		}
		if at := bound.DoneAt(map[string]any{"id": "9"}); !bound.Done.Fields || at != site+"/#erp/purchase/9;views=2" {
			t.Errorf("it asks %s, by:\n%s", at, source)
		}
	}
}

func TestAPageThatLooksTheKeyUpGivesAbsentAndPartly(t *testing.T) {
	const lookup = site + "/find?ref=PO-17"
	for _, test := range []struct {
		earlierAt, absent string
	}{
		{lookup, "absent"},
		{site + "/orders/1", "neither"}, // the lookup may list only confirmed orders
	} {
		e := trytonExample("PO-17")
		e.Page = Page{lookup, "Find\nNo filter\nOrder 1 confirmed"}
		e.Looks = []Look{
			{Page: Page{test.earlierAt, "Order\n1\ndraft"}, At: afterStep(e, "create")},
			{Page: Page{test.earlierAt, "Order 1 quoted"}, At: afterStep(e, "quote")},
		}
		e.Load = func(address string) Look {
			if address == lookup {
				return Look{Page: e.Page}
			}
			return Look{Page: Page{address, "Find\nNo filter\nTry again\nNo order is called " + unusedKey}}
		}
		source, bound := bindDraft(t, e, orderInputs)
		for text, want := range map[string]string{
			"No filter Order 7 confirmed": "receipt 7", "Order 7 draft": "partly create",
			"Order 7 quoted": "partly quote", "No order is called PO-18": test.absent, "No filter": "neither",
		} {
			if got := verdictOn(bound, text); got != want {
				t.Errorf("%q is %s, want %s, by:\n%s", text, got, want, source[strings.Index(source, "\ndone:"):])
			}
		}
		if !strings.Contains(source, `absent: "No order is called {{reference}}"`) {
			t.Errorf("it does not give the words:\n%s", source)
		}
	}
}

// The requests are as Gitea's, which has no word that a draft knows for a finished record.
func TestATicketThatIsOpenedAndClosed(t *testing.T) {
	const ticket = site + "/desk/issues/1"
	page := func(title, number, state, body string) string {
		return fmt.Sprintf("Issues\n%s\n#%s\nEdit\n%s\nopened now\n%s", title, number, state, body)
	}
	e := Example{Traffic: Traffic{First: site}}
	e.Entries = []Entry{{"Jam on 2", "Title", Typed}, {"By phone", "Comment", Typed}}
	e.exchange(formRequest("/desk/issues/new", "title=Jam+on+2&content=By+phone"), `{"redirect": "/desk/issues/1"}`)
	e.exchange(formRequest("/desk/issues/1/comments", "status=close"), `{}`)
	e.exchange(formRequest("/-/fetch-redirect", "redirect=/desk/issues/1"), "")
	e.exchange(formRequest("/desk/pin", "redirect=/desk/issues/1"), "")
	e.exchange(formRequest("/desk/pin", "redirect=/desk/issues/1"), "")
	for i := 2; i < len(e.Writes); i++ {
		e.Writes[i].Location = "/desk/issues/1"
	}
	e.Page = Page{ticket + "#issuecomment-1", page("Jam on 2", "1", "Closed", "By phone")}
	e.Looks = []Look{
		{Page: Page{ticket, page("Jam on 2", "1", "Open", "By phone")}, At: time.Unix(0, 1)},
		{Page: e.Page, At: time.Unix(9, 0)},
	}
	source, bound := bindDraft(t, e, `{"title": "Lamp (3)", "content": "a\nb"}`)
	for text, want := range map[string]string{
		page("Lamp (3)", "8", "Closed", "x"):    "receipt 8",
		page("Lamp (3)", "8", "Open", "Closed"): "partly new",
		page("Door", "8", "Closed", "x"):        "neither",
	} {
		if got := verdictOn(bound, text); got != want {
			t.Errorf("%q is %s, want %s, by:\n%s", text, got, want, source)
		}
	}
	if bound.DoneAt(map[string]any{"id": "8"}) != site+"/desk/issues/8" ||
		verdict(bound, site+"/desk/issues/new", "title=Lamp+(3)&content=a%0D%0Ab") != policy.Approve ||
		verdict(bound, site+"/desk/pin", "redirect=/") != policy.Approve || bound.Writes[2].Then != policy.Read {
		t.Errorf("the draft is:\n%s", source)
	}
}
