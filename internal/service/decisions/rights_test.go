package decisions

import (
	"testing"
	"time"

	"belay/internal/guard/approval"
	"belay/internal/service/auth"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func TestNobodyApprovesTheirOwnWorkOrAnotherTenants(t *testing.T) {
	db := servicetest.OpenStore(t)
	decisions := Decisions{Store: db, Approvals: approval.New(db), Starters: &auth.Starters{Store: db}}
	owner := store.Owner{Tenant: "acme", Session: "s"}
	held, err := db.CreateApproval(t.Context(), store.Approval{
		Owner: owner, Target: "POST /", Digest: "d", Content: []byte("{}"), Expires: time.Now().Add(time.Hour),
	})
	if err == nil {
		err = decisions.Starters.Note(t.Context(), auth.Caller{Principal: "Dana"}, owner)
	}
	if err != nil {
		t.Fatal(err)
	}
	for want, callers := range map[string][]auth.Caller{
		"":            {{Operator: true}, {Tenant: "acme", Principal: "lee"}},
		"own_run":     {{Tenant: "acme", Principal: "Dana"}, {Tenant: "acme", Principal: "dana", Operator: true}},
		"no_approval": {{Tenant: "other", Principal: "lee", Operator: true}},
	} {
		for _, who := range callers {
			if err := decisions.mayApprove(t.Context(), who, held.ID); servicetest.CodeOf(err) != want {
				t.Errorf("%+v: got %v, want %q", who, err, want)
			}
		}
	}
}
