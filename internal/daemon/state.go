package daemon

import (
	"context"
	"crypto/sha256"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/fleet"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// openState opens the store, the traces and the vault, and returns the key of requests' digests.
func (d *Daemon) openState(ctx context.Context) (digestKey []byte, err error) {
	d.settings.Database = wire.DatabaseID(d.options.Database)
	if d.options.Database != "" {
		return d.openShared(ctx)
	}
	if err := fleet.CheckUnshared(d.Home); err != nil {
		return nil, err
	}
	if d.Store, err = store.Open(d.Home.Database()); err != nil {
		return nil, err
	}
	d.traces, d.vault = trace.New(d.Store, d.Home.Join("traces")), OpenVault(d.Home)
	key := sha256.Sum256([]byte("request digests " + d.token))
	return key[:], nil
}

func (d *Daemon) openShared(ctx context.Context) (digestKey []byte, err error) {
	if d.Store, err = store.OpenPostgres(ctx, d.options.Database); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = d.Store.Close() // the first error is the one that explains it
		}
	}()
	key, err := fleet.Join(ctx, d.Store, d.settingsHome())
	if err != nil {
		return nil, err
	}
	member, err := fleet.MemberOf(d.settingsHome())
	if err != nil {
		return nil, err
	}
	d.traces, d.vault = trace.New(d.Store, ""), vault.OpenShared(d.Store, key)
	d.policy.Share(d.Store, member, d.isWorker())
	// With the machine's name, a copy of the home elsewhere cannot pass for this process.
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	claimant := strings.Join([]string{host, member, filepath.Base(string(d.Home))}, " ")
	return key.Derive("request digests"), d.Store.Recover(ctx, claimant)
}

// checkDatabase refuses a caller that names another database than the daemon's. One that names none takes the daemon's.
func (d *Daemon) checkDatabase(spec op.Spec, request wire.Request) error {
	theirs := request.Settings.Database
	if theirs == "" || theirs == d.settings.Database || spec.Group == op.Running {
		return nil
	}
	return op.Failed("other_database", "the daemon uses the database %s, and %s names another", d.Store.Name(),
		home.DatabaseVariable).
		WithHint("Run belay daemon stop, or use another BELAY_HOME")
}
