package store

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestEachChangeIsOneEventWhoeverNoticesIt(t *testing.T) {
	ctx, s := t.Context(), openAt(t, newPath(t))
	derive := func() {
		var servers sync.WaitGroup
		for range 4 {
			servers.Go(func() { must(s.DeriveEvents(ctx)) })
		}
		servers.Wait()
	}
	r := newRun(t, s, "k")
	a := must(
		s.CreateApproval(ctx, Approval{Owner: Owner{r.Tenant, r.Session, r.ID}, Expires: time.Now().Add(time.Hour)}),
	)
	check(t, s.RaiseAlert(ctx, Alert{Tenant: "other", Kind: "site_changed"}))
	derive()
	check(t, s.Decide(ctx, a.ID, true, "dana", ""))
	check(t, s.ResolveAlert(ctx, "i1", "erin"))
	must(s.UpdateRun(ctx, r.Tenant, r.ID, finish))
	derive()
	var got []string
	for i, e := range must(s.Events(ctx, "", 0, 100)) {
		got = append(got, fmt.Sprint(e.ID, " ", e.State, " ", e.By))
		if e.Number != int64(i+1) {
			t.Errorf("event %d has the number %d", i+1, e.Number)
		}
	}
	slices.Sort(got)
	if !slices.Equal(
		got, []string{"a1 approved dana", "a1 pending ", "i1 open ", "i1 resolved erin", "r1 done ", "r1 open "},
	) {
		t.Errorf("the events are %q", got)
	}
	if own := must(s.Events(ctx, "other", 3, 100)); len(own) != 1 || own[0].State != "resolved" {
		t.Errorf("a tenant's later events are %v", own)
	}
	for _, want := range []int64{0, 6} {
		if dropped, latest, err := s.EventSpan(ctx); dropped != want || latest != 6 || err != nil {
			t.Errorf("the span is %d to %d: %v", dropped, latest, err)
		}
		check(t, s.PruneEvents(ctx, time.Now().Add(time.Hour)))
	}
}
