package daemon

import (
	"path/filepath"
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/state/store"
)

func TestAHeldUseOfAHelperIsItsTenantsAlone(t *testing.T) {
	db, err := store.Open(filepath.Join(t.TempDir(), "belay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	d := &Daemon{Store: db}
	note := func(tenant, name string, args op.Args, result op.Result) bool {
		return d.noteHelperUse(t.Context(), op.Call{Op: name, Tenant: tenant, Args: args}, store.Owner{Tenant: tenant},
			result)
	}
	for id, expires := range map[string]time.Duration{"a1": time.Hour, "a2": -time.Hour} {
		note("acme", "call", op.Args{"name": "buy"},
			op.Result{Status: op.StatusWaiting, Approval: &op.Approval{ID: id, Expires: time.Now().Add(expires)}})
	}
	d.forgetHeldUses(time.Now())
	if note("other", "wait", op.Args{"approval": "a1"}, op.OK("")) {
		t.Error("another tenant's wait was recorded as the use")
	}
	if !note("acme", "wait", op.Args{"approval": "a1"}, op.OK("")) {
		t.Error("the tenant's own wait was not")
	}
	if note("acme", "wait", op.Args{"approval": "a2"}, op.OK("")) {
		t.Error("a use outlasted its approval")
	}
}
