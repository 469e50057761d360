package fleet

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

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

const (
	// Folder is the database's folder for what a fleet shares.
	Folder = "fleet"
	// fingerprintFile says which key the fleet has.
	fingerprintFile = "key-fingerprint"
)

// Join returns this process's fleet key if it is the database's.
// The first process to meet a database gives it one.
func Join(ctx context.Context, db *store.Store, dir home.Dir) (key vault.FleetKey, err error) {
	err = db.Folder(Folder).Update(ctx, fingerprintFile, func(known []byte) ([]byte, error) {
		if known == nil && os.Getenv(home.FleetKeyVariable) == "" {
			fresh, err := vault.NewFleetKey()
			if err == nil {
				_, err = readOrCreate(dir.FleetKey(), fresh)
			}
			if err != nil {
				return nil, op.Failed("no_fleet_key", "the fleet's key cannot be made: %v", err).
					WithHint("Check the permissions of %s", dir)
			}
		}
		if key, err = ownFleetKey(db, dir, known); err != nil {
			return nil, err
		}
		return []byte(key.Fingerprint()), nil
	})
	return key, err
}

// ownFleetKey reads the key that this process was given, and checks it against any fingerprint.
func ownFleetKey(db *store.Store, dir home.Dir, fingerprint []byte) (vault.FleetKey, error) {
	refuse := func(code, format string, args ...any) (vault.FleetKey, error) {
		return vault.FleetKey{}, op.Failed(code, format, args...).
			WithHint("Copy fleet.key from the BELAY_HOME that first used this database to %s, or put its text in %s", dir.FleetKey(), home.FleetKeyVariable)
	}
	text, place := os.Getenv(home.FleetKeyVariable), home.FleetKeyVariable
	if text == "" {
		data, err := os.ReadFile(dir.FleetKey())
		if errors.Is(err, fs.ErrNotExist) {
			return refuse("no_fleet_key", "the database %s belongs to a fleet whose key this process lacks", db.Name())
		} else if err != nil {
			return refuse("no_fleet_key", "the fleet's key cannot be read: %v", err)
		}
		text, place = string(data), dir.FleetKey()
	}
	key, ok := vault.ParseFleetKey(text)
	switch {
	case !ok && fingerprint == nil:
		return key, op.Invalid("bad_fleet_key", "%s is not one line that begins with AGE-SECRET-KEY-1", place).
			WithHint("Make a key with age-keygen, or give none, and belay will make %s", dir.FleetKey())
	case !ok:
		return refuse("bad_fleet_key", "%s is not one line that begins with AGE-SECRET-KEY-1", place)
	case fingerprint != nil && key.Fingerprint() != string(fingerprint):
		return refuse("other_fleet_key", "%s is not the key of the fleet that uses the database %s", place, db.Name())
	}
	return key, nil
}

// CheckVault says whether this process's key opens the vault in a database, and changes nothing.
func CheckVault(ctx context.Context, dir home.Dir, url string) (string, error) {
	db, err := store.InspectPostgres(ctx, url)
	var fingerprint []byte
	if err == nil {
		defer db.Close()
		fingerprint, err = db.Folder(Folder).Read(ctx, fingerprintFile)
	}
	if errors.Is(err, store.ErrNotFound) {
		return "none yet", nil
	} else if err != nil {
		return "", err
	}
	key, err := ownFleetKey(db, dir, fingerprint)
	if err != nil {
		return "", err
	}
	_, err = vault.OpenShared(db, key).Check()
	return "in the database, under the fleet's key " + key.Fingerprint()[:8], err
}

// MemberOf names a home among those of its fleet.
func MemberOf(dir home.Dir) (string, error) {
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
	return op.Failed("other_database", "%s keeps its state in a PostgreSQL database, and %s is not set", dir,
		home.DatabaseVariable).
		WithHint("Set it, or use another BELAY_HOME. To go on without what that database knows, remove %s", dir.Member())
}
