package vault

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"belay/internal/op"
)

// KeyPlace is where a vault's key is kept.
type KeyPlace string

// The places. A vault has no key until its first write.
const (
	KeyNone    KeyPlace = "none"
	KeyKeyring KeyPlace = "keyring"
	KeyFile    KeyPlace = "file"
	KeyFleet   KeyPlace = "fleet"
)

const (
	manifestName = "vault.json"
	keyFileName  = "key.txt"
)

// manifest is the one part of a vault that is in the clear.
type manifest struct {
	Format    int      `json:"format"`
	Key       KeyPlace `json:"key"`
	Recipient string   `json:"recipient"` // the public key, and the key's name in the keyring
}

// Check reports where the key is, and whether it opens every tenant's file. It
// changes nothing.
func (v *Vault) Check() (KeyPlace, error) {
	defer v.lock()()
	m, err := v.readManifest()
	if err != nil || m.Key == KeyNone {
		return KeyNone, err
	}
	if _, err := v.fetchKey(m); err != nil {
		return m.Key, err
	}
	tenants, err := v.Tenants()
	for _, tenant := range tenants {
		if _, err := v.load(tenant); err != nil {
			return m.Key, err
		}
	}
	return m.Key, err
}

func (v *Vault) readManifest() (manifest, error) {
	if v.shared {
		return manifest{Key: KeyFleet}, nil
	}
	m := manifest{Key: KeyNone}
	path := filepath.Join(v.dir, manifestName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		tenants, err := v.Tenants()
		if len(tenants) > 0 {
			err = damaged(path, "it is missing")
		}
		return m, err
	}
	if err != nil {
		return m, unreadable(err)
	}
	if err := decode(path, data, &m); err != nil {
		return m, err
	}
	if m.Key != KeyFile && m.Key != KeyKeyring {
		return m, damaged(path, "it does not say where the key is")
	}
	return m, nil
}

// key makes one only for a vault that has never had one.
func (v *Vault) key() (*age.X25519Identity, error) {
	m, err := v.readManifest()
	switch {
	case err != nil:
		return nil, err
	case m.Key == KeyFleet: // it was given
	case m.Key == KeyNone:
		v.identity, err = v.makeKey()
	case v.identity == nil || v.identity.Recipient().String() != m.Recipient:
		v.identity, err = v.fetchKey(m)
	}
	return v.identity, err
}

func (v *Vault) fetchKey(m manifest) (*age.X25519Identity, error) {
	if m.Key == KeyFleet {
		return v.identity, nil
	}
	var text, place string
	var err error
	if m.Key == KeyFile {
		place = filepath.Join(v.dir, keyFileName)
		var data []byte
		data, err = os.ReadFile(place)
		text = string(data)
	} else {
		place = "the OS keyring"
		err = errors.New("the keyring is not in use")
		if v.keyring != nil {
			text, err = v.keyring.Get(m.Recipient)
		}
	}
	if err != nil {
		return nil, op.Failed("vault_locked", "the vault's key is in %s and cannot be had: %v", place, err).
			WithHint("Unlock the keyring or restore the key, then try again")
	}
	identity, err := age.ParseX25519Identity(strings.TrimSpace(text))
	if err != nil || identity.Recipient().String() != m.Recipient {
		return nil, damaged("the key in "+place, "it is not this vault's key")
	}
	return identity, nil
}

func (v *Vault) makeKey() (*age.X25519Identity, error) {
	// A key file with no manifest is from a crash between the two, or half of a
	// restore. Either way it is the key.
	keyPath := filepath.Join(v.dir, keyFileName)
	m := manifest{Format: format, Key: KeyFile}
	var identity *age.X25519Identity
	switch data, err := os.ReadFile(keyPath); {
	case err == nil:
		identity, err = age.ParseX25519Identity(strings.TrimSpace(string(data)))
		if err != nil {
			return nil, damaged(keyPath, "it is not a key")
		}
	case !errors.Is(err, fs.ErrNotExist):
		return nil, unreadable(err)
	default:
		identity, err = age.GenerateX25519Identity()
		if err != nil {
			return nil, unwritable(err)
		}
		if v.keyringKeeps(identity) {
			m.Key = KeyKeyring
		} else if err := writeFile(keyPath, []byte(identity.String()+"\n")); err != nil {
			return nil, err
		}
	}
	m.Recipient = identity.Recipient().String()
	data, err := json.Marshal(m)
	if err != nil {
		return nil, unwritable(err)
	}
	return identity, writeFile(filepath.Join(v.dir, manifestName), append(data, '\n'))
}

// keyringKeeps trusts a keyring only once it has given the key back.
func (v *Vault) keyringKeeps(identity *age.X25519Identity) bool {
	name := identity.Recipient().String()
	if v.keyring == nil || v.keyring.Set(name, identity.String()) != nil {
		return false
	}
	kept, err := v.keyring.Get(name)
	return err == nil && kept == identity.String()
}
