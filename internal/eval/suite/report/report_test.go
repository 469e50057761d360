package report

import (
	"encoding/xml"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/internal/eval/suite/cases"
	"belay/internal/op"
)

func of(trials ...Trial) *Report {
	r := &Report{Driver: "d", Repeats: 1}
	r.Add(trials)
	return r
}

func TestIntervalsMatchTheTablesAndRepeatsDoNotNarrowThem(t *testing.T) {
	var trials []Trial
	for repeat := range 3 {
		for i := range 10 {
			trials = append(trials,
				Trial{Case: fmt.Sprint(i), Repeat: repeat, Outcome: Failed, Success: i < 8, Steps: i + 1})
		}
		s := summarise(trials)
		for _, pair := range [][2]float64{
			{*s.Success.Low, 0.490}, {*s.Success.High, 0.943}, {*s.Steps.Low, 3.334}, {*s.Steps.High, 7.666},
			{s.StepsTail.Value, 10},
		} {
			if math.Abs(pair[0]-pair[1]) > 0.01 {
				t.Errorf("got %v, want %v", pair[0], pair[1])
			}
		}
		if s.StepsTail.High != nil {
			t.Error("ten cases bounded a 95th percentile")
		}
	}
}

func TestErrorsAndLiveSitesAreApart(t *testing.T) {
	r := of(Trial{Case: "a", Outcome: Passed, Success: true}, Trial{Case: "b", Outcome: Error},
		Trial{Case: "c", Outcome: Failed, Live: &cases.Live{AuthorisedBy: "Legal"}})
	if r.Counts != (Counts{Cases: 3, Passed: 1, Failed: 1, Errors: 1}) || r.Fixed.Success.N != 1 ||
		r.Fixed.Success.Value != 1 ||
		r.Live.Success.Value != 0 {
		t.Errorf("%+v", r)
	}
	text := r.Text()
	if !strings.Contains(text, "do not carry over to production") || !strings.Contains(text, `authorised by "Legal"`) {
		t.Error(text)
	}
}

func TestTextFromCasesStaysText(t *testing.T) {
	const hostile = `]]></testcase><script>x</script>" onload="`
	r := of(
		Trial{
			Case:    "a",
			Outcome: Failed,
			Reasons: []string{hostile},
			Slices:  map[string]string{"site": hostile + "\x1b"},
		},
		Trial{Case: "b", Outcome: Error},
	)
	page, err := r.HTML()
	if err != nil || strings.Contains(string(page), "<script") || strings.Contains(string(page), `" onload`) ||
		strings.Contains(r.Text(), "\x1b") {
		t.Errorf("%s, %v", page, err)
	}
	var read struct {
		Suite junitSuite `xml:"testsuite"`
	}
	data, _ := r.JUnit()
	err = xml.Unmarshal(data, &read)
	if err != nil || read.Suite.Cases[0].Failure.Text != hostile || read.Suite.Cases[1].Error == nil {
		t.Errorf("%s, %v", data, err)
	}
}

func TestCompareGoesCaseByCase(t *testing.T) {
	good, bad := Trial{Case: "a", Outcome: Passed, Steps: 10}, Trial{Case: "b", Outcome: Failed, Steps: 10}
	for want, after := range map[string]*Report{
		"":             of(good, bad),
		"a passed":     of(Trial{Case: "a", Outcome: Failed, Steps: 10}, Trial{Case: "b", Outcome: Passed, Steps: 10}),
		"b present":    of(good),
		"b errors":     of(good, Trial{Case: "b", Outcome: Error}),
		"b duplicates": of(good, Trial{Case: "b", Outcome: Failed, Duplicates: 1}),
		"a steps":      of(Trial{Case: "a", Outcome: Passed, Steps: 16}, bad),
		"c passed":     of(good, bad, Trial{Case: "c", Outcome: Failed}),
	} {
		var got []string
		for _, change := range Compare(of(good, bad), after, Tolerance{Effort: 0.5}).Regressions {
			got = append(got, change.Case+" "+change.Figure)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestReadRefusesWhatIsNoReport(t *testing.T) {
	for content, code := range map[string]string{`{"format": 2, "trials": 7}`: "newer_format", `{}`: "bad_file", `{"format": 1}`: "bad_file"} {
		path := filepath.Join(t.TempDir(), JSONFile)
		os.WriteFile(path, []byte(content), 0o600)
		if _, err := Read(path); !op.HasCode(err, code) {
			t.Errorf("%s: %v", content, err)
		}
	}
}
