package policy

import (
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
)

// Cause is what led to a request. The zero value is the one judged most strictly.
type Cause int

// The causes.
const (
	CauseAction Cause = iota // the agent's click, key or choice
	CauseTyping              // the agent's fill or type
	CausePage                // the page by itself
)

// Risk is what the agent declared with --risk.
type Risk string

// The risks.
const (
	RiskRead         Risk = "read"
	RiskWrite        Risk = "write"
	RiskIrreversible Risk = "irreversible"
)

// Control is the element that the agent acted on. For Enter in a form's field,
// give that form's default button if it has one.
type Control struct {
	Role, Name string
	// Matches are those of Scope.Controls that match the element.
	Matches []string
	// Approved says that a person approved this action when Scope.Act held it.
	Approved bool
}

// Request is a request to be judged as a write.
type Request struct {
	Method string
	URL    string
	Header map[string][]string
	Body   []byte
	// Charset, Incomplete and Files are as in fields.Body.
	Charset    string
	Incomplete bool
	Files      fields.Files
	// Navigation marks a form that loads a page, as opposed to a script's request.
	Navigation bool
	Cause      Cause
	Control    Control
	Risk       Risk
	// KnownReads are the operations that the operator has said only read, on this origin.
	KnownReads []string
	Facts      Facts
}

// Read decodes the request.
func (r Request) Read() operation.Call {
	_, _, rest := splitURL(r.URL)
	path, query, _ := strings.Cut(rest, "?")
	body := fields.Body{Data: r.Body, Charset: r.Charset, Incomplete: r.Incomplete, Files: r.Files}
	return operation.Read(operation.Request{Path: path, Query: query, Header: r.Header, Body: body})
}

// IsWrite reports whether a method is a write: any but GET, HEAD and OPTIONS.
func IsWrite(method string) bool {
	return method != "" && method != "GET" && method != "HEAD" && method != "OPTIONS"
}

func (r Request) header(name string) []string {
	var values []string
	for key, v := range r.Header {
		if strings.EqualFold(key, name) {
			values = append(values, v...)
		}
	}
	return values
}

// methods returns the real method, then those that a header or field asks the server to use instead.
func (r Request) methods(set fields.Set) []string {
	asked := slices.Concat(r.header("X-HTTP-Method-Override"), r.header("X-HTTP-Method"), r.header("X-Method-Override"))
	for _, name := range []string{"_method", "_HttpMethod", "X-HTTP-Method-Override"} {
		found, lookalikes := set.Find(name)
		for _, f := range slices.Concat(found, lookalikes) {
			asked = append(asked, f.Value)
		}
	}
	methods := []string{strings.ToUpper(r.Method)}
	for _, method := range asked {
		method = strings.ToUpper(strings.TrimSpace(method))
		if IsWrite(method) && !slices.Contains(methods, method) {
			methods = append(methods, method)
		}
	}
	slices.Sort(methods[1:])
	return methods
}

// Ruling is the answer about a write or an action. Only Read and Allow pass.
type Ruling struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	Message string  `json:"message,omitempty"`
	Remedy  string  `json:"remedy,omitempty"` // for a denial, what would allow it
	Rule    *Rule   `json:"rule,omitempty"`   // the rule that decided, if one did
	// OnceKeys are each to be claimed at most once. A batch may have several.
	// They are stable across restarts, and do not include the run or the tenant.
	OnceKeys []string `json:"once_keys,omitempty"`
	// Ignore are the fields that may differ between the approval and the send.
	Ignore []string `json:"ignore,omitempty"`
	// Reported is the verdict that the policy would have given, in report mode.
	Reported Verdict `json:"reported,omitempty"`
	// Analytics marks what the default judgement takes for analytics, where no rule has spoken.
	Analytics bool `json:"analytics,omitempty"`
	// Upkeep marks what it takes for the page's own business: a long poll, a heartbeat, saving its layout.
	Upkeep bool `json:"-"`
	// Foreseen says that a rule of the task matches all of it, with its require met.
	Foreseen bool `json:"-"`
	// Digest identifies what an approval covers: method, origin, path, and all fields not ignored.
	Digest string `json:"digest,omitempty"`
	// Fields holds secrets in the clear: show or keep only Fields.Masked.
	Fields fields.Set `json:"-"`
	// Call is the request, decoded. Operations are its operations, in the same order, each with its own verdict.
	Call       operation.Call `json:"-"`
	Operations []Judged       `json:"-"`

	// Shown is what the rules that matched have an approver read first. It is not redacted.
	Shown []op.Shown `json:"-"`
	// Steps are those of the task's transaction that the request carries out.
	Steps []StepUse `json:"-"`
	// ApprovedWith names the step whose approval covers all that would hold the request, or is "".
	ApprovedWith string `json:"-"`

	uses []onceUse
}

// onceUse says which part of a request takes a once key.
type onceUse struct {
	key  string
	rule *Rule
	by   int
}

// WriteNames returns the names of the operations that are not reads, sorted. If one has no name, it returns none.
func (r Ruling) WriteNames() []string {
	var names []string
	for _, o := range r.Operations {
		if o.Verdict != Read && len(o.Names) == 0 {
			return nil
		}
		if o.Verdict != Read {
			names = union(names, o.Names)
		}
	}
	return names
}

// Once reports whether the write falls under a once rule.
func (r Ruling) Once() bool { return len(r.OnceKeys) > 0 }

// Err returns an *op.Error for a denial, and otherwise nil.
func (r Ruling) Err() error {
	if r.Verdict.rank() < Deny.rank() {
		return nil
	}
	return op.Denied(string(r.Reason), "%s", r.Message).WithHint("%s", r.Remedy)
}

// stricter returns the stricter ruling, or a on a tie, with the once keys of
// both. A zero Ruling is no opinion.
func stricter(a, b Ruling) Ruling {
	switch {
	case b.Verdict == "":
		return a
	case a.Verdict == "":
		return b
	}
	shown, steps := slices.Concat(a.Shown, b.Shown), slices.Concat(a.Steps, b.Steps)
	switch {
	case b.Verdict.rank() > a.Verdict.rank():
		a, b = b, a
	case b.Verdict == a.Verdict:
		a.Ignore = union(a.Ignore, b.Ignore)
		if a.ApprovedWith != b.ApprovedWith {
			a.ApprovedWith = ""
		}
	}
	a.Shown, a.Steps = shown, steps
	a.OnceKeys, a.uses = union(a.OnceKeys, b.OnceKeys), slices.Concat(a.uses, b.uses)
	return a
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
