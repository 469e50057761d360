package op

import "strings"

// The kinds of approval that hand a session to a person.
const (
	HandoffKind = "handoff" // the agent has asked
	LoginKind   = "login"   // a task must be signed in, and has no helper for it
)

// HandsOver reports whether the approval hands a session to a person, and holds nothing to send.
func (a Approval) HandsOver() bool { return a.Kind == HandoffKind || a.Kind == LoginKind }

// Verdict says in words what came of a run, a session or an approval. Only ledger.Judge makes one.
type Verdict struct {
	Standing string `json:"standing"`
	// Tone is good for a receipt, and for nothing else. The others are doubt, bad and plain.
	Tone     string            `json:"tone"`
	Decision string            `json:"decision,omitempty"` // who decided on an approval, and how
	Title    string            `json:"title"`
	Details  []string          `json:"details,omitempty"`
	Writes   []string          `json:"writes,omitempty"` // each that it speaks of, with its fate
	Receipt  map[string]string `json:"receipt,omitempty"`
	OtherRun string            `json:"other_run,omitempty"` // the one that has the key
	Final    bool              `json:"final"`               // only a person can still change it
}

// String is the verdict as the command line prints it.
func (v Verdict) String() string {
	sentences := append([]string{v.Decision, v.Title + "."}, v.Details...)
	return strings.Join(append([]string{strings.TrimSpace(strings.Join(sentences, " "))}, v.Writes...), "\n  ")
}
