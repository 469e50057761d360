package daemon

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/home"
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
	if err := CheckUnshared(d.home); err != nil {
		return nil, err
	}
	if d.Store, err = store.Open(d.home.Database()); err != nil {
		return nil, err
	}
	d.Trace, d.Vault = trace.New(d.Store, d.home.Join("traces")), OpenVault(d.home)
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
	key, err := joinFleet(ctx, d.Store, d.settingsHome())
	if err != nil {
		return nil, err
	}
	member, err := memberOf(d.settingsHome())
	if err != nil {
		return nil, err
	}
	d.Trace, d.Vault = trace.New(d.Store, ""), vault.OpenShared(d.Store, key)
	d.policy.fleet = &fleetPolicy{
		file:    &d.policy,
		folder:  d.Store.Folder(fleetFolder),
		member:  member,
		follows: d.isWorker(),
	}
	// With the machine's name, a copy of the home elsewhere cannot pass for this process.
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	return key.Derive(
		"request digests",
	), d.Store.Recover(ctx, strings.Join([]string{host, member, filepath.Base(string(d.home))}, " "))
}

// memberOf names a home among those of its fleet.
func memberOf(dir home.Dir) (string, error) {
	id, err := readOrCreate(dir.Member(), rand.Text())
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(id+string(dir)))), err
}

// readOrCreate returns the line in a private file, which is fresh if there was none.
// Processes that race get the same line.
func readOrCreate(path, fresh string) (string, error) {
	line, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(line)), err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
	if err != nil {
		return "", err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(fresh + "\n")
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // not every platform can
		folder.Close()
	}
	line, err = os.ReadFile(path)
	return strings.TrimSpace(string(line)), err
}

// CheckUnshared refuses a home whose ledger is in a shared database:
// a file of its own would not know what has been submitted.
func CheckUnshared(dir home.Dir) error {
	if _, err := os.Stat(dir.Member()); err != nil {
		return nil
	}
	return op.Failed("other_database", "%s keeps its state in a PostgreSQL database, and %s is not set", dir, home.DatabaseVariable).
		WithHint("Set it, or use another BELAY_HOME. To go on without what that database knows, remove %s", dir.Member())
}

// checkDatabase refuses a caller that names another database than the daemon's. One that names none takes the daemon's.
func (d *Daemon) checkDatabase(spec op.Spec, request wire.Request) error {
	theirs := request.Settings.Database
	if theirs == "" || theirs == d.settings.Database || spec.Group == op.Running {
		return nil
	}
	return op.Failed("other_database", "the daemon uses the database %s, and %s names another", d.Store.Name(), home.DatabaseVariable).
		WithHint("Run belay daemon stop, or use another BELAY_HOME")
}
