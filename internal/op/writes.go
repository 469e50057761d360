package op

import (
	"net/url"
	"slices"
)

// Write is a request that left the browser and may have changed something.
type Write struct {
	Method   string `json:"method"`
	URL      string `json:"url"`
	Outcome  string `json:"outcome"` // answered, failed (it never left) or unknown
	Status   int    `json:"status,omitempty"`
	Approval string `json:"approval,omitempty"`
	// Operation names those that it asked for, if its protocol has them.
	Operation string `json:"operation,omitempty"`
	// Error is the site's own, where a 2xx held one.
	Error string `json:"error,omitempty"`
	Step  string `json:"step,omitempty"` // of the task's transaction
	// Count is how many writes the entry stands for, if more than one.
	Count int `json:"count,omitempty"`
	// Background says that no action caused it, as with a page's heartbeat.
	Background bool `json:"background,omitempty"`

	ID string `json:"-"` // in the ledger; that of the first, if it stands for several
}

// Tally lists each write once, and gives those that read alike one entry with their count.
func Tally(writes []Write) (tallied []Write) {
	seen := map[string]bool{}
	for _, w := range writes {
		if w.ID != "" && seen[w.ID] {
			continue
		}
		seen[w.ID] = true
		i := slices.IndexFunc(tallied, func(other Write) bool {
			other.ID, other.Count = w.ID, w.Count
			return other == w
		})
		if i < 0 {
			tallied = append(tallied, w)
			continue
		}
		tallied[i].Count = max(tallied[i].Count, 1) + max(w.Count, 1)
	}
	return tallied
}

// AdmitWrites keeps a result from saying that nothing was sent, if one of its caller's writes has left.
// It then fails with the same code.
func (r *Result) AdmitWrites(writes []Write) {
	i := slices.IndexFunc(writes, func(w Write) bool { return !w.Background && w.Outcome != "failed" })
	if i < 0 || r.Status != StatusDenied && r.Status != StatusInvalid {
		return
	}
	path := "/"
	if parsed, err := url.Parse(writes[i].URL); err == nil && parsed.Path != "" {
		path = Clip(parsed.EscapedPath(), 120)
	}
	cause := AsError(r.Err())
	err := Failed(cause.Code, "%s %s was sent, and what followed was stopped: %s", writes[i].Method, path,
		cause.Message)
	if slices.ContainsFunc(writes, func(w Write) bool { return !w.Background && w.Outcome == "unknown" }) {
		err.Status = StatusUnknown
	}
	err.Hint = "Look before you repeat it"
	if cause.Hint != "" {
		err.Hint += ". " + cause.Hint
	}
	r.Fail(err)
}
