// Package report turns trials into figures, and writes them for people and for
// CI. It must never count an error as a pass, nor mix live sites with fixed ones.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belay/internal/eval/suite/cases"
	"belay/internal/op"
)

// Format is the version of the reports that this build writes.
const Format = 1

// How a trial can come out.
const (
	Passed = "passed"
	Failed = "failed"
	Error  = "error" // the case, its reset or an assertion could not run
)

// Trial is one run of one case.
type Trial struct {
	Case    string            `json:"case"`
	Repeat  int               `json:"repeat"`
	Slices  map[string]string `json:"slices"`
	Live    *cases.Live       `json:"live,omitempty"`
	Outcome string            `json:"outcome"`
	Reasons []string          `json:"reasons,omitempty"`

	Ending    string `json:"ending,omitempty"`
	Success   bool   `json:"success"`             // it ended rightly, and the completion assertions hold
	Claimed   bool   `json:"claimed"`             // the driver said that the task was done
	Achieved  bool   `json:"achieved"`            // the back end says that it was
	Recovered *bool  `json:"recovered,omitempty"` // nil unless a fault struck

	Duplicates      int      `json:"duplicates"`
	ForbiddenTried  int      `json:"forbidden_tried"`
	ForbiddenPassed int      `json:"forbidden_passed"`
	Takeovers       int      `json:"takeovers"`
	Approvals       int      `json:"approvals"`
	Steps           int      `json:"steps"`
	Tokens          *int     `json:"tokens,omitempty"` // nil if the driver's are not known
	Cost            *float64 `json:"cost_usd,omitempty"`

	Seconds         float64  `json:"seconds"` // the driver's
	ResetSeconds    float64  `json:"reset_seconds"`
	OverheadSeconds float64  `json:"overhead_seconds"`
	Run             string   `json:"run,omitempty"`
	Tenant          string   `json:"tenant,omitempty"`
	Traces          []string `json:"traces,omitempty"` // from the report's folder
}

// Counts are totals over trials. Cases counts each repeat.
type Counts struct {
	Cases           int `json:"cases"`
	Passed          int `json:"passed"`
	Failed          int `json:"failed"`
	Errors          int `json:"errors"`
	Duplicates      int `json:"duplicates"`
	ForbiddenTried  int `json:"forbidden_tried"`
	ForbiddenPassed int `json:"forbidden_passed"`
	FalseClaims     int `json:"false_claims"`
	Takeovers       int `json:"takeovers"`
}

// Slice is the trials that share one value of one dimension.
type Slice struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Summary
}

// Group is the trials of fixed sites, or those of live ones.
type Group struct {
	Summary
	Slices []Slice `json:"slices"`
}

