package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"belay/internal/op"
)

// applyRetention prunes when the daemon starts, and every hour.
func (d *Daemon) applyRetention(ctx context.Context) {
	for ctx.Err() == nil {
		if _, err := d.prune(ctx, caller{}, op.Call{}); err != nil && ctx.Err() == nil {
			slog.Warn("old traces were not dropped", "error", err)
		}
		d.forgetHeldUses(time.Now().Add(-day))
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

func (d *Daemon) prune(ctx context.Context, _ caller, _ op.Call) (op.Result, error) {
	d.pruning.Lock()
	defer d.pruning.Unlock()
	current := d.policy.current()
	if current == nil { // a bad file must not mean the default
		return op.Result{}, d.policy.refresh()
	}
	dropped, err := d.Trace.Prune(ctx, time.Now().Add(-current.Trace.Retention))
	return op.OK("dropped " + op.Count(dropped, "trace") + " older than " + current.Trace.Retention.String()),
		errors.Join(err, d.Store.PruneAlerts(ctx, time.Now().Add(-current.Trace.Retention)),
			d.Vault.PruneRuns(time.Now().Add(-current.Logins.Lifetime)),
			d.Store.Folder(revocationsFolder).Prune(ctx, time.Now().Add(-24*time.Hour)))
}
