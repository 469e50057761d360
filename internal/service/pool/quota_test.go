package pool

import (
	"testing"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/service/auth"
	"belay/internal/service/servicetest"
	"belay/internal/session"
	"belay/internal/state/store"
)

func TestQuotaCountsSessionsThatAreStillOpening(t *testing.T) {
	var p Pool
	rules := policy.Default()
	rules.Sessions.PerTenant = 1
	reserve := func(tenant, name string, scratch bool) (func(), error) {
		slot := p.Slot(op.Call{Tenant: tenant, Session: name})
		slot.scratch = scratch
		return p.reserve(slot, session.Config{Tenant: tenant, Name: name}, rules)
	}
	release, err := reserve("acme", "first", false)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		tenant, name string
		scratch      bool
		want         string
	}{
		{"acme", "second", false, "too_many_sessions"},
		{"other", "second", false, ""},
		{"acme", "job1.1" + auth.QueueMark, false, ""},
		{"acme", "check", true, ""},
	} {
		if _, err := reserve(c.tenant, c.name, c.scratch); servicetest.CodeOf(err) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	release()
	if _, err := reserve("acme", "second", false); err != nil {
		t.Errorf("a session that failed to open kept its place: %v", err)
	}
}

func TestSessionWithNoBrowserSaysWhatItLost(t *testing.T) {
	p := Pool{Store: servicetest.OpenStore(t)}
	record := store.Session{Tenant: "acme", Name: "lost", Tabs: []string{"https://erp.example/new"}}
	if err := p.Store.SaveSession(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	for tenant, want := range map[string]string{"acme": "session_lost", "other": "no_page"} {
		if _, err := p.Need(t.Context(), op.Call{Tenant: tenant, Session: "lost"}); servicetest.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %s", tenant, err, want)
		}
	}
}
