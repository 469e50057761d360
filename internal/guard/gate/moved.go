package gate

import (
	"belay/internal/guard/approval"
	"belay/internal/guard/freeze"
	"belay/internal/guard/ledger"
)

// These names have moved to approval, freeze and ledger. They stay until the daemon's code has followed.
type Outcome = approval.Outcome

const (
	Pending   = approval.Pending
	Granted   = approval.Granted
	Performed = approval.Performed
	Rejected  = approval.Rejected
	Expired   = approval.Expired
	Sent      = approval.Sent
)

var (
	MakersOf = freeze.MakersOf
	Shown    = ledger.Shown
)
