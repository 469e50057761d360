package policy

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"belay/internal/op"
	"belay/internal/rules/expr"
	"belay/internal/rules/operation"
	"belay/internal/rules/yamlfile"
)

// Facts are what a rule's expressions know beside the request. The zero Facts knows nothing.
type Facts struct {
	// Kept gives the values that the run has kept from replies. It is asked only if an expression is evaluated.
	Kept  func() map[string]any
	Page  []op.Field // its key fields, as the action found them
	Names expr.Namer
}

// StepUse is a step of a transaction that a request carries out.
type StepUse struct {
	Rule *Rule
	// Operation is its place among the request's operations.
	Operation int

	scope expr.Scope
}

// variables are the names that every expression may use.
func variables() []string { return []string{"input", "kept", "body", "query", "path", "files", "page"} }

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`) })

// Expressions lists all of the rule's.
func (r Rule) Expressions() []*expr.Expr {
	var all []*expr.Expr
	for _, named := range slices.Concat(r.Let, r.Show, r.Keep) {
		all = append(all, named.Expr)
	}
	for i := range r.Check {
		all = append(all, &r.Check[i])
	}
	return all
}

// checkExpressions refuses one that uses a name which it cannot see.
func (r Rule) checkExpressions() error {
	known := variables()
	for _, let := range r.Let {
		if !identifier().MatchString(let.Name) || slices.Contains(known, let.Name) || let.Name == "reply" {
			return (&yamlfile.Node{File: r.File, Line: let.Expr.Line}).
				Errorf("let cannot define %s", op.Quote(let.Name)).
				WithHint("Use a new name of letters, digits and _")
		}
		if err := let.Expr.Check(known, false); err != nil {
			return err
		}
		known = append(known, let.Name)
	}
	for i := range r.Check {
		if err := r.Check[i].Check(known, true); err != nil {
			return err
		}
	}
	for _, show := range r.Show {
		if err := show.Expr.Check(known, false); err != nil {
			return err
		}
	}
	for _, keep := range r.Keep {
		if !identifier().MatchString(keep.Name) {
			return (&yamlfile.Node{File: r.File, Line: keep.Expr.Line}).
				Errorf("keep cannot define %s", op.Quote(keep.Name)).WithHint("Use letters, digits and _")
		}
		if err := keep.Expr.Check(append(slices.Clip(known), "reply"), false); err != nil {
			return err
		}
	}
	return nil
}

// checkStep refuses a rule whose step, approved_with or keep could never do what it says.
func (r Rule) checkStep() error {
	at := &yamlfile.Node{File: r.File, Line: r.Line}
	switch {
	case r.Step == "" && (r.ApprovedWith != "" || len(r.Keep) > 0):
		return at.Errorf("approved_with and keep belong to a step").WithHint("Add step: NAME")
	case r.Step == "":
		return nil
	case r.Then == Read || r.Then == Deny:
		return at.Errorf("a step is a write that is sent, so it cannot have then: %s", r.Then).
			WithHint("Write then: approve or allow")
	case r.beforeAction():
		return at.Errorf("a step needs a request or an operation, whose reply says that it has happened")
	case len(r.Once.Per) > 0:
		return at.Errorf("a step goes once for the task's key, not once for each value").WithHint("Remove once")
	case r.ApprovedWith != "" && r.Then != Approve:
		return at.Errorf("approved_with needs then: approve")
	}
	return nil
}

// expressionScope is what expressions see of one operation, whose request's path has the given segments.
func (s Scope) expressionScope(facts Facts, call operation.Call, o operation.Operation, segments []string) expr.Scope {
	input, kept := json.RawMessage("{}"), map[string]any{}
	if s.Task != nil && s.Task.Inputs != nil {
		input = s.Task.Inputs
	}
	if facts.Kept != nil {
		kept = facts.Kept()
	}
	files := []any{}
	for _, f := range call.Fields.Fields {
		if f.File != nil {
			files = append(files, map[string]any{"name": f.File.Name, "size": f.File.Size, "sha256": f.File.SHA256})
		}
	}
	path := []any{}
	for _, segment := range segments {
		path = append(path, segment)
	}
	return expr.NewScope(facts.Names).
		With("input", expr.FromJSON(input)).
		With("kept", expr.Of(kept)).
		With("body", expr.FromFields(o.Body)).
		With("query", expr.FromFields(o.Query)).
		With("path", expr.Of(path)).
		With("files", expr.Of(files)).
		With("page", expr.Of(byLabel(facts.Page)))
}

// byLabel gives a label that the page has twice, with different values, the list of both.
func byLabel(page []op.Field) map[string]any {
	all := map[string][]any{}
	for _, f := range page {
		if !slices.Contains(all[f.Name], any(f.Value)) {
			all[f.Name] = append(all[f.Name], f.Value)
		}
	}
	labelled := map[string]any{}
	for label, values := range all {
		labelled[label] = values
		if len(values) == 1 {
			labelled[label] = values[0]
		}
	}
	return labelled
}

// evaluate adds the rule's expressions to its ruling. One that is false, or cannot be evaluated, denies.
func (r Rule) evaluate(s subject, ruling Ruling) Ruling {
	if len(r.Let)+len(r.Check)+len(r.Show) == 0 && r.Step == "" {
		return ruling
	}
	unmet := func(line int, cause error) Ruling {
		return r.deny(ReasonCheck, cause.Error(),
			fmt.Sprintf("Correct the form and submit again; this is set at %s line %d", r.File, line))
	}
	if len(r.Check) > 0 && s.share.Unreadable != "" {
		return unmet(r.Line, fmt.Errorf("its body cannot be checked, as %s", s.share.Unreadable))
	}
	scope := s.scope()
	for _, let := range r.Let {
		value, err := let.Expr.Eval(scope)
		if err != nil {
			return unmet(let.Expr.Line, err)
		}
		scope = scope.With(let.Name, value)
	}
	for i := range r.Check {
		if err := r.Check[i].Holds(scope); err != nil {
			return unmet(r.Check[i].Line, err)
		}
	}
	for _, show := range r.Show {
		value, err := show.Expr.Eval(scope)
		if err != nil {
			return unmet(show.Expr.Line, err)
		}
		ruling.Shown = append(ruling.Shown, show.Expr.Shown(show.Name, value))
	}
	if r.Step != "" {
		ruling.Steps = []StepUse{{Rule: &r, Operation: s.operationIndex, scope: scope}}
		ruling.ApprovedWith = r.ApprovedWith
	}
	return ruling
}

// Keep evaluates the step's keep on its reply. It gives all the values or none.
func (u StepUse) Keep(outcome operation.Outcome) (map[string]any, error) {
	reply := map[string]any{"status": outcome.Status, "location": outcome.Location, "json": expr.FromJSON(outcome.JSON)}
	scope, kept := u.scope.With("reply", expr.Of(reply)), map[string]any{}
	for _, keep := range u.Rule.Keep {
		value, err := keep.Expr.Eval(scope)
		if err != nil {
			return nil, err
		}
		if value.IsNull() { // it would equal any field that a later request leaves null
			return nil, fmt.Errorf("%s is null", keep.Expr)
		}
		kept[keep.Name] = value.Native()
	}
	return kept, nil
}

// Steps lists the rules that are steps, in the order in which they go.
func Steps(rules []Rule) []Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Step == "" })
}

// UsesNames reports whether any rule of the session calls name().
func (s Scope) UsesNames() bool {
	return slices.ContainsFunc(s.rules(s.allSites()), func(r Rule) bool {
		return slices.ContainsFunc(r.Expressions(), (*expr.Expr).UsesNames)
	})
}
