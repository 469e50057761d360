package miniwob

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"belay/internal/op"
)

const (
	aboutScripts = "The built-in solvers are scripts written for each task kind. They show what belay's commands can do, and say nothing of any model."
	aboutAgent   = "The driver was an outside command. If it is a script, the result says nothing of any model."
)

// Tally counts episodes under both of the pass rules that are in use.
type Tally struct {
	Episodes   int `json:"episodes"`
	AboveZero  int `json:"reward_above_0"`
	ExactlyOne int `json:"reward_exactly_1"`
	Errors     int `json:"errors"`
}

func (t *Tally) add(e Episode) {
	t.Episodes++
	if e.Error != "" {
		t.Errors++
	}
	if e.Reward > 0 {
		t.AboveZero++
	}
	if e.Reward == 1 {
		t.ExactlyOne++
	}
}

// Kind is the result for one task kind.
type Kind struct {
	Task   string `json:"task"`
	Widget string `json:"widget,omitempty"`
	Tally
}

// Report is the result of a run.
type Report struct {
	Driver string `json:"driver"` // scripts or agent
	Note   string `json:"note"`
	Tally
	Solved   int       `json:"kinds_solved"` // those whose every episode had a reward of exactly 1
	Kinds    []Kind    `json:"kinds"`
	NoSolver []string  `json:"no_solver,omitempty"` // kinds that were not run
	Results  []Episode `json:"results"`
}

func (b *bench) report(episodes []Episode, unsolved []string) Report {
	r := Report{Driver: "scripts", Note: aboutScripts, NoSolver: unsolved, Results: episodes}
	if b.Agent != "" {
		r.Driver, r.Note = "agent", aboutAgent
	}
	for i, e := range episodes {
		if i == 0 || e.Task != episodes[i-1].Task {
			r.Kinds = append(r.Kinds, Kind{Task: e.Task, Widget: b.solvers.widget[e.Task]})
		}
		r.Kinds[len(r.Kinds)-1].add(e)
		r.add(e)
	}
	for _, kind := range r.Kinds {
		if kind.ExactlyOne == kind.Episodes {
			r.Solved++
		}
	}
	return r
}

// Result is ok if every episode was judged, whatever the rewards: they are a measurement.
func (r Report) Result() op.Result {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "task\twidget\tepisodes\treward > 0\treward = 1\terrors")
	for _, kind := range append(slices.Clip(r.Kinds), Kind{Task: "all", Tally: r.Tally}) {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%d\n", kind.Task, cmp.Or(kind.Widget, "-"), kind.Episodes,
			kind.AboveZero, kind.ExactlyOne, kind.Errors)
	}
	_ = table.Flush() // a Builder cannot fail
	fmt.Fprintf(&text, "%d of %d task kinds had a reward of exactly 1 in every episode.\n", r.Solved, len(r.Kinds))
	if len(r.NoSolver) > 0 {
		fmt.Fprintf(&text, "%d more have no built-in solver, and were not run.\n", len(r.NoSolver))
	}
	result := op.OK(text.String() + r.Note)
	result.Value = r
	for _, e := range r.Results {
		if e.Error != "" {
			result.Fail(
				op.Failed("episode_error", "%d of %d episodes could not be judged. The first is %s", r.Errors,
					r.Episodes, e).
					WithHint("Check the folder, and run belay doctor"),
			)
			break
		}
	}
	return result
}

// String is the episode's line of progress.
func (e Episode) String() string {
	line := fmt.Sprintf("%s seed %d: ", e.Task, e.Seed)
	switch {
	case e.Error != "":
		return line + "error: " + e.Error
	case e.Done:
		line += fmt.Sprintf("reward %g", e.Reward)
	default:
		line += "not finished"
	}
	if e.Reward != 1 {
		line += " at " + op.Quote(e.Utterance)
	}
	if e.Driver != "" {
		line += "; the driver said " + op.Quote(e.Driver)
	}
	return line
}
