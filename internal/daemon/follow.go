package daemon

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

// followEvery bounds how long a change in a shared database takes to reach a session that makes no call.
const followEvery = time.Second

// followFleet keeps up with what other processes do to the policy, the freezes and the vault, until stop.
func (d *Daemon) followFleet() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		var failing bool
		for ctx.Err() == nil {
			err := errors.Join(d.policy.Refresh(), d.freezes.Refresh(ctx), d.lockdown.FollowRevocations(ctx),
				d.secrets.Follow())
			if err != nil && !failing && ctx.Err() == nil {
				slog.Warn("the fleet's policy, freezes or vault cannot be followed", "error", err)
			}
			failing = err != nil
			select {
			case <-ctx.Done():
			case <-time.After(followEvery):
			}
		}
	}()
	return stop
}
