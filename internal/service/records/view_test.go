package records

import (
	"path/filepath"
	"testing"

	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/state/store"
	"belay/internal/state/trace"
)

func TestViewShowsNothingOfAnotherTenant(t *testing.T) {
	records := &Records{Store: openStore(t)}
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
	if codeOf(traceErr) != "wrong_tenant" || codeOf(fileErr) != "wrong_tenant" {
		t.Errorf("its trace gave %v, and its file %v", traceErr, fileErr)
	}
}

// codeOf is "" for no error.
func codeOf(err error) string {
	if err == nil {
		return ""
	}
	return op.AsError(err).Code
}

func openStore(t *testing.T) *store.Store {
	db, err := store.Open(filepath.Join(t.TempDir(), "belay.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
