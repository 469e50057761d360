package report

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
)

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Traces  string        `xml:"system-out,omitempty"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Notes    string      `xml:"system-out"`
}

// JUnit is the report for CI, with one suite for fixed sites and one for live ones.
func (r *Report) JUnit() ([]byte, error) {
	var document struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for _, kind := range []string{"fixed", "live"} {
		trials := where(r.Trials, func(t Trial) bool { return (t.Live != nil) == (kind == "live") })
		if len(trials) == 0 {
			continue
		}
		c := count(trials)
		suite := junitSuite{
			Name:     r.Label() + ", " + kind + " sites",
			Tests:    c.Cases,
			Failures: c.Failed,
			Errors:   c.Errors,
			Notes:    strings.Join(slices.Concat(r.Notes, r.LeftOut), "\n"),
		}
		for _, t := range trials {
			entry := junitCase{
				Name:   t.Name(r.Repeats),
				Class:  t.Slices["site"] + "." + t.Slices["kind"],
				Time:   fmt.Sprintf("%.3f", t.Seconds),
				Traces: strings.Join(t.Traces, "\n"),
			}
			problem := &junitProblem{
				Message: strings.Join(t.Reasons[:min(1, len(t.Reasons))], ""),
				Text:    strings.Join(t.Reasons, "\n"),
			}
			if t.Outcome == Failed {
				entry.Failure = problem
			} else if t.Outcome != Passed {
				entry.Error = problem
			}
			suite.Cases = append(suite.Cases, entry)
		}
		document.Suites = append(document.Suites, suite)
	}
	data, err := xml.MarshalIndent(document, "", " ")
	return append([]byte(xml.Header), data...), err
}
