package store

import (
	"slices"
	"testing"
)

func TestKnownReadsKeepToTheirTenant(t *testing.T) {
	const site = "https://erp.example"
	ctx, s := t.Context(), openAt(t, newPath(t))
	check(t, s.AddReads(ctx, KnownRead{Origin: site}, []string{"all", "all"}))
	check(t, s.AddReads(ctx, KnownRead{Origin: site, Tenant: "a"}, []string{"own"}))
	if got := must(s.ReadsOn(ctx, "b", site)); !slices.Equal(got, []string{"all"}) {
		t.Errorf("another tenant has %q", got)
	}
	if got := must(s.ReadsOn(ctx, "a", "https://other.example")); len(got) != 0 {
		t.Errorf("another origin has %q", got)
	}
	check(t, s.RemoveRead(ctx, must(s.Reads(ctx, ""))[0]))
	if got := must(s.ReadsOn(ctx, "a", site)); !slices.Equal(got, []string{"own"}) {
		t.Errorf("after removing one there are %q", got)
	}
}

func TestTheLedgerKeepsOperationsAndErrors(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	w := must(s.Claim(ctx, Write{Owner: Owner{Tenant: "t", Session: "s"}, Operations: []string{"a\x00", "b"}}))
	inside := ErrorInside{Error: "Period is closed", Refused: true}
	check(t, s.Resolve(ctx, w.ID, Outcome{State: Answered, Status: 200, ErrorInside: inside}))
	if got := must(s.Write(ctx, "t", w.ID)); !slices.Equal(got.Operations, w.Operations) || got.ErrorInside != inside {
		t.Errorf("the row is %+v", got)
	}
}
