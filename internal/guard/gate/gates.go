// Package gate stands between a session's browser and the network. It asks the
// policy about every paused request, holds what needs a person, claims each
// write in the ledger before it leaves, and records what became of it.
//
// It must never let a write leave before its claim is on disk, never send
// other content than was approved, and never call a write failed unless it
// provably did not leave. It knows the browser only as Request and as hooks.
package gate

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"sync"
	"sync/atomic"

	"belay/internal/guard/approval"
	"belay/internal/guard/egress"
	"belay/internal/guard/freeze"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// Gates opens a daemon's gates, and is what they share. Its fields must not change once one is open.
type Gates struct {
	Store     *store.Store
	Approvals *approval.Approvals
	Freezes   *freeze.Freezes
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
	Upstream   egress.Upstream

	readings  sync.Map     // each tenant's *leak.Readings
	heldBytes atomic.Int64 // of all the bodies that wait for a person
}

// digest hashes parts so that their boundaries count.
func (gs *Gates) digest(parts ...string) string {
	mac := hmac.New(sha256.New, gs.DigestKey)
	for _, part := range parts {
		_, _ = fmt.Fprintf(mac, "%d:%s", len(part), part) // a hash never fails
	}
	return hex.EncodeToString(mac.Sum(nil)[:20])
}

func (gs *Gates) extraRoots() []*x509.Certificate {
	if gs.ExtraRoots == nil {
		return nil
	}
	return gs.ExtraRoots()
}
