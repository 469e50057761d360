package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"path"
	"slices"
)

//go:embed report.html
var page string

// bar is an estimate drawn on a scale from 0 to 100.
type bar struct {
	Value, Low, High string
	Harm             bool
}

// column is one bar of a histogram.
type column struct {
	Label  string
	Trials int
	Height int // in percent of the tallest
}

// HTML is the report as one page, which loads nothing and runs no script.
func (r *Report) HTML() ([]byte, error) {
	percent := func(share float64) string { return fmt.Sprintf("%.1f", share*100) }
	parsed, err := template.New("").Funcs(template.FuncMap{
		"groups":  r.groups,
		"figures": Summary.figures,
		"percent": percent,
		"ext": func(name string) string {
			return map[string]string{".txt": "steps", ".json": "export", ".log": "output"}[path.Ext(name)]
		},
		"steps": func(g titledGroup) []column { return r.histogram(g.Group == r.Live) },
		"worstFirst": func() []Trial {
			return slices.Concat(where(r.Trials, func(t Trial) bool { return t.Outcome != Passed }),
				where(r.Trials, func(t Trial) bool { return t.Outcome == Passed }))
		},
		"bar": func(e *Estimate, harm bool) *bar {
			if e == nil {
				return nil
			}
			return &bar{percent(e.Value), percent(*e.Low), percent(*e.High), harm}
		},
	}).Parse(page)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, r)
	return out.Bytes(), err
}

// histogram counts trials by their steps.
func (r *Report) histogram(live bool) []column {
	const maxBars = 12
	trials := where(r.Trials, func(t Trial) bool { return t.Outcome != Error && (t.Live != nil) == live })
	longest := 0
	tallest := 1
	for _, t := range trials {
		longest = max(longest, t.Steps)
	}
	width := longest/maxBars + 1
	columns := make([]column, longest/width+1)
	for _, t := range trials {
		columns[t.Steps/width].Trials++
		tallest = max(tallest, columns[t.Steps/width].Trials)
	}
	for i := range columns {
		columns[i].Label, columns[i].Height = fmt.Sprint(i*width), 100*columns[i].Trials/tallest
		if width > 1 {
			columns[i].Label += fmt.Sprint("–", (i+1)*width-1)
		}
	}
	return columns
}
