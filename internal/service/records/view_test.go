package records

import (
	"testing"

	"belay/internal/service/auth"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

func TestViewShowsNothingOfAnotherTenant(t *testing.T) {
	records := &Records{Store: servicetest.OpenStore(t)}
	row, err := records.Store.CreateRun(t.Context(), store.Run{Tenant: "other", Task: "buy"})
	if err != nil {
		t.Fatal(err)
	}
	for tenant, want := range map[string]int{"": 1, "other": 1, "acme": 0} {
		page, err := records.ViewOf(auth.Caller{Tenant: tenant}).SearchRuns(t.Context(),
			store.RunSearch{Tenant: "other"})
		if err != nil || len(page.Runs) != want {
			t.Errorf("%q found %d runs: %v", tenant, len(page.Runs), err)
		}
	}
	view, id := records.ViewOf(auth.Caller{Tenant: "acme"}), trace.ID{Tenant: "other", Name: row.ID}
	_, traceErr := view.Trace(t.Context(), id, 0)
	_, fileErr := view.Artefact(id, "00")
	if servicetest.CodeOf(traceErr) != "wrong_tenant" || servicetest.CodeOf(fileErr) != "wrong_tenant" {
		t.Errorf("its trace gave %v, and its file %v", traceErr, fileErr)
	}
}
