// Package vault keeps secrets and saved logins, encrypted with age, in one file
// for each tenant.
//
// It must never write a value in the clear or put one in an error or a listing,
// and never replace a file that is damaged or of a newer format.
package vault

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"filippo.io/age"

	"belay/internal/op"
)

const (
	format = 1
	// maxName keeps a tenant's file name, in hex, within every file system's limit.
	maxName = 100
)

// Vault is a folder of encrypted files. It is safe for concurrent use, and one
// process at a time may write to the folder, unless it is in a database.
type Vault struct {
	dir     string
	storage storage
	shared  bool // its key is given, so it has no manifest
	keyring Keyring

	mu       sync.Mutex
	identity *age.X25519Identity
}

// Open touches nothing: the folder and the key are made by the first write. With
// a nil keyring, a new key is kept in a file.
func Open(dir string, keyring Keyring) *Vault {
	return &Vault{dir: dir, storage: disk{}, keyring: keyring}
}

// contents is one tenant's file, decrypted.
type contents struct {
	Format  int                     `json:"format"`
	Tenant  string                  `json:"tenant"`
	Secrets map[string]storedSecret `json:"secrets"`
	Logins  map[string]storedLogin  `json:"logins"`
}

func (v *Vault) tenantPath(tenant string) string {
	return filepath.Join(v.dir, hex.EncodeToString([]byte(tenant))+".age")
}

// Tenants lists the tenants that have a file.
func (v *Vault) Tenants() ([]string, error) {
	files, err := v.storage.list(v.dir)
	if err != nil {
		return nil, err
	}
	var tenants []string
	for _, file := range files {
		encoded, isTenant := strings.CutSuffix(file, ".age")
		if name, err := hex.DecodeString(encoded); isTenant && err == nil {
			tenants = append(tenants, string(name))
		}
	}
	return tenants, nil
}

// lock guards the key and the files of a vault on disk. A shared one must not queue its callers behind the network.
func (v *Vault) lock() (unlock func()) {
	if v.shared {
		return func() {}
	}
	v.mu.Lock()
	return v.mu.Unlock
}

func (v *Vault) read(tenant string) (*contents, error) {
	defer v.lock()()
	return v.load(tenant)
}

func (v *Vault) load(tenant string) (*contents, error) {
	if err := checkName("tenant", tenant); err != nil {
		return nil, err
	}
	sealed, err := v.storage.read(v.tenantPath(tenant))
	if err != nil {
		return nil, err
	}
	return v.open(tenant, sealed)
}

// open decrypts a tenant's file, which is nil if there is none.
func (v *Vault) open(tenant string, sealed []byte) (*contents, error) {
	c := &contents{Format: format, Tenant: tenant, Secrets: map[string]storedSecret{}, Logins: map[string]storedLogin{}}
	if sealed == nil {
		// A newer vault may keep its tenants elsewhere, so it must not look empty.
		_, err := v.readManifest()
		return c, err
	}
	identity, err := v.key()
	if err != nil {
		return nil, err
	}
	path := v.tenantPath(tenant)
	if err := unseal(identity, path, sealed, c); err != nil {
		return nil, err
	}
	if c.Tenant != tenant || c.Secrets == nil || c.Logins == nil {
		return nil, damaged(path, "it is not this tenant's file")
	}
	return c, nil
}

func (v *Vault) update(tenant string, change func(*contents) error) error {
	if err := checkName("tenant", tenant); err != nil {
		return err
	}
	defer v.lock()()
	return v.storage.update(v.tenantPath(tenant), func(sealed []byte) ([]byte, error) {
		c, err := v.open(tenant, sealed)
		if err != nil {
			return nil, err
		}
		if err := change(c); err != nil {
			return nil, err
		}
		identity, err := v.key()
		if err != nil {
			return nil, err
		}
		return seal(identity, c)
	})
}

func seal(identity *age.X25519Identity, value any) ([]byte, error) {
	var sealed bytes.Buffer
	writer, err := age.Encrypt(&sealed, identity.Recipient())
	if err == nil {
		err = errors.Join(json.NewEncoder(writer).Encode(value), writer.Close())
	}
	if err != nil {
		return nil, unwritable(err)
	}
	return sealed.Bytes(), nil
}

func unseal(identity *age.X25519Identity, path string, sealed []byte, into any) error {
	var plain []byte
	reader, err := age.Decrypt(bytes.NewReader(sealed), identity)
	if err == nil {
		plain, err = io.ReadAll(reader)
	}
	if err != nil {
		return damaged(path, "it cannot be decrypted")
	}
	return decode(path, plain, into)
}

// decode reads the format first, since a newer file may have any shape.
func decode(path string, data []byte, into any) error {
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &head) != nil || head.Format < 1 {
		return damaged(path, "it names no format")
	}
	if head.Format > format {
		return op.Failed(op.CodeNewerFormat, "%s has format %d, and this belay reads up to %d; it was left as it is",
			path, head.Format, format).
			WithHint("Upgrade belay")
	}
	if json.Unmarshal(data, into) != nil {
		return damaged(path, "its fields cannot be read")
	}
	return nil
}

func checkName(kind, name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return op.Invalid(op.CodeBadName, "the name of a %s is 1 to %d bytes of printable text", kind, maxName).
			WithHint("Choose another name")
	}
	return nil
}

func damaged(path, why string) error {
	return op.Failed(op.CodeVaultDamaged, "%s is damaged (%s); it was left as it is", path, why).
		WithHint("Restore the vault from a backup, or move it away and store its secrets again")
}

func unreadable(err error) error {
	return op.Failed("vault_unreadable", "the vault cannot be read: %v", err).
		WithHint("Check the folder's owner and permissions")
}

func unwritable(err error) error {
	return op.Failed("vault_unwritable", "the vault cannot be written: %v", err).
		WithHint("Check the free space and the folder's permissions")
}
