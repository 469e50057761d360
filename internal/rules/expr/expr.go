// Package expr compiles and evaluates the CEL expressions of rules, with exact numbers and a bound on their cost.
// A number from a request or a reply must never pass through a float.
package expr

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"belay/internal/op"
	"belay/internal/rules/yamlfile"
)

const (
	// MaxCost bounds one evaluation, in CEL's units: about one for each operation.
	MaxCost = 1_000_000
	// MaxLength is the most characters in one expression.
	MaxLength = 4000
)

// Expr is an expression from a file. It is safe for concurrent use.
type Expr struct {
	Source string `json:"source"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`

	column  int // where Source begins on its line, or 0 if that is not known
	ast     *cel.Ast
	program cel.Program
}

// UnmarshalNode implements yamlfile.Unmarshaler. Check is a separate step, as it needs the names around it.
func (e *Expr) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind == yamlfile.Map || n.Kind == yamlfile.List || strings.TrimSpace(n.Text) == "" {
		return n.Errorf("this must be an expression").
			WithHint(`Put it in single quotes if it starts with [ or {, or has ": " in it`)
	}
	*e = Expr{Source: n.Text, File: n.File, Line: n.Line, column: n.Column}
	return e.parse()
}

// UnmarshalJSON reads a stored expression, which was checked when its file was read.
func (e *Expr) UnmarshalJSON(data []byte) error {
	type plain Expr
	if err := json.Unmarshal(data, (*plain)(e)); err != nil {
		return err
	}
	return e.parse()
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		ext.Strings(), ext.Lists(), ext.TwoVarComprehensions(),
		cel.EnableMacroCallTracking(), cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(MaxLength),
	}
	return cel.NewEnv(append(options, functions()...)...)
})

func (e *Expr) parse() error {
	env, err := environment()
	if err != nil {
		return err
	}
	parsed, issues := env.Parse(e.Source)
	if issues.Err() != nil {
		return e.badExpression(issues.Errors()[0])
	}
	e.ast = parsed
	e.program, err = env.Program(parsed, cel.CustomDecoratorV2(exactOperators), cel.CostLimit(MaxCost))
	if err != nil {
		return e.at().Errorf("%v", err)
	}
	return nil
}

func (e *Expr) at() *yamlfile.Node { return &yamlfile.Node{File: e.File, Line: e.Line} }

// Check refuses an expression that uses a name other than variables, or that could never be evaluated.
// A condition must also be able to give true or false.
func (e *Expr) Check(variables []string, isCondition bool) error {
	env, err := environment()
	if err != nil {
		return err
	}
	var declared []cel.EnvOption
	for _, name := range variables {
		declared = append(declared, cel.Variable(name, cel.DynType))
	}
	env, err = env.Extend(declared...)
	if err != nil {
		return e.at().Errorf("%v", err)
	}
	checked, issues := env.Compile(e.Source)
	for _, issue := range issues.Errors() {
		if !mixedNumbers().MatchString(issue.Message) {
			return e.badExpression(issue).WithHint("It can use: %s", strings.Join(variables, ", "))
		}
	}
	if checked == nil {
		return nil
	}
	if kind := checked.OutputType(); isCondition && kind != cel.BoolType && kind != cel.DynType {
		return e.at().Errorf("%s gives %s, and a check must be true or false", e, kind).
			WithHint("Compare it with == or <=")
	}
	return nil
}

// mixedNumbers matches CEL's objection to an int beside a double, which exactOperators can take.
var mixedNumbers = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`overload for '_(==|!=|[-+*/])_' applied to '\((u?int|double), (u?int|double)\)'`)
})

func (e *Expr) badExpression(issue *cel.Error) *op.Error {
	cause := strings.TrimSuffix(issue.Message, " (in container '')")
	return e.errorAt(issue.Location, op.Printable(op.Clip(cause, 200))).WithHint("Expressions are CEL")
}

func (e *Expr) errorAt(place common.Location, cause string) *op.Error {
	line, column := max(place.Line(), 1), max(place.Column(), 0)
	where := fmt.Sprintf("column %d", e.column+column)
	if e.column == 0 || line > 1 {
		where = fmt.Sprintf("column %d of the expression's line %d", column+1, line)
	}
	return e.at().Errorf("%s: %s", where, cause)
}

// String is the expression on one line.
func (e *Expr) String() string { return strings.Join(strings.Fields(e.Source), " ") }

// UsesNames reports whether the expression calls name().
func (e *Expr) UsesNames() (uses bool) {
	ast.PreOrderVisit(e.ast.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		uses = uses || node.Kind() == ast.IdentKind && node.AsIdent() == namerVariable
	}))
	return uses
}

// Reads reports whether the expression has variable.name in it.
func (e *Expr) Reads(variable, name string) (reads bool) {
	ast.PreOrderVisit(e.ast.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		reads = reads || node.Kind() == ast.SelectKind && node.AsSelect().FieldName() == name &&
			node.AsSelect().Operand().Kind() == ast.IdentKind && node.AsSelect().Operand().AsIdent() == variable
	}))
	return reads
}

// CheckMembers refuses an expression that reads variable.NAME for a name that is none of the known ones.
func (e *Expr) CheckMembers(variable string, known []string) (err error) {
	ast.PreOrderVisit(e.ast.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if err != nil || node.Kind() != ast.SelectKind {
			return
		}
		of, name := node.AsSelect().Operand(), node.AsSelect().FieldName()
		if of.Kind() == ast.IdentKind && of.AsIdent() == variable && !slices.Contains(known, name) {
			column := e.ast.NativeRep().SourceInfo().GetStartLocation(of.ID())
			err = e.errorAt(column, "there is no "+variable+"."+name).
				WithHint("%s has: %s", variable, cmp.Or(strings.Join(known, ", "), "nothing"))
		}
	}))
	return err
}

// Value is what an expression gives.
type Value struct{ val ref.Val }

// Scope is the variables that expressions see. With gives a new one, and leaves it as it is.
type Scope struct{ variables map[string]any }

// Namer says what the site calls an id of some kind.
type Namer func(kind, id string) (string, error)

// NewScope returns a scope in which name() asks names, which may be nil.
func NewScope(names Namer) Scope { return Scope{map[string]any{namerVariable: namer{names}}} }

// With adds a variable.
func (s Scope) With(name string, v Value) Scope {
	variables := maps.Clone(s.variables)
	variables[name] = v.val
	return Scope{variables}
}

// Eval evaluates the expression. An error says what it saw.
func (e *Expr) Eval(s Scope) (Value, error) {
	val, _, err := e.program.Eval(s.variables)
	switch {
	case err != nil && strings.Contains(err.Error(), "cost limit"):
		return Value{}, fmt.Errorf("%s costs too much to evaluate", e)
	case err != nil:
		return Value{}, errors.New(e.String() + " cannot be evaluated: " + op.Clip(err.Error(), 300) + e.explain(s))
	}
	return Value{val}, nil
}

// Holds is nil if the expression is true. Otherwise it says what it saw.
func (e *Expr) Holds(s Scope) error {
	v, err := e.Eval(s)
	switch {
	case err != nil:
		return err
	case v.val == types.True:
		return nil
	case v.val == types.False:
		return errors.New(e.String() + " is false" + e.explain(s))
	}
	return fmt.Errorf("%s is %s, not true or false", e, v.brief())
}
