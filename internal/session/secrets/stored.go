package secrets

import (
	"slices"
	"strings"

	"belay/internal/rules/redact"
	"belay/internal/state/vault"
)

// stored is the vault's secrets at one moment. The session's redactor cannot serve for
// the tripwire: it goes on hiding a value that has been removed or replaced.
type stored struct {
	secrets []vault.Secret
	finder  redact.Redactor
	codes   map[string]string // the one-time code last typed, by the secret's name
}

// SetStored makes secrets the ones whose origins bind. It hides their values from now on.
// It reports whether they differ from those before.
func (k *Known) SetStored(secrets []vault.Secret) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	same := func(a, b vault.Secret) bool { return a.Name == b.Name && a.Updated.Equal(b.Updated) }
	if k.stored != nil && slices.EqualFunc(k.stored.secrets, secrets, same) {
		return false
	}
	next := &stored{secrets: secrets, codes: map[string]string{}}
	for _, secret := range secrets {
		for _, value := range secret.Hidden() {
			k.Redactor.Add(secret.Name, value)
			next.finder.Add(secret.Name, value)
		}
		if k.stored != nil && secret.TOTP {
			next.codes[secret.Name] = k.stored.codes[secret.Name]
			next.finder.Add(secret.Name, next.codes[secret.Name])
		}
	}
	k.stored = next
	return true
}

// Typed notes what a stored secret gave to a field, which for a seed is a code.
func (k *Known) Typed(secret vault.Secret, text string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.Redactor.Add(secret.Name, text)
	if secret.TOTP {
		k.stored.codes[secret.Name] = text
		k.stored.finder.Add(secret.Name, text)
	}
}

func (k *Known) current() *stored {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stored == nil {
		k.stored = &stored{}
	}
	return k.stored
}

// Describe lists the stored secrets, without their values.
func (k *Known) Describe() (list []vault.SecretInfo) {
	for _, secret := range k.current().secrets {
		list = append(list, secret.SecretInfo)
	}
	return list
}

// Origins lists where a secret's value may go, under whichever names it is stored.
func (k *Known) Origins(secret vault.Secret) (origins []string) {
	for _, other := range k.current().secrets {
		if other.SameValue(secret) {
			origins = append(origins, other.Origins...)
		}
	}
	slices.Sort(origins)
	return slices.Compact(origins)
}

// Misdirected names a stored secret that is in text and may not go to origin, with the origins that it is for.
func (k *Known) Misdirected(text, origin string) (name string, homes []string) {
	now := k.current()
	found := now.finder.FindAll(text)
	for _, secret := range now.secrets {
		// One password may be the start of another, which then cannot be sent without it.
		covers := func(other vault.Secret) bool {
			return other.IsFor(origin) && (other.SameValue(secret) ||
				slices.Contains(found, other.Name) && strings.Contains(other.Hidden()[0], secret.Hidden()[0]))
		}
		if slices.Contains(found, secret.Name) && !slices.ContainsFunc(now.secrets, covers) {
			return secret.Name, k.Origins(secret)
		}
	}
	return "", nil
}
