package httpauth

import (
	"sync"
	"time"

	"belay/internal/state/vault"
)

// Attempts is what all of a process's sessions have learned of each password. The zero value is ready.
type Attempts struct {
	mu      sync.Mutex
	records map[recordKey]*record
}

type recordKey struct {
	tenant, secret string
	realm          vault.Realm
}

// record is how one version of a password has fared in one realm.
type record struct {
	version time.Time
	// turn is held while the password is being tried, so that requests made together cost one wrong try.
	turn chan struct{}

	mu       sync.Mutex
	accepted bool            // by the latest try
	shut     map[string]bool // the pages that have refused it
}

func (a *Attempts) of(tenant string, secret vault.SecretInfo, realm vault.Realm) *record {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := recordKey{tenant, secret.Name, realm}
	if a.records == nil {
		a.records = map[recordKey]*record{}
	}
	if r := a.records[key]; r == nil || !r.version.Equal(secret.Updated) {
		a.records[key] = &record{version: secret.Updated, turn: make(chan struct{}, 1), shut: map[string]bool{}}
	}
	return a.records[key]
}

func (r *record) state(page string) (accepted, shut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted, r.shut[page]
}

func (r *record) accept() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.accepted = true
}

// refuse reports whether the password must count as wrong. After one that has just
// worked, it may be the page alone that is not for this user.
func (r *record) refuse(page string) (wrong bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wrong, r.accepted, r.shut[page] = !r.accepted, false, true
	return wrong
}
