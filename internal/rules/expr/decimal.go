package expr

import (
	"errors"
	"math/big"
	"reflect"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"belay/internal/rules/policy/fields"
)

const (
	// maxBits bounds a decimal, so that repeated products cannot fill the memory.
	maxBits = 4096
	// repeatingPlaces is how many places are shown of a quotient that has no end.
	repeatingPlaces = 6
)

var decimalType = types.NewOpaqueType("decimal")

// decimal is an exact number. places is how many it was written with, which only affects how it is shown.
type decimal struct {
	rat    *big.Rat
	places int
}

func parseDecimal(text string) (decimal, bool) {
	rat, ok := fields.Number(text)
	_, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	if strings.ContainsAny(text, "eE") {
		fraction = ""
	}
	return decimal{rat, len(fraction)}, ok
}

// asDecimal takes any number. A double can only have come from a literal, whose shortest spelling is what was written.
func asDecimal(val ref.Val) (decimal, bool) {
	switch n := val.(type) {
	case decimal:
		return n, true
	case types.Int:
		return decimal{rat: new(big.Rat).SetInt64(int64(n))}, true
	case types.Uint:
		return decimal{rat: new(big.Rat).SetUint64(uint64(n))}, true
	case types.Double:
		return parseDecimal(strconv.FormatFloat(float64(n), 'g', -1, 64))
	}
	return decimal{}, false
}

func (d decimal) String() string {
	places, exact := d.rat.FloatPrec()
	if !exact {
		places = repeatingPlaces
	}
	return d.rat.FloatString(max(places, d.places))
}

func (d decimal) arithmetic(operator string, other decimal) ref.Val {
	result := decimal{new(big.Rat), max(d.places, other.places)}
	switch operator {
	case operators.Add:
		result.rat.Add(d.rat, other.rat)
	case operators.Subtract:
		result.rat.Sub(d.rat, other.rat)
	case operators.Multiply:
		result.rat.Mul(d.rat, other.rat)
	default:
		if other.rat.Sign() == 0 {
			return types.NewErr("division by zero")
		}
		result.rat.Quo(d.rat, other.rat)
	}
	if result.rat.Num().BitLen()+result.rat.Denom().BitLen() > maxBits {
		return types.NewErr("the number is too long")
	}
	return result
}

// ConvertToNative implements ref.Val.
func (decimal) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a decimal has no exact native form")
}

// ConvertToType implements ref.Val.
func (d decimal) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.StringType:
		return types.String(d.String())
	case types.TypeType:
		return decimalType
	}
	return types.NewErr("a decimal cannot become %s", to.TypeName())
}

// Equal implements ref.Val.
func (d decimal) Equal(other ref.Val) ref.Val { return types.Bool(equal(d, other)) }

// Type implements ref.Val.
func (decimal) Type() ref.Type { return decimalType }

// Value implements ref.Val.
func (d decimal) Value() any { return d.rat }
