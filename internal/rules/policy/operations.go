package policy

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"belay/internal/rules/expr"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

// Globs are the names of operations, in which * stands for any text.
type Globs []string

// UnmarshalNode implements yamlfile.Unmarshaler.
func (g *Globs) UnmarshalNode(n *yamlfile.Node) error {
	items := []*yamlfile.Node{n}
	if n.Kind == yamlfile.List && len(n.Items) > 0 {
		items = n.Items
	}
	for _, item := range items {
		if item.Kind == yamlfile.List || item.Kind == yamlfile.Map || item.Kind == yamlfile.Null ||
			strings.TrimSpace(item.Text) == "" {
			return item.Errorf("operation must be a name or a list of names").
				WithHint(`Write operation: order.create, or ["query.*", "*.search"]`)
		}
		*g = append(*g, item.Text)
	}
	return nil
}

func (g Globs) validate() error {
	if slices.ContainsFunc(g, func(glob string) bool { return strings.Contains(glob, "{{") }) {
		return errors.New("an input cannot choose an operation")
	}
	return nil
}

// Match reports whether one of the globs matches the whole name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool { return matchGlob(strings.Split(glob, "*"), name) })
}

// resembles reports whether a lenient server may take the name for one that matches.
func (g Globs) resembles(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	return slices.ContainsFunc(g, func(glob string) bool {
		return matchGlob(strings.Split(strings.ToLower(glob), "*"), name)
	})
}

func (g Globs) fit(o operation.Operation, request fields.Set) fit {
	switch {
	case request.Unreadable != "":
		return perhaps
	case share(o.Names, g.Match) == yes:
		return yes
	case slices.ContainsFunc(o.Names, g.resembles):
		return perhaps
	case slices.ContainsFunc(o.Hints, g.resembles) && !slices.Contains(g, "*"):
		return perhaps
	}
	return no
}

// subject is one operation as rules see it.
type subject struct {
	operation.Operation
	target  target
	control Control
	// share is its part of the request's fields, by their paths in the whole request.
	share fields.Set
	// The places in the request of the operation and of its share.
	operationIndex, shareIndex int
	// scope gives what expressions see of it.
	scope func() expr.Scope
}

// fieldsFor returns the fields that a rule's conditions name. A rule with an operation sees that operation's own.
func (s subject) fieldsFor(r Rule) fields.Set {
	hasConditions := len(r.When)+len(r.Require)+len(r.Once.Per) > 0
	if len(r.Operation) == 0 || !hasConditions || s.share.Unreadable != "" {
		return s.share
	}
	return s.Fields()
}

// Judged is an operation of a request, with the verdict on it alone.
type Judged struct {
	operation.Operation
	Verdict Verdict
	// ReadName is what the operator records to say that it only reads, or "" if a rule decides on it.
	ReadName string
}

// IsChallenge reports whether the error in the reply to a sign-in only asks for the next credential.
func (j Judged) IsChallenge(words string) bool {
	const (
		credentials lexicon = `password passcode passphrase code otp totp mfa 2fa factor`
		refusals    lexicon = `wrong invalid incorrect bad fail failed failure denied expired locked unknown not no
			mismatch too`
	)
	said := newPhrase(words)
	return senseOf(j.Name()) == signingIn && credentials.has(said) && !refusals.has(said)
}

// readName is the name under which an operation can be known to read. One that has none goes by method and path.
func (s subject) readName() string {
	if len(s.Names) > 0 {
		return strings.Join(s.Names, "|")
	}
	return strings.Join(s.target.methods, "|") + " " + s.target.path
}

func knownRead(name string) Ruling {
	return Ruling{Verdict: Read, Reason: ReasonKnownRead,
		Message: "the operator said that " + brief(name) + " only reads"}
}

// speaksForItself reports whether the operation is a call of a protocol, where the name says all.
// A form's action is one field among others, and is weighed with them.
func (s subject) speaksForItself() bool {
	return s.Protocol != "" && s.Protocol != operation.FormAction && s.Protocol != operation.JSONAction
}

// sense is the strictest sense of the operation's names.
func (s subject) sense() sense {
	result := reading
	for _, name := range s.Names {
		result = max(result, senseOf(name))
	}
	if s.Command != "" && (result != writing || s.Protocol == operation.JSONRPC) {
		result = senseOf(s.Command)
	}
	if slices.ContainsFunc(s.Hints, leadsWithWrite) {
		return writing
	}
	return result
}

// judgeCall is the default judgement of a protocol's operation.
func judgeCall(s subject, cause Cause) Ruling {
	name := "the operation " + brief(s.Label())
	if s.Effect == operation.Reads && !slices.ContainsFunc(s.Hints, leadsWithWrite) {
		return harmless(Read, "a query")
	}
	meaning := s.sense()
	if s.Effect == operation.Writes && s.Protocol == operation.GraphQL && meaning != writing && isAnalytics(s.Name()) {
		return harmless(Allow, "analytics")
	}
	switch {
	case meaning == writing, s.Effect == operation.Writes && (meaning != signingIn || s.Protocol != operation.GraphQL):
		return risky(cmp.Or(consequence(newPhrase(lastName(s.Name()))), "change something"), name)
	case meaning == unknownVerb, meaning == validating && cause != CauseTyping:
		return Ruling{Verdict: Approve, Reason: ReasonUnclassified,
			Message: "nothing shows " + name + " to be harmless"}
	case !slices.Equal(s.target.methods, []string{"POST"}):
		return risky("change something", "its method")
	case leadsWithWrite(path.Base(fields.Unescape(s.target.path))):
		return risky("change something", "the request")
	case slices.ContainsFunc(s.share.Fields, func(f fields.Field) bool { return f.File != nil }):
		return risky("send a file", "its fields")
	case meaning == signingIn:
		return harmless(Allow, "a sign-in")
	case meaning == signalling:
		return Ruling{Verdict: Read, Reason: ReasonUpkeep, Message: "it looks like a heartbeat"}
	case meaning == keepingLayout:
		return Ruling{Verdict: Allow, Reason: ReasonUpkeep, Message: "it looks like saving the page's layout"}
	}
	return harmless(Read, "a read")
}

func lastName(name string) string { return name[strings.LastIndexAny(name, "./$:")+1:] }

func isAnalytics(name string) bool {
	p := newPhrase(lastName(name))
	return analyticsRequests.names(p) && consequence(p) == "" && !submits.has(p)
}
