package records

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/service/auth"
)

// ApplyRetention prunes when the daemon starts, and every hour until ctx ends.
func (rec *Records) ApplyRetention(ctx context.Context) {
	for ctx.Err() == nil {
		contain.Run("pruning", func() {
			if _, err := rec.Prune(ctx, auth.Caller{}, op.Call{}); err != nil && ctx.Err() == nil {
				slog.Warn("old traces were not dropped", "error", err)
			}
		})
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

func (rec *Records) Prune(ctx context.Context, _ auth.Caller, _ op.Call) (op.Result, error) {
	rec.pruning.Lock()
	defer rec.pruning.Unlock()
	current := rec.Policy.Current()
	if current == nil { // a bad file must not mean the default
		return op.Result{}, rec.Policy.Refresh()
	}
	cutoff := time.Now().Add(-current.Trace.Retention)
	dropped, err := rec.Trace.Prune(ctx, cutoff)
	err = errors.Join(
		err,
		rec.Store.PruneAlerts(ctx, cutoff),
		rec.Store.PruneBatchFiles(ctx, cutoff),
		rec.Vault.PruneRuns(time.Now().Add(-current.Logins.Lifetime)),
		rec.PruneOthers(ctx),
	)
	return op.OK("dropped " + op.Count(dropped, "trace") + " older than " + current.Trace.Retention.String()), err
}
