package trace

import (
	"maps"
	"slices"
	"time"

	"belay/internal/op"
)

// Step is the record of one command.
type Step struct {
	Seq       int        `json:"seq"` // set by Record
	Time      time.Time  `json:"time"`
	Millis    int64      `json:"ms,omitempty"` // how long it took
	Session   string     `json:"session,omitempty"`
	Run       string     `json:"run,omitempty"`
	Verb      string     `json:"verb"`
	Args      []op.Field `json:"args,omitempty"`
	Why       string     `json:"why,omitempty"` // the agent's stated reason
	Tab       int        `json:"tab,omitempty"`
	URLBefore string     `json:"url_before,omitempty"`
	URLAfter  string     `json:"url_after,omitempty"`
	Locator   string     `json:"locator,omitempty"` // the target as it was given
	// what it found, as a locator that another session could use
	Resolved     string            `json:"resolved,omitempty"`
	Element      string            `json:"element,omitempty"` // what it found, as the snapshot shows it
	Seen         string            `json:"seen,omitempty"`    // a summary of the result
	Risk         string            `json:"risk,omitempty"`
	Decisions    []Decision        `json:"decisions,omitempty"`
	Approval     string            `json:"approval,omitempty"`
	Approver     string            `json:"approver,omitempty"`
	Network      []Exchange        `json:"network,omitempty"`
	MoreRequests int               `json:"more_requests,omitempty"` // left out of Network
	Artefacts    []Artefact        `json:"artefacts,omitempty"`
	Usage        *op.Usage         `json:"usage,omitempty"` // of a model's turn
	Status       op.Status         `json:"status"`
	Error        *op.Error         `json:"error,omitempty"`
	Receipt      map[string]string `json:"receipt,omitempty"`
}

// Decision is one judgement of the policy.
type Decision struct {
	Subject   string `json:"subject"` // such as "POST https://erp.example/requests"
	Verdict   string `json:"verdict"`
	Code      string `json:"code,omitempty"` // the typed reason
	Reason    string `json:"reason,omitempty"`
	ClearedBy string `json:"cleared_by,omitempty"` // who checked the site's terms
}

// Exchange is a request that a step caused, and what came of it.
type Exchange struct {
	Method  string `json:"method"`
	URL     string `json:"url"`
	Status  int    `json:"status,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Operation, Error and Step are as in op.Write.
	Operation string `json:"operation,omitempty"`
	Error     string `json:"error,omitempty"`
	Step      string `json:"step,omitempty"`
}

// ExchangeOf is a write as the trace keeps it.
func ExchangeOf(w op.Write) Exchange {
	return Exchange{
		Method: w.Method, URL: w.URL, Status: w.Status, Outcome: w.Outcome, Operation: w.Operation, Error: w.Error,
		Step: w.Step,
	}
}

// The longest text that a step keeps in one field. More belongs in an artefact.
const maxText = 4000

// redacted returns a copy of s in which all free text has been through redact.
// Text is clipped only afterwards, since half a secret would not be recognised.
func (s Step) redacted(redact func(string) string) Step {
	clean := func(texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				*text = op.Clip(redact(*text), maxText)
			}
		}
	}
	clean(&s.Why, &s.URLBefore, &s.URLAfter, &s.Locator, &s.Resolved, &s.Element, &s.Seen)
	s.Args, s.Decisions, s.Network = slices.Clone(s.Args), slices.Clone(s.Decisions), slices.Clone(s.Network)
	for i := range s.Args {
		clean(&s.Args[i].Name, &s.Args[i].Value)
	}
	for i := range s.Decisions {
		clean(&s.Decisions[i].Subject, &s.Decisions[i].Reason)
	}
	for i := range s.Network {
		clean(&s.Network[i].Method, &s.Network[i].URL, &s.Network[i].Operation, &s.Network[i].Error)
	}
	if s.Error != nil {
		s.Error = new(*s.Error)
		clean(&s.Error.Message, &s.Error.Hint)
	}
	s.Receipt = maps.Clone(s.Receipt)
	for name, value := range s.Receipt {
		clean(&value)
		s.Receipt[name] = value
	}
	return s
}
