package helperlog

import (
	"fmt"
	"testing"
	"time"

	"belay/internal/op"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func TestHeldUseIsItsTenantsAlone(t *testing.T) {
	log := &Log{Store: servicetest.OpenStore(t)}
	note := func(tenant, name string, args op.Args, result op.Result) bool {
		return log.Note(t.Context(), op.Call{Op: name, Tenant: tenant, Args: args}, store.Owner{Tenant: tenant}, result)
	}
	for _, held := range []op.Approval{
		{ID: "a2", Expires: time.Now().Add(-48 * time.Hour)}, {ID: "a1", Expires: time.Now().Add(time.Hour)},
	} {
		note("acme", "call", op.Args{"name": "buy"}, op.Result{Status: op.StatusWaiting, Approval: &held})
	}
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

func TestHeldUsesAreBounded(t *testing.T) {
	var log Log
	for n := range maxHeldUses + 1 {
		expires := time.Now().Add(time.Duration(n) * time.Second)
		log.hold(heldUse{"acme", fmt.Sprint("a", n)}, helperUse{name: "buy", expires: expires})
	}
	if len(log.held) != maxHeldUses || log.take(heldUse{"acme", "a0"}).name != "" {
		t.Errorf("%d are held, or the first to expire is among them", len(log.held))
	}
}
