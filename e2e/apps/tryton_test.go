//go:build apps

package apps

import (
	"reflect"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

// trytonStep is one command of a person's way through the ERP, and what its own result must show.
type trytonStep struct {
	command []string
	shows   string
}

func trytonDo(shows string, command ...string) trytonStep {
	// The ERP is slow to answer when it shares its cores.
	return trytonStep{append(command, "--timeout", "2m"), shows}
}

func trytonSignIn(url string) []trytonStep {
	return []trytonStep{
		trytonDo(`textbox "User name"`, "open", url),
		trytonDo("", "fill", `textbox "User name"`, testbed.TrytonUser),
		trytonDo(`textbox "Password`, "click", `button "Login"`),
		trytonDo("", "fill", `textbox "Password"`, "--secret", "erp_password"),
		trytonDo(`"Purchases"`, "click", `button "OK"`),
	}
}

// trytonOrder enters trytonOrdered, and quotes and confirms it.
func trytonOrder() []trytonStep {
	return []trytonStep{
		trytonDo(`link "Purchases / Purchases"`, "fill", `textbox "Action"`, "Purchases"),
		trytonDo(`tab "Draft 0"`, "click", `link "Purchases / Purchases"`),
		trytonDo(`"Draft" disabled`, "click", `button "New"`),
		trytonDo(`link "Alpine Rope Works"`, "fill", `textbox "Party:"`, "Alpine"),
		trytonDo(`textbox "Invoice Address:"`, "click", `link "Alpine Rope Works"`),
		trytonDo("", "fill", `textbox "Reference:"`, "PO-17"),
		trytonDo("", "fill", `textbox "Purchase Date:"`, time.Now().Format("01/02/2006")),
		trytonDo(`textbox "Product:"`, "click", `row "Lines" > button "New"`),
		trytonDo(`link "Static rope"`, "fill", `textbox "Product:"`, "Static"),
		trytonDo("120.0000", "click", `link "Static rope"`),
		trytonDo("360.00", "fill", `textbox "Quantity:"`, "3"),
		trytonDo("331.50", "fill", `textbox "Unit Price:"`, "110.5"),
		trytonDo("", "click", `dialog > button "OK"`),
		trytonDo("", "click", `button "Save"`),
		trytonDo(`"Quotation"`, "click", `button "Quote"`),
		trytonDo(`"Processing"`, "click", `button "Confirm"`),
	}
}

// trytonOrdered is what the database has after trytonOrder. Tryton processes an order as soon as it is confirmed.
func trytonOrdered() []testbed.Purchase {
	return []testbed.Purchase{{
		Reference: "PO-17", Supplier: "Alpine Rope Works", State: "processing",
		Lines: []testbed.PurchaseLine{{Product: "Static rope", Quantity: 3, Price: 110.5}},
	}}
}

// Each command must show its own effect, with no wait and no expectation to cover for an early return.
func TestTrytonOrderNeedsNoWaiting(t *testing.T) {
	tryton := testbed.Use(t, testbed.StartTryton)
	b := harness.New(t)
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "erp_password", "--site", tryton.URL)
	for _, step := range append(trytonSignIn(tryton.URL), trytonOrder()...) {
		b.OK(step.command...).Has(step.shows).Lacks("still at work", "still shows")
	}
	if got, err := tryton.Purchases(); err != nil || !reflect.DeepEqual(got, trytonOrdered()) {
		t.Fatalf("Tryton has the orders %+v (%v), want %+v", got, err, trytonOrdered())
	}

	// The same session is example enough for a task with no blank.
	b.OK("task", "new", "order", "--out", "order.yaml", "--timeout", "3m")
	b.OK("task", "check", "order.yaml").Lacks("groups").Has(
		"each once: create, quote, confirm", "Each product is named", "^State: Draft$", "^State: Quotation$",
		`^Number: (?P<number>\S+)$.*^Reference: {{reference}}$.*^State: Processing$`)
}
