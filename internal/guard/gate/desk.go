// Package gate stands between a session's browser and the network. It asks the
// policy about every paused request, holds what needs a person, claims each
// write in the ledger before it leaves, and records what became of it.
//
// It must never let a write leave before its claim is on disk, never send
// other content than was approved, and never call a write failed unless it
// provably did not leave. It knows the browser only as Request and as hooks.
package gate

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"belay/internal/guard/egress"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// DeskConfig is what all of a daemon's gates share.
type DeskConfig struct {
	Store *store.Store
	// Policy returns the policy now in force, and is called for every request.
	// While it returns nil, everything is refused.
	Policy func() *policy.Policy
	// DigestKey, if it is kept outside the database, stops someone who has only
	// the database from guessing a password by a request's digest. It must be
	// the same after a restart.
	DigestKey []byte

	// These are as in egress.Config.
	Authority  *egress.Authority
	OwnPorts   *egress.OwnPorts
	ExtraRoots func() []*x509.Certificate // asked as each gate opens; may be nil
	Upstream   func(*http.Request) (*url.URL, error)
}

// Desk is where a daemon's held writes meet the people who decide on them.
type Desk struct {
	config  DeskConfig
	store   *store.Store
	changes wake.Signal

	readings sync.Map // each tenant's *readings

	freezing sync.Mutex
	freezes  atomic.Pointer[[]store.Freeze]
	unstored atomic.Pointer[[]store.Freeze] // those of freezes that the store has yet to take

	// deciding makes one step of reading an approval's state and acting on its
	// hold. It is taken before any gate's lock, and guards the fields below.
	deciding sync.Mutex
	holds    map[string]*hold
	outcomes map[string]Outcome // those that the store alone cannot tell
	finished []string           // the keys of outcomes, oldest first
}

// NewDesk returns a desk, with the stored freezes in force.
func NewDesk(config DeskConfig) (*Desk, error) {
	if config.OwnPorts == nil {
		config.OwnPorts = new(egress.OwnPorts)
	}
	d := &Desk{config: config, store: config.Store, holds: map[string]*hold{}, outcomes: map[string]Outcome{}}
	freezes, err := d.store.Freezes(context.Background())
	if err != nil {
		return nil, err
	}
	d.freezes.Store(&freezes)
	d.unstored.Store(new([]store.Freeze))
	return d, nil
}

// digest hashes parts so that their boundaries count.
func (d *Desk) digest(parts ...string) string {
	mac := hmac.New(sha256.New, d.config.DigestKey)
	for _, part := range parts {
		_, _ = fmt.Fprintf(mac, "%d:%s", len(part), part) // a hash never fails
	}
	return hex.EncodeToString(mac.Sum(nil)[:20])
}

// Changed is closed when an approval is next made, decided or carried out.
func (d *Desk) Changed() <-chan struct{} { return d.changes.Next() }

func (d *Desk) extraRoots() []*x509.Certificate {
	if d.config.ExtraRoots == nil {
		return nil
	}
	return d.config.ExtraRoots()
}
