package vault

import (
	"bytes"
	"os"
	"testing"
	"time"

	"belay/internal/op"
)

func TestARunsLoginIsSealedItsOwnAndShortLived(t *testing.T) {
	v, now, state := Open(t.TempDir(), nil), time.Now(), []byte("session=opaque")
	if err := v.KeepRun("acme", "r1", "erp", state, now.Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	want := func(tenant string, at time.Time, want []byte) {
		t.Helper()
		if got, _, err := v.KeptRun(tenant, "r1", at); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s has %q (%v), want %q", tenant, got, err, want)
		}
	}
	want("acme", now, state)
	want("acme", now.Add(time.Hour), nil)
	want("other", now, nil)

	if err := os.Link(v.runPath("acme", "r1"), v.runPath("other", "r1")); err != nil {
		t.Fatal(err)
	}
	if _, _, err := v.KeptRun("other", "r1", now); !op.HasCode(err, "vault_damaged") {
		t.Fatalf("another tenant's file gave %v", err)
	}
	if err := v.PruneRuns(now.Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	want("acme", now, nil)
}
