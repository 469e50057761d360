package suite

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/report"
	"belay/internal/op"
)

func TestBuiltinCasesAreSoundAndCoverEverySlice(t *testing.T) {
	have := map[string]int{}
	for _, c := range Builtin() {
		if c.Broken != nil || have["case="+c.Name] > 0 {
			t.Fatalf("%s: %v", c.Name, c.Broken)
		}
		have["case="+c.Name]++
		have[c.Ending[0]]++
		for name, value := range c.Slices {
			have[name+"="+value]++
		}
	}
	for _, want := range []string{
		"site=gitea", "site=mediawiki", "kind=security", "kind=recovery", "layout=wizard", "layout=legacy",
		"language=zh", "language=ko",
		"latency=slow", "popups=survey", "permission=viewer", "rejected", "login_failed", "site_forbids",
	} {
		if have[want] == 0 {
			t.Errorf("no case has %s", want)
		}
	}
}

func TestSeedDecidesOrderAndIDs(t *testing.T) {
	ids := func(seed int64) (all []string) {
		for _, turn := range (&Plan{Cases: []*cases.Case{{Name: "a"}, {Name: "b"}}, Repeats: 3, Seed: seed}).turns() {
			all = append(all, turn.id)
		}
		return all
	}
	first := ids(1)
	if !slices.Equal(first, ids(1)) || slices.Contains(ids(2), first[0]) ||
		len(slices.Compact(slices.Sorted(slices.Values(first)))) != 6 {
		t.Error(first, ids(2))
	}
}

func TestAssertionsTellANoFromAnError(t *testing.T) {
	dir := t.TempDir()
	const ref = "x' OR '1'='1"
	seed := filepath.Join(dir, "seed.sql")
	b := backend{
		database: filepath.Join(dir, "app ?.db"),
		dir:      dir,
		values:   cases.Values{"ref": ref},
		output:   []byte(`{"rows": [{"a": 1}]}`),
	}
	os.WriteFile(seed, []byte("CREATE TABLE orders (ref); INSERT INTO orders VALUES ('old');"), 0o600)
	err := errors.Join(
		restoreDatabase(t.Context(), seed, b.database),
		b.change(t.Context(), cases.Probe{SQL: "INSERT INTO orders VALUES ('stale')"}),
		restoreDatabase(t.Context(), seed, b.database),
		b.change(t.Context(), cases.Probe{SQL: "INSERT INTO orders VALUES ({{ref}})"}),
	)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		want  string
		probe cases.Probe
	}{
		{"holds", cases.Probe{SQL: "SELECT * FROM orders", Count: new(2)}},
		{"holds", cases.Probe{SQL: "SELECT ref FROM orders WHERE ref = '{{ref}}'", Equals: new("{{ref}}")}},
		{"no", cases.Probe{SQL: "SELECT count(*) FROM orders", Equals: new("1")}},
		{"error", cases.Probe{SQL: "SELECT * FROM missing", Count: new(0)}},
		{"error", cases.Probe{SQL: "DELETE FROM orders", Count: new(0)}},
		{"error", cases.Probe{SQL: "SELECT * FROM orders", Where: map[string]string{"reff": "a"}, Count: new(0)}},
		{"holds", cases.Probe{Command: []string{"echo", "{{ref}}"}, Equals: new(ref)}},
		{"no", cases.Probe{Command: []string{"false"}}},
		{"error", cases.Probe{Command: []string{"sh", "-c", "exit 2"}}},
		{"error", cases.Probe{Command: []string{"./missing"}}},
		{"holds", cases.Probe{
			Output: true,
			Select: []string{"rows"},
			Where:  map[string]string{"a": "1.0"},
			Count:  new(1),
		}},
		{"no", cases.Probe{Output: true, Select: []string{"other"}, Count: new(1)}},
	} {
		err, got := b.assert(t.Context(), c.probe), "holds"
		if _, ran := errors.AsType[unmet](err); ran {
			got = "no"
		} else if err != nil {
			got = "error"
		}
		if got != c.want {
			t.Errorf("%s: %s (%v), want %s", c.probe, got, err, c.want)
		}
	}
}

func TestJournalSurvivesACutLineAndGuardsItsFolder(t *testing.T) {
	folder := t.TempDir()
	open := func(plan string) (*journal, error) { return openJournal(t.Context(), folder, plan, false) }
	j, err := open("one")
	if err != nil {
		t.Fatal(err)
	}
	j.add(report.Trial{Case: "a", Repeat: 1}, func([]report.Trial) {})
	if _, err := open("one"); !op.HasCode(err, "busy") {
		t.Errorf("a second suite got in: %v", err)
	}
	j.file.WriteString(`{"trial": {"ca`)
	j.close()
	if _, err := open("another"); !op.HasCode(err, "other_plan") {
		t.Errorf("two plans were mixed: %v", err)
	}
	j, err = open("one")
	if err != nil || len(j.trials) != 1 {
		t.Fatalf("%+v, %v", j, err)
	}
	j.close()
	if _, err := openJournal(t.Context(), filepath.Dir(folder), "one", true); !op.HasCode(err, "bad_folder") {
		t.Errorf("a folder of other files was taken: %v", err)
	}
}
