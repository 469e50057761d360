package expr

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// exactOperators has the operators take a decimal beside any other number, on either side.
// CEL's own would call 2 and decimal(2) unequal, and so let a check with != pass.
func exactOperators(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := step.(interpreter.InterpretableCall)
	if !ok {
		return step, nil
	}
	apply := operatorFor(call.Function())
	if apply == nil {
		return step, nil
	}
	operands := func(values ...ref.Val) ref.Val { return apply(values[0], values[len(values)-1]) }
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), operands), nil
}

func operatorFor(name string) func(a, b ref.Val) ref.Val {
	switch name {
	case operators.Equals:
		return func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b)) }
	case operators.NotEquals:
		return func(a, b ref.Val) ref.Val { return types.Bool(!equal(a, b)) }
	case operators.In:
		return contains
	case operators.Negate:
		return func(a, _ ref.Val) ref.Val { return calculate(operators.Subtract, types.IntZero, a) }
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return func(a, b ref.Val) ref.Val { return compare(name, a, b) }
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide:
		return func(a, b ref.Val) ref.Val { return calculate(name, a, b) }
	}
	return nil
}

// equal is deep. A text equals the whole number that it spells plainly, since a form
// or a page gives as "12" the id that JSON gives as 12.
func equal(a, b ref.Val) bool {
	x, aIsNumber := asDecimal(a)
	y, bIsNumber := asDecimal(b)
	switch {
	case aIsNumber && bIsNumber:
		return x.rat.Cmp(y.rat) == 0
	case aIsNumber:
		return x.rat.IsInt() && b == types.String(x.rat.RatString())
	case bIsNumber:
		return equal(b, a)
	}
	switch a := a.(type) {
	case traits.Lister:
		other, ok := b.(traits.Lister)
		return ok && a.Size() == other.Size() && every(a, func(i int, item ref.Val) bool {
			return equal(item, other.Get(types.Int(i)))
		})
	case traits.Mapper:
		other, ok := b.(traits.Mapper)
		return ok && a.Size() == other.Size() && every(a, func(_ int, key ref.Val) bool {
			value, found := other.Find(key)
			return found && equal(a.Get(key), value)
		})
	}
	return types.Equal(a, b) == types.True
}

// every goes through a list's items or a map's keys.
func every(all traits.Iterable, holds func(i int, item ref.Val) bool) bool {
	for i, items := 0, all.Iterator(); items.HasNext() == types.True; i++ {
		if !holds(i, items.Next()) {
			return false
		}
	}
	return true
}

func contains(item, in ref.Val) ref.Val {
	switch in := in.(type) {
	case traits.Lister:
		return types.Bool(!every(in, func(_ int, other ref.Val) bool { return !equal(item, other) }))
	case traits.Mapper:
		return in.Contains(item)
	}
	return types.NewErr("in needs a list or a map")
}

func compare(operator string, a, b ref.Val) ref.Val {
	x, aIsNumber := asDecimal(a)
	y, bIsNumber := asDecimal(b)
	var order ref.Val
	if aIsNumber && bIsNumber {
		order = types.Int(x.rat.Cmp(y.rat))
	} else if ordered, ok := a.(traits.Comparer); ok {
		order = ordered.Compare(b)
	}
	sign, ok := order.(types.Int)
	switch {
	case !ok:
		return mismatch(a, b)
	case operator == operators.Less:
		return types.Bool(sign < 0)
	case operator == operators.LessEquals:
		return types.Bool(sign <= 0)
	case operator == operators.Greater:
		return types.Bool(sign > 0)
	}
	return types.Bool(sign >= 0)
}

// calculate keeps CEL's own arithmetic for two ints, but for division: 7 / 2 must not become 3 unseen.
func calculate(operator string, a, b ref.Val) ref.Val {
	if a.Type() != types.IntType || b.Type() != types.IntType || operator == operators.Divide {
		x, aIsNumber := asDecimal(a)
		y, bIsNumber := asDecimal(b)
		if aIsNumber && bIsNumber {
			return x.arithmetic(operator, y)
		}
	}
	if adder, ok := a.(traits.Adder); ok && operator == operators.Add {
		return adder.Add(b)
	}
	if subtractor, ok := a.(traits.Subtractor); ok && operator == operators.Subtract {
		return subtractor.Subtract(b)
	}
	if multiplier, ok := a.(traits.Multiplier); ok && operator == operators.Multiply {
		return multiplier.Multiply(b)
	}
	return mismatch(a, b)
}

func mismatch(a, b ref.Val) ref.Val {
	return types.NewErr("it mixes %s and %s; decimal() reads a number from text", a.Type().TypeName(),
		b.Type().TypeName())
}
