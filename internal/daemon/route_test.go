package daemon

import (
	"context"
	"testing"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

func openDaemon(t *testing.T) *Daemon {
	d, err := open(home.Dir(t.TempDir()), Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(d.close)
	return d
}

func TestEachOperationHasAHandlerAndEachHandlerAnOperation(t *testing.T) {
	d := openDaemon(t)
	for _, spec := range op.All() {
		if d.routes[spec.Name].handle == nil {
			t.Errorf("%s has no handler", spec.Name)
		}
	}
	for name := range d.routes {
		if _, known := op.Lookup(name); !known {
			t.Errorf("the table has no operation %s", name)
		}
	}
}

func TestPanicFailsOnlyItsOwnCall(t *testing.T) {
	d := openDaemon(t)
	d.routes["click"] = route{handle: func(context.Context, auth.Caller, op.Call) (op.Result, error) {
		panic("a fault")
	}}
	result := d.do(t.Context(), auth.Caller{}, op.Call{Op: "click", Args: op.Args{"target": "@e1"}})
	if result.Status != op.StatusUnknown || !op.HasCode(result.Err(), "internal") {
		t.Errorf("the call that panicked gave %v", result)
	}
	for _, name := range []string{"status", "close"} {
		if next := d.do(t.Context(), auth.Caller{}, op.Call{Op: name}); next.Status != op.StatusOK {
			t.Errorf("%s then gave %v", name, next)
		}
	}
}