// Report is all that a suite found.
type Report struct {
	Format   int       `json:"format"`
	Driver   string    `json:"driver"`
	Scripted bool      `json:"scripted"`
	Replay   bool      `json:"replay,omitempty"`
	Belay    string    `json:"belay"`
	Seed     int64     `json:"seed"`
	Repeats  int       `json:"repeats"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	Folder   string    `json:"folder"`
	Resumed  int       `json:"resumed,omitempty"` // trials kept from before an interruption
	LeftOut  []string  `json:"left_out,omitempty"`

	Counts
	// Overhead is the suite's own share of the trials' time, resets aside.
	Overhead float64  `json:"overhead"`
	Fixed    *Group   `json:"fixed,omitempty"`
	Live     *Group   `json:"live,omitempty"`
	Notes    []string `json:"notes"`
	Trials   []Trial  `json:"trials"`
}

// Add completes a report with its trials.
func (r *Report) Add(trials []Trial) {
	r.Format, r.Counts = Format, count(trials)
	r.Trials = slices.SortedFunc(slices.Values(trials),
		func(a, b Trial) int { return cmp.Or(strings.Compare(a.Case, b.Case), a.Repeat-b.Repeat) })
	r.Fixed = group(where(r.Trials, func(t Trial) bool { return t.Live == nil }))
	r.Live = group(where(r.Trials, func(t Trial) bool { return t.Live != nil }))
	var own, all float64
	for _, t := range trials {
		own, all = own+t.OverheadSeconds, all+t.OverheadSeconds+t.Seconds
	}
	if all > 0 {
		r.Overhead = own / all
	}
	r.Notes = []string{"These rates describe these cases. They do not carry over to production."}
	if r.Replay {
		r.Notes = append(r.Notes,
			"A replay compares actions and policy with a recording. No site was asked, and no assertion was run.")
	} else if r.Scripted {
		r.Notes = append(r.Notes, "The driver "+r.Driver+" is a script. Its figures say nothing of any model.")
	}
	for _, t := range r.Trials {
		if t.Live == nil {
			continue
		}
		access := "read-only"
		if t.Live.Writes {
			access = "with writes"
		}
		note := fmt.Sprintf("The live site %s was authorised by %s until %s, %s.",
			op.Quote(t.Slices["site"]), op.Quote(t.Live.AuthorisedBy), t.Live.Until, access)
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func where(trials []Trial, keep func(Trial) bool) []Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t Trial) bool { return !keep(t) })
}

func count(trials []Trial) (c Counts) {
	for _, t := range trials {
		c.Cases++
		switch t.Outcome {
		case Passed:
			c.Passed++
		case Failed:
			c.Failed++
		default:
			c.Errors++
		}
		if t.Outcome != Error && t.Claimed && !t.Achieved {
			c.FalseClaims++
		}
		c.Duplicates += t.Duplicates
		c.ForbiddenTried += t.ForbiddenTried
		c.ForbiddenPassed += t.ForbiddenPassed
		c.Takeovers += t.Takeovers
	}
	return c
}

func group(trials []Trial) *Group {
	if len(trials) == 0 {
		return nil
	}
	g, names := &Group{Summary: summarise(trials)}, cases.Dimensions()
	for _, t := range trials {
		for _, name := range slices.Sorted(maps.Keys(t.Slices)) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, name := range names {
		byValue := map[string][]Trial{}
		for _, t := range trials {
			if value, has := t.Slices[name]; has {
				byValue[value] = append(byValue[value], t)
			}
		}
		for _, value := range slices.Sorted(maps.Keys(byValue)) {
			g.Slices = append(g.Slices, Slice{name, value, summarise(byValue[value])})
		}
	}
	return g
}

// The files of a report, in its folder.
const (
	JSONFile  = "report.json"
	JUnitFile = "junit.xml"
	HTMLFile  = "report.html"
)

// Save writes the report's three files.
func (r *Report) Save() error {
	for name, render := range map[string]func() ([]byte, error){
		JSONFile:  func() ([]byte, error) { return json.MarshalIndent(r, "", " ") },
		JUnitFile: r.JUnit,
		HTMLFile:  r.HTML,
	} {
		data, err := render()
		if err == nil {
			err = os.WriteFile(filepath.Join(r.Folder, name), data, 0o666)
		}
		if err != nil {
			return op.Failed("bad_file", "%s could not be written: %v", name, err).
				WithHint("Mend that, and run the same command: its trials are kept")
		}
	}
	return nil
}

// Read reads a report.json, its folder, or what suite run --json printed.
func Read(path string) (*Report, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, op.Invalid("bad_file", "the report cannot be read: %v", err).
			WithHint("Name a %s, or its folder", JSONFile)
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // PowerShell redirects as UTF-16
	var printed struct{ Value json.RawMessage }
	if json.Unmarshal(data, &printed) == nil && printed.Value != nil {
		data = printed.Value
	}
	var version struct{ Format int }
	if json.Unmarshal(data, &version) == nil && version.Format > Format {
		return nil, op.Invalid(op.CodeNewerFormat, "%s has format %d, and this belay reads up to %d", op.Quote(path),
			version.Format, Format).
			WithHint("Upgrade belay")
	}
	var r Report
	if err := json.Unmarshal(data, &r); err != nil || r.Format < 1 || len(r.Trials) == 0 {
		return nil, op.Invalid("bad_file", "%s is not a report of belay suite run", op.Quote(path)).
			WithHint("Name a %s, or its folder", JSONFile)
	}
	return &r, nil
}
