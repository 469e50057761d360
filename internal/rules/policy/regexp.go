package policy

import (
	"fmt"
	"regexp/syntax"
)

// MaxPatternGrowth bounds the steps that a pattern's counted repeats and large classes add to it once compiled.
const MaxPatternGrowth = 10_000

// CheckPattern refuses a pattern that is not RE2, or that would be costly to compile, and gives its growth.
func CheckPattern(pattern string) (growth int, err error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	steps, classes := weigh(parsed)
	if growth = max(steps+classes-len(pattern), 0); growth > MaxPatternGrowth {
		return growth, fmt.Errorf(
			"this pattern is too costly: its repeats come to more than %d steps; write * or + in place of a large count",
			MaxPatternGrowth)
	}
	return growth, nil
}

// weigh counts classes apart, as the copies that a repeat makes share them.
func weigh(re *syntax.Regexp) (steps, classes int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune), 0
	case syntax.OpCharClass:
		return 1, len(re.Rune) / 16
	default:
	}
	for _, sub := range re.Sub {
		moreSteps, moreClasses := weigh(sub)
		steps, classes = steps+moreSteps, classes+moreClasses
	}
	if re.Op == syntax.OpRepeat {
		steps *= max(re.Min, re.Max, 1)
	}
	return steps + 1, classes
}
