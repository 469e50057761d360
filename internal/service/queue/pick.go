package queue

import (
	"cmp"
	"slices"
	"time"

	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// picker chooses which jobs begin. It is a pure function of a board, the quotas and the time.
type picker struct {
	// quotas says what a job counts against, or that it may not begin at all.
	quotas func(store.QueuedJob) (quotas []policy.Quota, open bool)
	now    time.Time
}

// pick fills the free slots, and moves the board's meters on. The tenant with the fewest jobs
// under way goes first, then its batch with the fewest; among equals, whoever has waited longest.
func (p picker) pick(board *store.Board) (picked []store.QueuedJob) {
	ofTenant, ofBatch, ofQuota := map[string]int{}, map[int64]int{}, map[string]int{} // jobs under way
	batchServed, tenantServed := map[int64]time.Time{}, map[string]time.Time{}
	count := func(job store.QueuedJob) {
		ofTenant[job.Tenant]++
		ofBatch[job.Batch]++
		quotas, _ := p.quotas(job)
		for _, q := range quotas {
			ofQuota[q.Name]++
		}
	}
	note := func(job store.QueuedJob) {
		batchServed[job.Batch] = job.Served
		if job.Served.After(tenantServed[job.Tenant]) {
			tenantServed[job.Tenant] = job.Served
		}
	}
	for _, job := range board.Active {
		count(job)
	}
	ready := slices.Clone(board.Ready)
	for _, job := range ready {
		note(job)
	}
	for len(picked) < board.Free {
		ready = slices.DeleteFunc(ready, func(job store.QueuedJob) bool {
			quotas, open := p.quotas(job)
			return !open || slices.ContainsFunc(quotas, func(q policy.Quota) bool {
				return q.Concurrency > 0 && ofQuota[q.Name] >= q.Concurrency ||
					q.PerMinute > 0 && board.Meters[q.Name].After(p.now)
			})
		})
		if len(ready) == 0 {
			break
		}
		job := slices.MinFunc(ready, func(a, b store.QueuedJob) int {
			return cmp.Or(
				cmp.Compare(ofTenant[a.Tenant], ofTenant[b.Tenant]),
				tenantServed[a.Tenant].Compare(tenantServed[b.Tenant]),
				cmp.Compare(ofBatch[a.Batch], ofBatch[b.Batch]),
				batchServed[a.Batch].Compare(batchServed[b.Batch]),
			)
		})
		ready = slices.DeleteFunc(ready, func(other store.QueuedJob) bool { return other.Job == job.Job })
		job.Served = p.now.Add(time.Duration(len(picked)) * time.Microsecond)
		picked = append(picked, job)
		count(job)
		note(job)
		p.charge(board, job)
	}
	return picked
}

// charge counts a beginning. A rate may catch up on the time since the last round, and on no more.
func (p picker) charge(board *store.Board, job store.QueuedJob) {
	quotas, _ := p.quotas(job)
	for _, q := range quotas {
		if q.PerMinute == 0 {
			continue
		}
		from := board.Meters[q.Name]
		if earliest := p.now.Add(-roundEvery); from.Before(earliest) {
			from = earliest
		}
		board.Meters[q.Name] = from.Add(q.Interval())
	}
}
