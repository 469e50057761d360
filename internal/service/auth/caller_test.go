package auth

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/service/servicetest"
	"belay/internal/state/store"
)

func bound(t *testing.T, who Caller, terms wire.Binding) Caller {
	who.Remote = true // so that its folders need not exist
	who, err := who.BoundBy(terms, true)
	if err != nil {
		t.Fatal(err)
	}
	return who
}

func TestWhoMayCallWhat(t *testing.T) {
	const no, wrongRole = "operator_only", "wrong_role"
	callers := []Caller{
		{Operator: true}, {}, bound(t, Caller{Operator: true}, wire.Binding{}),
		{Tenant: "acme"}, {Tenant: "acme", Approver: true}, {Tenant: "acme", Operator: true},
	}
	// The machine's operator, a local agent, a bound agent, and a tenant's agent, approver and operator.
	for name, want := range map[string][6]string{
		"click":         {"", "", "", "", wrongRole, ""},
		"status":        {"", "", "", "", "", ""},
		"approve":       {"", no, no, no, "", ""},
		"unfreeze":      {"", no, no, no, wrongRole, ""},
		"token create":  {"", no, no, no, no, no},
		"daemon status": {"", "", "", "", "", ""},
		"daemon stop":   {"", "", no, no, no, no},
	} {
		spec, _ := op.Lookup(name)
		for i, who := range callers {
			if got := servicetest.CodeOf(who.MayCall(spec)); got != want[i] {
				t.Errorf("%s by caller %d: got %q, want %q", name, i, got, want[i])
			}
		}
	}
}

func TestPlace(t *testing.T) {
	agent := bound(t, Caller{}, wire.Binding{Tenant: "acme"})
	own := "@" + agent.Binding.id
	for name, c := range map[string]struct {
		who             Caller
		tenant, session string
		want            string // tenant/session, or the error's code
	}{
		"defaults":                       {Caller{}, "", "", "default/default"},
		"a token's own tenant":           {Caller{Tenant: "acme"}, "", "s", "acme/s"},
		"another tenant":                 {Caller{Tenant: "acme", Operator: true}, "other", "", "wrong_tenant"},
		"a space that does not show":     {Caller{Operator: true}, "acme\u00a0", "", "bad_name"},
		"a path":                         {Caller{}, "", "../s", "bad_name"},
		"a long name":                    {Caller{}, "", strings.Repeat("s", 65), "bad_name"},
		"an agent names the queue's":     {Caller{}, "", "job1.1" + QueueMark, "bad_name"},
		"the operator names the queue's": {Caller{Operator: true}, "", "j" + QueueMark, "default/j@queue"},
		"a bound agent's own":            {agent, "", "s", "acme/s" + own},
		"the same, placed again":         {agent, "acme", "s" + own, "acme/s" + own},
		"a bound agent names another's":  {agent, "", "s@0123", "bad_name"},
		"a bound agent leaves":           {agent, "other", "", "bound"},
	} {
		call, err := c.who.Place(op.Call{Tenant: c.tenant, Session: c.session})
		if got := cmp.Or(servicetest.CodeOf(err), call.Tenant+"/"+call.Session); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOnlyTheOperatorsWordMakesATaskTrusted(t *testing.T) {
	for name, c := range map[string]struct {
		who  Caller
		want bool
	}{
		"the operator":                    {Caller{Operator: true}, true},
		"an agent":                        {Caller{}, false},
		"bound to it by the operator":     {bound(t, Caller{Operator: true}, wire.Binding{Task: "h1"}), true},
		"bound to another by the same":    {bound(t, Caller{Operator: true}, wire.Binding{Task: "h2"}), false},
		"bound to it by an agent instead": {bound(t, Caller{}, wire.Binding{Task: "h1"}), false},
	} {
		if got := c.who.VouchesFor("h1"); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTokenHoldsOnlyWhileItLasts(t *testing.T) {
	later, earlier := time.Now().Add(time.Hour), time.Now().Add(-time.Hour)
	for want, tokens := range map[string][]store.Token{
		"":          {{Expires: later}},
		"bad_token": {{Expires: earlier}, {Expires: later, Revoked: true}},
	} {
		for _, token := range tokens {
			if _, err := holderOf(token, nil); servicetest.CodeOf(err) != want {
				t.Errorf("%+v: got %v, want %q", token, err, want)
			}
		}
	}
	for _, name := range []string{"", "Operator", "console", "belay", "t12", "dana\u00a0", "the tripwire"} {
		if checkTokenName(name) == nil {
			t.Errorf("%q may name a token", name)
		}
	}
}

func TestATenantsBindingsAreBoundedAndNoneInUseIsDropped(t *testing.T) {
	var bindings Bindings
	now := time.Now()
	remember := func(tenant string, n int, at time.Time) error {
		b := &Binding{id: fmt.Sprint(tenant, n), Binding: wire.Binding{Tenant: tenant}}
		return bindings.remember(b, at)
	}
	for n := range maxBindings {
		if err := remember("acme", n, now); err != nil {
			t.Fatal(err)
		}
	}
	if err := remember("acme", maxBindings, now); servicetest.CodeOf(err) != "busy" {
		t.Errorf("one too many gave %v", err)
	}
	if err := errors.Join(remember("acme", 0, now), remember("other", 0, now)); err != nil {
		t.Errorf("a known binding, or another tenant's, gave %v", err)
	}
	err := remember("acme", maxBindings, now.Add(2*crowdedBindingTTL))
	if err != nil || len(bindings.known) != 2 {
		t.Errorf("once the others fell silent it gave %v, and %d are kept", err, len(bindings.known))
	}
}
