//go:build apps

package apps

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

func TestTrytonExample(t *testing.T) {
	tryton := testbed.Use(t, testbed.StartTryton)
	b := harness.New(t)
	for from, to := range map[string]string{
		"order.yaml":                          "order.yaml",
		"workspace/helpers/order.ts":          "belay-workspace/helpers/order.ts",
		"workspace/helpers/tryton-sign-in.ts": "belay-workspace/helpers/tryton-sign-in.ts",
	} {
		source, err := os.ReadFile("../../examples/tryton/" + from)
		if err != nil {
			t.Fatal(err)
		}
		b.Write(to, strings.ReplaceAll(string(source), "http://127.0.0.1:8000", tryton.URL))
	}
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "tryton_password", "--site", tryton.URL)
	order := func(want op.Status, ref, lines string) harness.Result {
		return b.Want(want, "run", "order.yaml", "--timeout", "5m",
			"--input", "ref="+ref, "--input", "supplier=Boulder Hardware",
			"--input", "date=2030-01-09", "--input", "lines="+lines)
	}

	held := order(op.StatusWaiting, "PO-1", `[{"product": "Chalk bag", "quantity": 2, "price": 14},
		{"product": "Steel carabiner", "quantity": 10, "price": 8.25}]`)
	b.Operator().OK("approvals").Has("Boulder Hardware", "Steel carabiner", "Total: 110.50").Lacks("differs:")
	b.Operator().OK("approve", held.Approval.ID, "--timeout", "2m")
	// The run stops with a draft saved, and must go on from there under the same approval.
	b.Operator().OK("daemon", "stop")
	b.OK("resume", held.Run, "--timeout", "5m").Has(`number="1"`)

	order(op.StatusDenied, "PO-2", `[{"product": "Static rope", "quantity": 50, "price": 100.01}]`).Has("5000.5")

	want := []testbed.Purchase{{
		Reference: "PO-1", Supplier: "Boulder Hardware", State: "processing",
		Lines: []testbed.PurchaseLine{
			{Product: "Chalk bag", Quantity: 2, Price: 14}, {Product: "Steel carabiner", Quantity: 10, Price: 8.25},
		},
	}}
	if got, err := tryton.Purchases(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("Tryton has the orders %+v (%v), want %+v", got, err, want)
	}
}
