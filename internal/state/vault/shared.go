package vault

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"

	"belay/internal/state/store"
)

// FleetKey is the one secret that a fleet's processes have in common.
// It is an age identity, and never enters the database.
type FleetKey struct{ identity *age.X25519Identity }

// NewFleetKey returns the text of a key that nobody has.
func NewFleetKey() (string, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", err
	}
	return identity.String(), nil
}

// ParseFleetKey reads what NewFleetKey or age-keygen wrote.
func ParseFleetKey(text string) (key FleetKey, ok bool) {
	identities, err := age.ParseIdentities(strings.NewReader(strings.TrimSpace(text)))
	if err == nil && len(identities) == 1 {
		key.identity, ok = identities[0].(*age.X25519Identity)
	}
	return key, ok
}

// Derive gives a key for one purpose, from which neither this key nor another purpose's can be found.
func (k FleetKey) Derive(purpose string) []byte {
	sum := sha256.Sum256([]byte(purpose + " " + k.identity.String()))
	return sum[:]
}

// Fingerprint tells keys apart.
// It is not the public key, with which anyone could write a file that the vault would accept.
func (k FleetKey) Fingerprint() string { return hex.EncodeToString(k.Derive("fingerprint")[:16]) }

// OpenShared opens the vault that lies in a database, for any number of processes to read and write.
func OpenShared(db *store.Store, key FleetKey) *Vault {
	return &Vault{dir: "vault", storage: database{db}, identity: key.identity, shared: true}
}

// database is the storage of a fleet. The store bounds each wait.
type database struct{ store *store.Store }

func (d database) folder(dir string) store.Folder { return d.store.Folder(filepath.ToSlash(dir)) }

func (d database) read(path string) ([]byte, error) {
	data, err := d.folder(filepath.Dir(path)).Read(context.Background(), filepath.Base(path))
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

func (d database) put(path string, data []byte) error {
	return d.folder(filepath.Dir(path)).Put(context.Background(), filepath.Base(path), data)
}

func (d database) update(path string, change func([]byte) ([]byte, error)) error {
	return d.folder(filepath.Dir(path)).Update(context.Background(), filepath.Base(path), change)
}

func (d database) remove(path string) error {
	return d.folder(filepath.Dir(path)).Remove(context.Background(), filepath.Base(path))
}

func (d database) list(dir string) (names []string, err error) {
	files, err := d.folder(dir).List(context.Background())
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names, err
}

func (d database) prune(dir string, before time.Time) error {
	return d.folder(dir).Prune(context.Background(), before)
}
