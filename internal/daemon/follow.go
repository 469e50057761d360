package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"
)

const (
	// followEvery bounds how long a change in a shared database takes to reach a session that makes no call.
	followEvery = time.Second
	// revocationsFolder has an empty file for each login that was revoked, named by its tenant and account.
	revocationsFolder = "revocations"
)

// followFleet keeps up with what other processes do to the policy, the freezes and the logins, until stop.
func (d *Daemon) followFleet() (stop func()) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		var failing bool
		for ctx.Err() == nil {
			err := errors.Join(d.policy.refresh(), d.Freezes.Refresh(ctx), d.followRevocations(ctx))
			if err != nil && !failing && ctx.Err() == nil {
				slog.Warn("the fleet's policy, freezes or logins cannot be followed", "error", err)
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

// announceRevocation has the other processes end their sessions of a login.
func (d *Daemon) announceRevocation(ctx context.Context, tenant, account string) error {
	if !d.Store.Shared() {
		return nil
	}
	name, _ := json.Marshal([2]string{tenant, account}) // plain values always encode
	return d.Store.Folder(revocationsFolder).Update(ctx, string(name), func([]byte) ([]byte, error) { return nil, nil })
}

func (d *Daemon) followRevocations(ctx context.Context) error {
	files, err := d.Store.Folder(revocationsFolder).List(ctx)
	if err != nil {
		return err
	}
	known := d.revocations
	d.revocations = map[string]time.Time{}
	for _, file := range files {
		d.revocations[file.Name] = file.Updated
		var login [2]string
		if known != nil && !known[file.Name].Equal(file.Updated) && json.Unmarshal([]byte(file.Name), &login) == nil {
			_, endErr := d.endSessionsOf(ctx, login[0], login[1])
			err = errors.Join(err, endErr)
		}
	}
	return err
}
