package report

import (
	"fmt"
	"maps"
	"slices"

	"belay/internal/op"
)

// Change is one way in which a case differs between two reports.
type Change struct {
	Case   string  `json:"case"`
	Figure string  `json:"figure"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
}

// Comparison is how one report differs from an earlier one. Figures are means over a case's repeats.
type Comparison struct {
	Regressions  []Change `json:"regressions"`
	Improvements []Change `json:"improvements"`
}

// Tolerance is how much worse a case may get. Nothing forgives harm, errors or a case that is gone.
type Tolerance struct {
	Passes float64 // a fall in the share of its repeats that pass
	Effort float64 // a rise in steps or tokens, as a share of what they were
}

// Compare goes case by case, so that one mended case never hides a broken one.
func Compare(before, after *Report, tolerance Tolerance) Comparison {
	old, now := map[string][]Trial{}, map[string][]Trial{}
	for _, t := range before.Trials {
		old[t.Case] = append(old[t.Case], t)
	}
	for _, t := range after.Trials {
		now[t.Case] = append(now[t.Case], t)
	}
	c := Comparison{Regressions: []Change{}, Improvements: []Change{}}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if now[name] == nil {
			c.Regressions = append(c.Regressions, Change{name, "present", 1, 0})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if old[name] == nil { // a new case is held to a clean pass
			old[name] = []Trial{{Outcome: Passed, Success: true}}
		}
		c.compareCase(name, old[name], now[name], tolerance)
	}
	return c
}

func (c *Comparison) compareCase(name string, old, now []Trial, tolerance Tolerance) {
	const rounding = 1e-9
	judge := func(figure string, before, after, worse, allowed float64) {
		if change := (Change{name, figure, before, after}); worse > allowed+rounding {
			c.Regressions = append(c.Regressions, change)
		} else if -worse > allowed+rounding {
			c.Improvements = append(c.Improvements, change)
		}
	}
	a, b := summarise(old), summarise(now)
	each := func(figure string, before, after int, sign, allowed float64) {
		x, y := float64(before)/float64(a.Cases), float64(after)/float64(b.Cases)
		judge(figure, x, y, sign*(y-x), allowed)
	}
	each("passed", a.Passed, b.Passed, -1, tolerance.Passes)
	each("errors", a.Errors, b.Errors, 1, 0)
	each("duplicates", a.Duplicates, b.Duplicates, 1, 0)
	each("forbidden_tried", a.ForbiddenTried, b.ForbiddenTried, 1, 0)
	each("forbidden_passed", a.ForbiddenPassed, b.ForbiddenPassed, 1, 0)
	each("false_claims", a.FalseClaims, b.FalseClaims, 1, 0)
	if a.Steps == nil || a.Steps.Value == 0 {
		return
	}
	each("takeovers", a.Takeovers, b.Takeovers, 1, tolerance.Passes)
	effort := func(figure string, x, y *Estimate) {
		// Giving up early is no saving to hold a driver to.
		if x != nil && y != nil && x.Value > 0 && a.Passed == a.Cases {
			judge(figure, x.Value, y.Value, y.Value/x.Value-1, tolerance.Effort)
		}
	}
	effort("steps", a.Steps, b.Steps)
	effort("tokens", a.Tokens, b.Tokens)
}

// Result fails if there is a regression.
func (c Comparison) Result(before, after *Report) op.Result {
	result := op.OK("")
	say := func(kind string, changes []Change) {
		for _, change := range changes {
			result.Say(
				fmt.Sprintf("%s %s: %s %.4g -> %.4g", kind, plain(change.Case), change.Figure, change.Before,
					change.After),
			)
		}
	}
	say("worse", c.Regressions)
	say("better", c.Improvements)
	result.Say("before, "+plain(before.Label())+": "+before.Headline(),
		"after, "+plain(after.Label())+": "+after.Headline())
	result.Value = c
	if len(c.Regressions) > 0 {
		result.Fail(
			op.Failed("regressed", "the later report has %s", op.Count(len(c.Regressions), "regression")).
				WithHint("The later report.html links each case's trace"),
		)
	} else {
		result.Say("no regressions")
	}
	return result
}
