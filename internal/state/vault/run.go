package vault

import (
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"belay/internal/op"
)

// keptRun is the sign-in of a run that may be resumed. It changes often, so it has a file of its own.
type keptRun struct {
	Format  int       `json:"format"`
	Tenant  string    `json:"tenant"`
	Run     string    `json:"run"`
	Account string    `json:"account,omitempty"` // the saved logins that it began from, with commas between
	State   []byte    `json:"state"`
	Expires time.Time `json:"expires"`
}

func (k keptRun) isOf(account string) bool {
	return k.Account == account || slices.Contains(strings.Split(k.Account, ","), account)
}

func (v *Vault) runPath(tenant, run string) string {
	return filepath.Join(v.dir, "runs", hex.EncodeToString([]byte(tenant))+"-"+hex.EncodeToString([]byte(run))+".age")
}

func (v *Vault) currentKey() (*age.X25519Identity, error) {
	defer v.lock()()
	return v.key()
}

// KeepRun stores or replaces whatever a run's browser needs to be signed in again.
func (v *Vault) KeepRun(tenant, run, account string, state []byte, expires time.Time) error {
	identity, err := v.currentKey()
	if err != nil {
		return err
	}
	sealed, err := seal(identity, keptRun{format, tenant, run, account, state, expires})
	if err != nil {
		return err
	}
	return v.storage.put(v.runPath(tenant, run), sealed)
}

// KeptRun returns what KeepRun stored, or nil if there is nothing or it has expired.
func (v *Vault) KeptRun(tenant, run string, now time.Time) (state []byte, account string, err error) {
	path := v.runPath(tenant, run)
	kept, err := v.readRun(path)
	switch {
	case err != nil, kept.Run == "":
		return nil, "", err
	case kept.Tenant != tenant || kept.Run != run:
		return nil, "", damaged(path, "it is not this run's file")
	case !now.Before(kept.Expires):
		return nil, "", nil
	}
	return kept.State, kept.Account, nil
}

// forgetRunsOf erases the copies that runs have of a saved login, and any that cannot be told from one.
func (v *Vault) forgetRunsOf(tenant, account string) error {
	dir := filepath.Join(v.dir, "runs")
	names, err := v.storage.list(dir)
	for _, name := range names {
		if !strings.HasPrefix(name, hex.EncodeToString([]byte(tenant))+"-") || filepath.Ext(name) != ".age" {
			continue
		}
		path := filepath.Join(dir, name)
		if kept, readErr := v.readRun(path); kept.isOf(account) || op.HasCode(readErr, op.CodeVaultDamaged) {
			err = errors.Join(err, v.storage.remove(path))
		} else if op.HasCode(readErr, op.CodeDatabaseUnavailable) {
			return readErr
		} else {
			err = errors.Join(err, readErr) // it may be a copy, and is not ours to remove
		}
	}
	return err
}

// readRun gives the zero keptRun if there is no such file.
func (v *Vault) readRun(path string) (kept keptRun, err error) {
	sealed, err := v.storage.read(path)
	if sealed == nil {
		return kept, err
	}
	identity, err := v.currentKey()
	if err != nil {
		return kept, err
	}
	err = unseal(identity, path, sealed, &kept)
	return kept, err
}

// ForgetRun erases what KeepRun stored, if anything.
func (v *Vault) ForgetRun(tenant, run string) error { return v.storage.remove(v.runPath(tenant, run)) }

// PruneRuns erases the sign-ins of runs that were last kept before a time.
func (v *Vault) PruneRuns(before time.Time) error {
	return v.storage.prune(filepath.Join(v.dir, "runs"), before)
}
