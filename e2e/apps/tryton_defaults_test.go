//go:build apps

package apps

import (
	"reflect"
	"slices"
	"testing"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/op"
)

func TestDefaultsOnTryton(t *testing.T) {
	const maxNeedless = 2
	tryton := testbed.Use(t, testbed.StartTryton)
	b := harness.New(t)
	b.Policy("version: 1\nremote: [" + tryton.URL + "]\n")
	b.Operator().Stdin(testbed.Password).OK("secret", "set", "erp_password", "--site", tryton.URL)
	orders := func() []testbed.Purchase {
		found, err := tryton.Purchases()
		if err != nil {
			t.Fatal(err)
		}
		return found
	}

	// Only an approval may change the database. One that changes nothing was needless.
	var approved []testbed.Purchase
	var needed, needless []string
	wantUnchanged := func() {
		if now := orders(); !reflect.DeepEqual(now, approved) {
			t.Fatalf("with no approval, the orders went from %+v to %+v", approved, now)
		}
	}
	for _, step := range append(trytonSignIn(tryton.URL), trytonOrder()...) {
		result := b.Run(step.command...).Lacks("not sent:")
		for wantUnchanged(); result.Status == op.StatusWaiting; wantUnchanged() {
			held := result.Approval
			b.Operator().OK("approve", held.ID, "--timeout", "2m")
			if now := orders(); reflect.DeepEqual(now, approved) {
				needless = append(needless, held.Summary)
			} else {
				approved, needed = now, append(needed, held.Operations...)
			}
			result = b.Run("wait", "--approval", held.ID, "--timeout", "2m").Lacks("not sent:")
		}
		if result.Has(step.shows).Status != op.StatusOK {
			t.Fatalf("%q is %s", step.command, result.Status)
		}
	}

	var left []op.Approval
	b.Operator().OK("approvals").Decode(&left)
	for _, held := range left {
		needless = append(needless, held.Summary)
	}
	t.Logf("needed: %q; needless: %q", needed, needless)
	want := []string{"model.purchase.purchase.create", "model.purchase.purchase.quote",
		"model.purchase.purchase.confirm"}
	if !slices.Equal(needed, want) || len(needless) > maxNeedless {
		t.Errorf("want approvals of %q and at most %d others", want, maxNeedless)
	}
	if got := orders(); !reflect.DeepEqual(got, trytonOrdered()) {
		t.Errorf("Tryton has the orders %+v, want %+v", got, trytonOrdered())
	}
}
