package queue

import (
	"strings"
	"testing"
	"time"

	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

func places(tenant, site string, batch int64, count int) (list []store.QueuedJob) {
	for i := range count {
		list = append(list, store.QueuedJob{Job: batch*1000 + int64(i), Tenant: tenant, Site: site, Batch: batch})
	}
	return list
}

func pickerUnder(t *testing.T, source string, now time.Time) picker {
	rules, err := policy.Parse("policy.yaml", []byte("version: 1\n"+source))
	if err != nil {
		t.Fatal(err)
	}
	return picker{now: now, quotas: func(job store.QueuedJob) ([]policy.Quota, bool) {
		site, _ := policy.ParseOrigin(job.Site)
		return rules.Quotas(job.Tenant, site), true
	}}
}

const erp, crm = "http://127.0.0.1:1", "http://127.0.0.1:2"

func TestPick(t *testing.T) {
	a, a2, b := places("a", erp, 1, 9), places("a", crm, 2, 9), places("b", erp, 3, 9)
	servedLately := places("a", erp, 1, 9)
	for i := range servedLately {
		servedLately[i].Served = time.Now().Add(-time.Second)
	}
	for name, c := range map[string]struct {
		policy        string
		free          int
		active, ready [][]store.QueuedJob
		want          string // the batch of each
	}{
		"tenants alternate, whatever their batches": {"", 6, nil, [][]store.QueuedJob{a, a2, b}, "132313"},
		"the tenant with fewer under way catches up": {
			"", 4, [][]store.QueuedJob{a[:3]}, [][]store.QueuedJob{a[3:], b}, "3331",
		},
		"one slot goes to whoever has waited longest": {"", 1, nil, [][]store.QueuedJob{servedLately, b}, "3"},
		"a tenant's limit": {
			"tenants: {a: {limits: {concurrency: 2}}, b: {}}", 4, [][]store.QueuedJob{a[:1]},
			[][]store.QueuedJob{a[1:], b}, "3133",
		},
		"a site's limit is shared by tenants": {
			"sites: [{origin: " + erp + ", limits: {concurrency: 2}}]", 5, nil, [][]store.QueuedJob{a, a2, b}, "13222",
		},
		"a tenant's limit on a site is its own": {
			"tenants: {b: {}, a: {sites: [{origin: " + erp + ", limits: {concurrency: 1}}]}}", 4, nil,
			[][]store.QueuedJob{a, b}, "1333",
		},
	} {
		board := &store.Board{Free: c.free, Meters: map[string]time.Time{}}
		for _, list := range c.active {
			board.Active = append(board.Active, list...)
		}
		for _, list := range c.ready {
			board.Ready = append(board.Ready, list...)
		}
		var got strings.Builder
		for _, job := range pickerUnder(t, c.policy, time.Now()).pick(board) {
			got.WriteByte('0' + byte(job.Batch))
		}
		if got.String() != c.want {
			t.Errorf("%s: picked from the batches %s, want %s", name, &got, c.want)
		}
	}
}

func TestRateHoldsOverAMinuteOfRounds(t *testing.T) {
	for rate, want := range map[string]int{"0.5": 1, "30": 31, "1200": 1201} {
		meters, began, start := map[string]time.Time{}, 0, time.Now()
		for now := start; now.Before(start.Add(time.Minute)); now = now.Add(roundEvery) {
			board := &store.Board{Free: 50, Ready: places("a", erp, 1, 50), Meters: meters}
			began += len(pickerUnder(t, "sites: [{origin: "+erp+", limits: {per_minute: "+rate+"}}]", now).pick(board))
		}
		if began != want {
			t.Errorf("at %s a minute, %d began in a minute with both its ends, want %d", rate, began, want)
		}
	}
}
