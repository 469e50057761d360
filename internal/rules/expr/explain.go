package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"belay/internal/rules/policy/fields"
	"belay/internal/rules/redact"
)

// maxExplained is how many values a failure shows.
const maxExplained = 6

// explain lists the operands of the calls that went wrong, as ": a is 1, b is 2".
// Inside all(), they are those of the item at which it stopped.
func (e *Expr) explain(s Scope) string {
	env, _ := environment() // e was parsed in it
	program, err := env.Program(e.ast, cel.CustomDecoratorV2(exactOperators), cel.CostLimit(MaxCost),
		cel.EvalOptions(cel.OptTrackState))
	if err != nil {
		return ""
	}
	_, details, _ := program.Eval(s.variables)
	if details == nil || details.State() == nil {
		return ""
	}
	state, tree := details.State(), e.ast.NativeRep()
	var seen []string
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		if val, ok := state.Value(node.ID()); !ok || node.Kind() != ast.CallKind || val != types.False &&
			!types.IsError(val) {
			return
		}
		operands := node.AsCall().Args()
		if node.AsCall().IsMemberFunction() {
			operands = append([]ast.Expr{node.AsCall().Target()}, operands...)
		}
		for _, operand := range operands {
			val, ok := state.Value(operand.ID())
			text, err := cel.ExprToString(operand, tree.SourceInfo())
			if !ok || err != nil || types.IsUnknownOrError(val) || operand.Kind() == ast.LiteralKind ||
				isInternal(text) {
				continue
			}
			shown := Value{val}.brief()
			if fields.Sensitive(text) {
				shown = redact.Mask
			}
			isLogic := val.Type() == types.BoolType && operand.Kind() != ast.SelectKind
			line := text + " is " + shown
			if !isLogic && text != "decimal("+shown+")" && !slices.Contains(seen, line) {
				seen = append(seen, line)
			}
		}
	}))
	if len(seen) == 0 {
		return ""
	}
	return ": " + strings.Join(seen[:min(len(seen), maxExplained)], ", ")
}

// isInternal reports whether an operand is one that a macro has added.
func isInternal(text string) bool {
	return strings.HasPrefix(text, "@") || strings.HasPrefix(text, "__")
}
