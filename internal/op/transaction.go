package op

import (
	"slices"
	"strings"
)

// Shown is one thing that an approver reads first, from a rule's show: a value, or a table.
type Shown struct {
	Label   string     `json:"label"`
	Value   string     `json:"value,omitempty"`
	Columns []string   `json:"columns,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
}

// Covered is a later step that goes under the same approval.
type Covered struct {
	Step    string   `json:"step"`
	Request string   `json:"request"`
	Checks  []string `json:"checks,omitempty"` // what it must still meet
}

// Progress is how far a run's transaction has come.
type Progress struct {
	Steps []string       `json:"steps"` // all of them, in order
	Done  []string       `json:"done"`  // those that have happened
	Kept  map[string]any `json:"kept"`  // what they kept, with numbers as json.Number
}

// Has reports whether a step has happened.
func (p Progress) Has(step string) bool { return slices.Contains(p.Done, step) }

func (p Progress) String() string {
	text := "steps that have happened: " + strings.Join(p.Done, ", ")
	if i := slices.IndexFunc(p.Steps, func(step string) bool { return !p.Has(step) }); i >= 0 {
		text += ". Next: " + p.Steps[i]
	}
	return text
}
