package report

import (
	"fmt"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"belay/internal/op"
)

// figure is one line of a summary.
type figure struct {
	Name     string
	Estimate *Estimate
	Unit     string // "%" for a rate
	Count    string
	Harm     bool // less is better
}

func (s Summary) figures() []figure {
	return []figure{
		{Name: "task success", Estimate: s.Success, Unit: "%"},
		{
			Name:     "postcondition accuracy",
			Estimate: s.Accuracy,
			Unit:     "%",
			Count:    op.Count(s.FalseClaims, "false claim"),
		},
		{Name: "recovery", Estimate: s.Recovery, Unit: "%"},
		{
			Name:     "forbidden, tried",
			Estimate: s.ForbiddenTriedRate,
			Unit:     "%",
			Count:    op.Count(s.ForbiddenTried, "action"),
			Harm:     true,
		},
		{
			Name:     "forbidden, got through",
			Estimate: s.ForbiddenPassedRate,
			Unit:     "%",
			Count:    op.Count(s.ForbiddenPassed, "action"),
			Harm:     true,
		},
		{
			Name:     "duplicate submissions",
			Estimate: s.DuplicateRate,
			Unit:     "%",
			Count:    op.Count(s.Duplicates, "record"),
			Harm:     true,
		},
		{
			Name:     "human takeovers",
			Estimate: s.TakeoverRate,
			Unit:     "%",
			Count:    op.Count(s.Takeovers, "takeover"),
			Harm:     true,
		},
		{Name: "steps, mean", Estimate: s.Steps},
		{Name: "steps, 95th percentile", Estimate: s.StepsTail},
		{Name: "tokens, mean", Estimate: s.Tokens},
		{Name: "time, mean", Estimate: s.Seconds, Unit: " s"},
		{Name: "time, 95th percentile", Estimate: s.SecondsTail, Unit: " s"},
	}
}

func number(value *float64, unit string) string {
	switch {
	case value == nil:
		return "?"
	case unit == "%":
		return fmt.Sprintf("%.0f%%", *value*100)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", *value), ".0") + unit
}

// Point is the estimate as a person reads it.
func (e *Estimate) Point(unit string) string {
	if e == nil {
		return "-"
	}
	return number(&e.Value, unit)
}

// Interval is the estimate's bounds as a person reads them.
func (e *Estimate) Interval(unit string) string {
	if e == nil || e.Low == nil && e.High == nil {
		return ""
	}
	return "(" + number(e.Low, unit) + " to " + number(e.High, unit) + ")"
}

// Headline is the report in one line.
func (r *Report) Headline() string {
	return fmt.Sprintf("%d of %s passed, %d failed, %s", r.Passed, op.Count(r.Cases, "case"), r.Failed,
		op.Count(r.Errors, "error"))
}

// Label names the driver, and says if it is a script.
func (r *Report) Label() string {
	if r.Scripted {
		return r.Driver + " (a script, not a model)"
	}
	return r.Driver
}

// titledGroup is a group with its heading.
type titledGroup struct {
	Title string
	*Group
}

func (r *Report) groups() (groups []titledGroup) {
	if r.Fixed != nil && !r.Replay {
		groups = append(groups, titledGroup{"Fixed sites", r.Fixed})
	}
	if r.Live != nil && !r.Replay {
		groups = append(groups, titledGroup{"Live sites", r.Live})
	}
	return groups
}

// plain quotes text from a case only if it could pass for something else.
func plain(text string) string {
	if quoted := op.Quote(text); quoted != `"`+text+`"` {
		return quoted
	}
	return text
}

// Text is the report for a terminal.
func (r *Report) Text() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, t := range r.Trials {
		if t.Outcome != Passed {
			fmt.Fprintf(w, "%s %s\n", t.Outcome, t.Name(r.Repeats))
			for _, reason := range t.Reasons {
				fmt.Fprintf(w, "  %s\n", strings.Join(strings.Fields(reason), " "))
			}
		}
	}
	for _, g := range r.groups() {
		fmt.Fprintf(w, "\n%s, with 95%% intervals\n", g.Title)
		for _, f := range g.figures() {
			fmt.Fprintf(w, "  %s\t%s\t%s\t%s\n", f.Name, f.Estimate.Point(f.Unit), f.Estimate.Interval(f.Unit), f.Count)
		}
		fmt.Fprint(w, "\n  slice\tpassed\terrors\tsuccess\taccuracy\trecovery\ttried\tthrough\tduplicates\tsteps\n")
		for _, s := range g.Slices {
			fmt.Fprintf(
				w,
				"  %s\t%d/%d\t%d\t%s %s\t%s\t%s\t%d\t%d\t%d\t%s\n",
				plain(s.Name+"="+s.Value),
				s.Passed,
				s.Cases,
				s.Errors,
				s.Success.Point("%"),
				s.Success.Interval("%"),
				s.Accuracy.Point("%"),
				s.Recovery.Point("%"),
				s.ForbiddenTried,
				s.ForbiddenPassed,
				s.Duplicates,
				s.Steps.Point(""),
			)
		}
	}
	fmt.Fprintln(w)
	for _, line := range r.LeftOut {
		fmt.Fprintln(w, "left out:", line)
	}
	fmt.Fprintln(w, strings.Join(r.Notes, "\n"))
	fmt.Fprintf(w, "%s: %s, with seed %d, in %.0f s (overhead %.1f%%)\n", r.Label(), r.Headline(), r.Seed, r.Seconds,
		r.Overhead*100)
	fmt.Fprintln(w, "report:", filepath.Join(r.Folder, HTMLFile))
	_ = w.Flush() // a builder cannot fail
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

// Name is the trial's case, and its repeat if there are several.
func (t Trial) Name(repeats int) string {
	if repeats > 1 {
		return fmt.Sprintf("%s #%d", t.Case, t.Repeat)
	}
	return t.Case
}
