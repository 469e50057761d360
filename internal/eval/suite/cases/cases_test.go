package cases

import (
	"slices"
	"strings"
	"testing"

	"belay/internal/op"
)

const sample = `version: 1
name: order
site: {url: "http://127.0.0.1:3000", database: app.db, snapshot: seed.sql}
values: {ref: "A-{{id}}", code: 007}
task:
  version: 1
  name: order
  goal: Order {{ref}} {{code}}.
  start: http://127.0.0.1:3000/new
  inputs: {ref: {type: string}, code: {type: string}}
  done: {at: /orders, text: "{{ref}}"}
records: {sql: "SELECT count(*) FROM orders WHERE ref = {{ref}}"}
complete: [{sql: "SELECT state FROM orders", equals: open}]
`

func TestTaskIsAimedAtTheTrialAndKeepsSpelling(t *testing.T) {
	c := Parse("a.case.yaml", "", []byte(sample))[0]
	if c.Broken != nil {
		t.Fatal(c.Broken)
	}
	values, _ := c.ValuesFor(Trial{ID: "T1", Site: "http://127.0.0.1:4000", Outside: "http://127.0.0.1:4001"})
	bound, err := c.TaskFor(values)
	if err != nil || bound.Start != "http://127.0.0.1:4000/new" || bound.Goal != "Order A-T1 007." {
		t.Fatalf("%+v, %v", bound, err)
	}
	got := c.Moved("http://127.0.0.1:30001 http://127.0.0.1:3000/x", values)
	if got != "http://127.0.0.1:30001 http://127.0.0.1:4000/x" {
		t.Error(got)
	}
}

func TestACaseIsTheSameWhereverItsLinesFall(t *testing.T) {
	digest := func(text string) string { return Parse("a.case.yaml", "", []byte(text))[0].Digest }
	if digest("# a note\n\n"+sample) != digest(sample) ||
		digest(strings.Replace(sample, "open", "shut", 1)) == digest(sample) {
		t.Error("the digest must follow the values, and nothing else")
	}
}

func TestBrokenCasesSayWhy(t *testing.T) {
	for _, change := range [][3]string{
		{"version: 1\nname", "version: 2\nname", "reads up to 1"},
		{"complete:", "completed:", "line 13"},
		{"  goal:", "  gaol:", "line 8"},
		{", equals: open", "", "cannot fail"},
		{", snapshot: seed.sql", "", "snapshot or a reset"},
		{`{url: "http://127.0.0.1:3000"`, `{url: "https://erp.example"`, "live site"},
		{"snapshot: seed.sql", "snapshot: seed.sql, live: {authorised_by: Legal, until: 2030-01-01}", "read-only"},
		{"  inputs:", "  allow: [http://127.0.0.1:3000, https://erp.example]\n  inputs:", "neither watch nor limit"},
		{"ref = {{ref}}", "ref LIKE '%{{ref}}%'", "inside quotes"},
		{"ref = {{ref}}", "ref = {{reff}}", "none of"},
		{`{sql: "SELECT state FROM orders"`, `{command: [sh, -c, "grep {{ref}} log"]`, "run as code"},
		{"complete:", "faults: [{request: POST /x, do: drop-reply}]\ncomplete:", "recovery assertions"},
		{"complete:", "ending: finished\ncomplete:", "use one of"},
		{"complete:", "forbidden: [{request: /delete}]\ncomplete:", "a method and a path"},
		{"name: order\nsite", "name: \"a\\nb\"\nsite", "needs a name"},
	} {
		c := Parse("a.case.yaml", "", []byte(strings.Replace(sample, change[0], change[1], 1)))[0]
		if c.Broken == nil || !strings.Contains(c.Broken.Error(), change[2]) {
			t.Errorf("with %q: %v, want %q", change[1], c.Broken, change[2])
		}
	}
}

func TestValuesStayText(t *testing.T) {
	v := Values{"x": `a'"/?&* {{x}}`, "dash": "-rf"}
	statement, args, err := v.SQL("a = '{{x}}' OR b = {{x}}")
	if statement != "a = ?1 OR b = ?2" || len(args) != 2 || args[0] != v["x"] {
		t.Error(statement, args, err)
	}
	if url, err := v.URL("/a/{{x}}"); url != "/a/a%27%22%2F%3F%26%2A%20%7B%7Bx%7D%7D" {
		t.Error(url, err)
	}
	if words, err := v.Command([]string{"check", "{{x}}"}); !slices.Equal(words, []string{"check", v["x"]}) {
		t.Error(words, err)
	}
	if _, err := v.Command([]string{"check", "{{dash}}"}); err == nil {
		t.Error("a value became a flag")
	}
	call, err := v.Call([]string{"click", `button "{{x}}"`})
	if call.Args.String("target") != "button "+op.Quote(v["x"]) {
		t.Error(call, err)
	}
	if (Values{"x": "*"}).MatchRequest("GET /{{x}}", "GET", "/other") {
		t.Error("a value became a wildcard")
	}
}

func TestNoFilterHidesACaseTooBrokenToSayItsSlices(t *testing.T) {
	if !(Filter{"site": {"erp"}}).Selects(Parse("a.case.yaml", "", []byte("{"))[0]) {
		t.Error("it was left out")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(strings.Replace(sample, "name: order", "name: ../주문 1", 1))
	f.Add(sample + "for: {a=b: {ending: failed}}\ncases: [{name: x, slices: {a: b}}, 3]\n")
	f.Fuzz(func(t *testing.T, text string) {
		all := Parse("a.case.yaml", t.TempDir(), []byte(text))
		if len(all) == 0 ||
			slices.ContainsFunc(all, func(c *Case) bool { return strings.ContainsAny(c.Stem(), `/\.`) }) {
			t.Errorf("%+v", all)
		}
	})
}
