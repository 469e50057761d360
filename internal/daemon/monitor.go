package daemon

import (
	"context"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"belay/internal/platform/home"
	"belay/internal/platform/telemetry"
	"belay/internal/run"
	"belay/internal/service/alerts"
	"belay/internal/state/store"
)

// Monitor answers /healthz, /readyz and /metrics. The process stops being ready when serving
// ends. The metrics need a token, unless the listener is private and no token has been set for them.
func (d *Daemon) Monitor(serving context.Context, private bool) http.Handler {
	token, counts := strings.TrimSpace(os.Getenv(home.MetricsTokenVariable)), &census{store: d.Store}
	return d.options.Telemetry.Handler(telemetry.Subject{
		Checks: func(ctx context.Context) []telemetry.Check {
			return []telemetry.Check{
				{Name: "database", OK: d.Store.Ping(ctx) == nil},
				{Name: "policy", OK: d.policy.Latest() != nil},
				{Name: "accepting", OK: serving.Err() == nil},
			}
		},
		Measure: func(ctx context.Context, page *telemetry.Page) {
			page.Add("belay_sessions", "Browser sessions that are open in this process.",
				float64(len(d.pool.All())))
			page.Add("belay_takeovers_total", "Jobs that this process has taken from workers that fell silent.",
				float64(d.queue.Takeovers.Load()))
			c, err := counts.take(ctx)
			var load store.QueueLoad
			if err == nil {
				load, err = d.Store.QueueLoad(ctx)
			}
			if err == nil {
				writeCensus(page, c)
				writeQueue(page, load)
			} else { // zeros would resolve every alert
				slog.Warn("the database's metrics are left out", "error", err)
			}
		},
		MayScrape: func(r *http.Request) bool {
			scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
			is := func(secret string) bool {
				return secret != "" && strings.EqualFold(scheme, "Bearer") &&
					subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
			}
			return private && token == "" || is(token) || is(d.token)
		},
	})
}

// census keeps scrapes from taking more than a twentieth of one connection's time on a large database.
type census struct {
	store *store.Store

	mu    sync.Mutex
	last  store.Census
	until time.Time
}

func (c *census) take(ctx context.Context) (store.Census, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	began := time.Now()
	if began.Before(c.until) {
		return c.last, nil
	}
	counted, err := c.store.Census(ctx)
	if took := time.Since(began); err == nil && took > 250*time.Millisecond {
		c.last, c.until = counted, began.Add(20*took)
	}
	return counted, err
}

// writeCensus names no tenant, task or site: the labels are bounded, and tell nothing of one customer.
func writeCensus(page *telemetry.Page, c store.Census) {
	page.AddBy("belay_runs", "Runs on record, by state.", "state", c.Runs, run.Open, run.Done, run.Failed,
		run.LoginFailed, run.Stopped, run.Rejected, run.SiteForbids, run.NeedsReconciliation)
	page.AddBy("belay_writes", "Writes in the ledger, by outcome.", "outcome", c.Writes,
		string(store.Claimed), string(store.Answered), string(store.Failed),
		string(store.Unknown), string(store.Committed), string(store.Absent))
	page.AddBy("belay_alerts_open", "Alerts that nobody has resolved, by kind.", "kind", c.Alerts,
		alerts.LoginExpired, alerts.SiteChanged, alerts.PossibleDuplicate, alerts.QuarantineFailed, alerts.DomainPolicy)
	page.Add("belay_approvals_waiting", "Approvals and handoffs that wait for a person.", float64(c.Approvals))
	page.Add("belay_approval_oldest_wait_seconds", "How long the oldest of them has waited.",
		c.OldestApproval.Seconds())
	page.Add("belay_freezes", "Freezes in force.", float64(c.Freezes))
}

func writeQueue(page *telemetry.Page, load store.QueueLoad) {
	page.AddBy("belay_queue_jobs",
		"Submitted rows that have not ended, by state. A parked one waits for a person, with no browser.", "state",
		map[string]int{"queued": load.Queued, "running": load.Running, "parked": load.Parked})
	page.Add("belay_queue_oldest_wait_seconds", "How long the oldest queued row has waited.", load.OldestWait.Seconds())
	page.Add("belay_workers", "Processes that are working the queue.", float64(load.Workers))
	page.Add("belay_worker_slots", "How many runs they can carry out at once.", float64(load.Slots))
}
