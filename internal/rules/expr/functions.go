package expr

import (
	"errors"
	"math/big"
	"reflect"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// namerVariable carries a scope's Namer to name(), which a macro passes it to.
const namerVariable = "__names__"

func functions() []cel.EnvOption {
	one, two := []*cel.Type{cel.DynType}, []*cel.Type{cel.DynType, cel.DynType}
	three := []*cel.Type{cel.DynType, cel.StringType, cel.DynType}
	passNamer := func(factory cel.MacroExprFactory, _ ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		return factory.NewCall("__name__", factory.NewIdent(namerVariable), args[0], args[1]), nil
	}
	asText := func(val ref.Val) ref.Val { return val.ConvertToType(types.StringType) }
	return []cel.EnvOption{
		cel.Function("decimal", cel.Overload("decimal", one, cel.DynType, cel.UnaryBinding(toDecimal))),
		cel.Function("sum", cel.Overload("sum", one, cel.DynType, cel.UnaryBinding(sum))),
		cel.Function("rows", cel.Overload("rows", two, cel.DynType, cel.BinaryBinding(rows))),
		cel.Function("string",
			cel.Overload("decimal_to_string", []*cel.Type{decimalType}, cel.StringType, cel.UnaryBinding(asText))),
		cel.Variable(namerVariable, cel.DynType),
		cel.Macros(cel.GlobalMacro("name", 2, passNamer)),
		cel.Function("__name__", cel.Overload("name", three, cel.StringType, cel.FunctionBinding(name))),
	}
}

func toDecimal(val ref.Val) ref.Val {
	number, ok := asDecimal(val)
	if text, isText := val.(types.String); isText {
		number, ok = parseDecimal(string(text))
	}
	if !ok {
		return types.NewErr("%s is not a plain number", Value{val}.brief())
	}
	return number
}

func sum(val ref.Val) ref.Val {
	list, ok := val.(traits.Lister)
	if !ok {
		return types.NewErr("sum needs a list")
	}
	var total ref.Val = decimal{rat: new(big.Rat)}
	every(list, func(_ int, item ref.Val) bool {
		total = calculate(operators.Add, total, item)
		return !types.IsError(total)
	})
	return total
}

func name(args ...ref.Val) ref.Val {
	names, _ := args[0].(namer)
	kind, _ := args[1].(types.String)
	id, isText := args[2].(types.String)
	if number, isNumber := asDecimal(args[2]); isNumber {
		id = types.String(number.rat.RatString())
	} else if !isText {
		return types.NewErr("%s is not an id", Value{args[2]}.brief())
	}
	if names.ask == nil {
		return types.NewErr("no names are known here")
	}
	found, err := names.ask(string(kind), string(id))
	if err != nil {
		return types.WrapErr(err)
	}
	return text(found)
}

// namer is a Namer as a CEL value, with which an expression can do nothing.
type namer struct{ ask Namer }

func (namer) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }
func (namer) ConvertToType(ref.Type) ref.Val            { return types.NoSuchOverloadErr() }
func (namer) Equal(ref.Val) ref.Val                     { return types.False }
func (namer) Type() ref.Type                            { return types.NewOpaqueType("names") }
func (namer) Value() any                                { return nil }
