package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/expr"
	"belay/internal/rules/locator"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

// Verdict is what becomes of a write.
type Verdict string

// The verdicts, from the loosest to the strictest.
const (
	Read    Verdict = "read"    // it changes nothing: it passes, outside the ledger
	Allow   Verdict = "allow"   // it passes, through the ledger
	Approve Verdict = "approve" // it waits for a person
	Deny    Verdict = "deny"
)

// rank orders verdicts. One that is not known ranks as Deny.
func (v Verdict) rank() int {
	if i := slices.Index([]Verdict{Read, Allow, Approve}, v); i >= 0 {
		return i
	}
	return 3
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (v *Verdict) UnmarshalNode(n *yamlfile.Node) error {
	return oneOf(n, "then", v, Read, Allow, Approve, Deny)
}

// Rule is one entry of writes, in a task or the policy.
type Rule struct {
	Request   string     `json:"request,omitempty" yaml:"request"`
	Operation Globs      `json:"operation,omitempty" yaml:"operation"`
	Control   string     `json:"control,omitempty" yaml:"control"`
	When      Conditions `json:"when,omitempty"    yaml:"when"`
	Then      Verdict    `json:"then"              yaml:"then"`
	Require   Conditions `json:"require,omitempty" yaml:"require"`
	Once      Once       `json:"once,omitzero"     yaml:"once"`
	Ignore    []string   `json:"ignore,omitempty"  yaml:"ignore"`

	Let   expr.List   `json:"let,omitempty"   yaml:"let"`
	Check []expr.Expr `json:"check,omitempty" yaml:"check"`
	Show  expr.List   `json:"show,omitempty"  yaml:"show"`
	// Step makes the rule one of a task's transaction. Only a step has ApprovedWith and Keep.
	Step         string    `json:"step,omitempty"          yaml:"step"`
	ApprovedWith string    `json:"approved_with,omitempty" yaml:"approved_with"`
	Keep         expr.List `json:"keep,omitempty"          yaml:"keep"`

	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Once limits a rule to one write, or to one for each value of some fields.
type Once struct {
	On  bool     `json:"on"`
	Per []string `json:"per,omitempty"`
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (o *Once) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.List {
		o.On = true
		return n.Decode(&o.Per)
	}
	var ok bool
	o.On, ok = n.Bool()
	if !ok {
		return n.Errorf("once must be true, false or a list of fields such as [invoice]")
	}
	return nil
}

// UnmarshalNode implements yamlfile.Unmarshaler. Validate is a separate step,
// as a task fills in its inputs first.
func (r *Rule) UnmarshalNode(n *yamlfile.Node) error {
	type plain Rule
	r.File, r.Line = n.File, n.Line
	if err := n.Decode((*plain)(r)); err != nil {
		return err
	}
	r.Once.On = r.Once.On || r.Step != ""
	return cmp.Or(r.checkStep(), r.checkExpressions())
}

// Validate reports, with its line, a rule that could never do what it says.
func (r Rule) Validate() error {
	at := &yamlfile.Node{File: r.File, Line: r.Line}
	switch {
	case r.Request == "" && r.Control == "" && len(r.Operation)+len(r.When) == 0:
		return at.Errorf("this rule matches nothing").
			WithHint("Add request: POST /path, operation: with a name, or control: with a locator")
	case r.Then == "":
		return at.Errorf("this rule has no then").WithHint("Add then: read, allow, approve or deny")
	case r.Then == Read && r.Once.On:
		return at.Errorf("a read is outside the ledger, so it cannot be once").
			WithHint("Write then: allow, or remove once")
	case r.beforeAction() && len(r.Once.Per) > 0:
		return at.Errorf("once by field needs a request to read the fields from").
			WithHint("Add request, or write once: true")
	case strings.HasPrefix(r.Control, "@"):
		return at.Errorf("control must be a locator, not a ref").WithHint(`Write it as button "Delete"`)
	}
	if _, err := parseRoute(r.Request); r.Request != "" && err != nil {
		return at.Errorf("%v", err)
	}
	if err := r.Operation.validate(); err != nil {
		return at.Errorf("%v", err).WithHint("Write its name, with * for any text")
	}
	if chord, isKey := KeyOf(r.Control); isKey {
		if err := checkChord(chord); err != nil {
			return at.Errorf("control is not a key: %v", err)
		}
	} else if r.Control != "" {
		if _, err := locator.Parse(r.Control); err != nil {
			return at.Errorf("control is not a locator: %v", err)
		}
	}
	for _, c := range slices.Concat(r.When, r.Require) {
		if err := c.validate(); err != nil {
			return at.Errorf("in this rule, %s: %v", op.Quote(c.Field), err)
		}
	}
	return nil
}

// beforeAction reports whether the rule has only a control, and so is judged before the action.
func (r Rule) beforeAction() bool {
	return r.Request == "" && len(r.Operation)+len(r.When)+len(r.Require) == 0
}

// String names what the rule matches.
func (r Rule) String() string {
	var parts []string
	if r.Request != "" {
		parts = append(parts, r.Request)
	}
	if len(r.Operation) > 0 {
		parts = append(parts, "operation "+strings.Join(r.Operation, " or "))
	}
	if r.Control != "" {
		parts = append(parts, "using "+r.Control)
	}
	if len(r.When) > 0 {
		parts = append(parts, "when "+r.When.String())
	}
	return strings.Join(parts, " ")
}

func (r Rule) place() string { return fmt.Sprintf("%s line %d", r.File, r.Line) }

func (r Rule) match(s subject) fit {
	if r.Control != "" && !slices.Contains(s.control.Matches, r.Control) {
		return no
	}
	result := r.matchRequest(s)
	if len(r.Operation) > 0 {
		result = min(result, r.Operation.fit(s.Operation, s.share))
	}
	if result == no || len(r.When) == 0 {
		return result
	}
	set := s.fieldsFor(r)
	for _, c := range r.When {
		result = min(result, c.selects(set))
	}
	return result
}

func (r Rule) matchRequest(s subject) fit {
	if r.Request == "" {
		return yes
	}
	route, err := parseRoute(r.Request)
	if err != nil {
		return perhaps
	}
	result := route.match(s.target)
	// A batch is no way round a rule that forbids one of its parts.
	if result == no && s.Effect == operation.Writes && s.Path != "" && r.Then == Deny {
		return min(perhaps, route.match(newTarget(s.target.origin, s.Path, s.Methods)))
	}
	return result
}

// apply returns the ruling of a rule that matched. The owner keeps apart the
// once keys of like rules in different places.
func (r Rule) apply(owner string, s subject) Ruling {
	set := s.fieldsFor(r)
	ruling := Ruling{Verdict: r.Then, Reason: ReasonRule, Rule: &r, Ignore: r.Ignore}
	switch r.Then {
	case Read:
		ruling.Message = fmt.Sprintf("the rule at %s says that it changes nothing", r.place())
	case Allow:
		ruling.Message = fmt.Sprintf("the rule at %s allows it", r.place())
	case Approve:
		ruling.Message = fmt.Sprintf("the rule at %s asks for approval", r.place())
	default:
		return r.deny(ReasonRule, fmt.Sprintf("the rule at %s denies %s", r.place(), r),
			"That rule would need then: approve or allow")
	}
	for _, c := range r.Require {
		if problem := c.unmet(set); problem != "" {
			return r.deny(ReasonRequire, problem,
				"Correct the form and submit again; require is set by the rule at "+r.place())
		}
	}
	ruling = r.evaluate(s, ruling)
	if !r.Once.On || ruling.Verdict == Deny {
		return ruling
	}
	items, ok := set.Operations(r.Once.Per)
	if !ok {
		return r.deny(ReasonOnce, fmt.Sprintf("it has more than %d items", fields.MaxOperations),
			"Send fewer at a time")
	}
	for _, item := range items {
		key := []string{owner, r.String()}
		if r.Step != "" { // it stays the same step if its rule is reworded
			key = []string{owner, "step", r.Step}
		}
		for _, path := range r.Once.Per {
			value, problem := single(item, path)
			if problem != "" {
				return r.deny(ReasonOnce, problem, "once needs exactly one value of it, by the rule at "+r.place())
			}
			if number, ok := fields.Number(value); ok {
				value = number.RatString()
			}
			key = append(key, path, strings.TrimSpace(value))
		}
		use := onceUse{key: digest(key...)[:32], rule: &r, by: s.shareIndex}
		if len(r.Operation) > 0 {
			use.by = s.operationIndex
		}
		ruling.OnceKeys, ruling.uses = append(ruling.OnceKeys, use.key), append(ruling.uses, use)
	}
	return ruling
}

func (r Rule) deny(reason Reason, message, remedy string) Ruling {
	return Ruling{Verdict: Deny, Reason: reason, Rule: &r, Message: message, Remedy: remedy}
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:])
}
