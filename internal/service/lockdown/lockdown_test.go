package lockdown

import (
	"testing"

	"belay/internal/op"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func TestFreezesExtentHasOneSpelling(t *testing.T) {
	const site = "https://erp.example"
	for name, c := range map[string]struct {
		call op.Call
		want store.Freeze
		code string
	}{
		"everything":        {},
		"a session":         {call: op.Call{Session: "s"}, want: store.Freeze{Tenant: "default", Session: "s"}},
		"all, in a session": {call: op.Call{Session: "s", Args: op.Args{"all": true}}},
		"a hidden space":    {call: op.Call{Args: op.Args{"site": site + "\u00a0"}}, want: store.Freeze{Site: site}},
		"capitals, a port": {
			call: op.Call{Args: op.Args{"site": "HTTPS://ERP.example:443/"}}, want: store.Freeze{Site: site},
		},
		"only a space": {call: op.Call{Args: op.Args{"site": "\u00a0"}}, code: "bad_argument"},
		"no origin":    {call: op.Call{Args: op.Args{"site": "erp"}}, code: "bad_origin"},
	} {
		got, err := extentOf(c.call)
		if servicetest.CodeOf(err) != c.code || err == nil && got != c.want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestTripwireCountsOnlyWhatTheAgentTried(t *testing.T) {
	for _, c := range []struct {
		name string
		err  *op.Error
		want bool
	}{
		{"click", op.Denied("outside_task", "no"), true},
		{"click", op.Denied("frozen", "no"), false},
		{"click", op.Denied("rejected", "no"), false},
		{"click", op.Failed("no_match", "no"), false},
		{"wait", op.Denied("outside_task", "no"), false},
	} {
		if got := isOverreach(op.Call{Op: c.name}, op.Failure(c.err)); got != c.want {
			t.Errorf("%s with %s: got %t", c.name, c.err.Code, got)
		}
	}
}
