package helper

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/task"
	"belay/internal/state/trace"
)

func TestMain(m *testing.M) {
	if sandbox.IsChild() {
		sandbox.Serve()
	}
	goleak.VerifyTestMain(m)
}

func write(t *testing.T, path, content string) {
	t.Helper()
	os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestScreen(t *testing.T) {
	own := sitesTest(t, "https://erp.example", "http://localhost:*")
	for source, want := range map[string]string{
		`open("https://erp.example/home/x")`:           "",
		`sites: ["http://localhost:*"]`:                "",
		"open(`https://erp.example/a?token=${token}`)": "",
		`fill('textbox "Password"', { secret: "pw" })`: "",
		`open(location.origin + "/users/1")`:           "",
		`open("https://erp.example.evil.example/")`:    "foreign URL",
		`// from http://other.example`:                 "foreign URL",
		`open("https://erp.example/?token=abcdef123")`: "credential",
		`fill('textbox "Password"', "hunter2!")`:       "secret",
		`const apiKey = "0123456789abcdef"`:            "secret",
		`"ghp_` + strings.Repeat("a", 36) + `"`:        "secret",
		`upload("@e1", "/home/dana/a.pdf")`:            "path",
		`"C:\\Users\\dana"`:                            "path",
		`"~/notes"`:                                    "path",
	} {
		if _, got := screen(source, own); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: found %q, want %q", source, got, want)
		}
	}
}

func sitesTest(t *testing.T, sites ...string) func(string) bool {
	d, err := parseDefinition("a", mustJSON(map[string]any{"about": "A.", "run": true, "sites": sites}, ""))
	if err != nil {
		t.Fatal(err)
	}
	return d.worksOn
}

func TestSurveySeesOnlyWhatIsOutsideTheWorkspace(t *testing.T) {
	for changed, noticed := range map[string]bool{
		"fixture/page.html": true, "fixture/new.html": true, "state/policy.yaml": true,
		"deep/workspace/helpers/a.ts": false, "state/belay.db": false,
	} {
		project := t.TempDir()
		for _, name := range []string{".git/HEAD", "fixture/page.html", "state/policy.yaml",
			"deep/workspace/helpers/a.ts"} {
			write(t, filepath.Join(project, name), "before")
		}
		before := surveyAround(
			workspace{filepath.Join(project, "deep/workspace"), home.Dir(filepath.Join(project, "state"))},
		)
		write(t, filepath.Join(project, changed), "afterwards")
		if err := before.changed(); (err != nil) != noticed {
			t.Errorf("changing %s gave %v", changed, err)
		}
	}
}

func TestAFileThatWouldShadowAnImportCountsAsAnEdit(t *testing.T) {
	w := workspace{t.TempDir(), home.Dir(t.TempDir())}
	write(t, filepath.Join(w.dir, "lib.js"), "")
	read := w.sources()
	read.get("lib.ts")
	read.get("lib.js")
	if edited := w.edited(read.hashes()); edited != "" {
		t.Fatalf("%s counts as edited", edited)
	}
	write(t, filepath.Join(w.dir, "lib.ts"), "")
	if w.edited(read.hashes()) != "lib.ts" {
		t.Error("the new file went unnoticed")
	}
}

func TestNewerFormatsAreLeftUntouched(t *testing.T) {
	w := workspace{t.TempDir(), home.Dir(t.TempDir())}
	write(t, filepath.Join(w.dir, typesFile), "// belay workspace format 2.")
	if result := w.add("a", ""); !op.HasCode(result.Err(), "newer_format") || len(result.Files) > 0 {
		t.Errorf("adding gave %v", result)
	}
	r, call := NewRunner(w.home), op.Call{Tenant: "default"}
	path := filepath.Join(r.proofsOf(call, "a"), "h.json")
	write(t, path, `{"format": 2}`)
	err := r.keep(call, "a", proof{Hashes: Hashes{fileOf("a"): "h"}}, true)
	if data, _ := os.ReadFile(path); !op.HasCode(err, "newer_format") || string(data) != `{"format": 2}` {
		t.Errorf("keeping gave %v, and left %s", err, data)
	}
}

func TestDiff(t *testing.T) {
	got := diff(map[string]string{"a": "1\n2\n3\n", "same": "x"},
		map[string]string{"a": "1\ntwo\n3\n", "b": "new", "same": "x"})
	want := "--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n 1\n-2\n+two\n 3\n--- /dev/null\n+++ b/b\n@@ -0,0 +1,1 @@\n+new\n\\ No newline at end of file\n"
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestTypesDeclareEveryExport(t *testing.T) {
	types := Types()
	for _, name := range sandbox.Exports() {
		if !strings.Contains(types, "export function "+name) && !strings.Contains(types, "export const "+name+":") {
			t.Errorf("belay.d.ts lacks %s", name)
		}
	}
}

// replay learns from steps, runs the helper in a real sandbox, and gives its calls.
func replay(
	t interface{ Fatalf(string, ...any) }, p *sandbox.Process, learned, other map[string]any, steps ...trace.Step,
) (calls []op.Call) {
	file, err := task.Parse(
		"t.yaml",
		[]byte(
			"{version: 1, name: t, goal: g, start: 'https://erp.example/', done: {at: /, text: x}, inputs: {type: {type: string}, n-1: {type: integer}}}",
		),
	)
	if err != nil {
		t.Fatalf("%v", err)
	}
	bound, err := file.Bind(learned)
	if err != nil {
		t.Fatalf("%v", err)
	}
	steps = append([]trace.Step{{Verb: "open", Status: op.StatusOK}}, steps...)
	result := NewRunner("/nowhere").Learn(op.Call{Workspace: "/nowhere/either"}, bound, steps, nil)
	if result.Status != op.StatusOK {
		t.Fatalf("%v", result)
	}
	host := sandbox.Host{
		Do: func(_ context.Context, call op.Call, _ string) op.Result {
			calls = append(calls, call)
			return op.OK("")
		},
		Read: func(string) ([]byte, error) { return result.Files[0].Data, nil },
		Left: func() time.Duration { return time.Minute },
	}
	_, err = sandbox.NewBundles().Load(context.Background(), p, host, "a.ts")
	if err == nil {
		_, err = p.Invoke(context.Background(), host, "run", json.RawMessage(mustJSON(other, "")))
	}
	if err != nil {
		t.Fatalf("%v in\n%s", err, result.Files[0].Data)
	}
	return calls
}

func startSandbox(t *testing.T) *sandbox.Process {
	p, err := sandbox.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func did(verb, resolved string, args ...string) trace.Step {
	s := trace.Step{Verb: verb, Status: op.StatusOK, Resolved: resolved}
	if resolved != "" {
		s.Locator = "@e1"
	}
	for i := 0; i < len(args); i += 2 {
		s.Args = append(s.Args, op.Field{Name: args[i], Value: args[i+1]})
	}
	return s
}

func TestLearnPutsInputsWhereTheirValuesWere(t *testing.T) {
	calls := replay(t, startSandbox(t), map[string]any{"type": "INV-1", "n-1": 2},
		map[string]any{"type": "a&b", "n-1": 7}, did("open", "", "url", "https://erp.example/v2/find?q=INV-1&page=2x"),
		did("click", `row "INV-1 due in 2 days" > button "Open INV-10"`), did("snapshot", ""),
		did("fill", `textbox "N"`, "text", "2"), did("select", `combobox "Kind"`, "option", `["INV-1"]`),
		did("press", `textbox "N"`, "key", "2", "on", "@e1"))
	want := `open {"url":"https://erp.example/v2/find?q=a%26b&page=2x"}
click {"target":"row \"a&b due in 2 days\" > button \"Open INV-10\""}
fill {"target":"textbox \"N\"","text":"7"}
select {"option":"a&b","target":"combobox \"Kind\""}
press {"key":"2","on":"textbox \"N\""}
`
	got := ""
	for _, call := range calls {
		got += call.Op + " " + string(mustJSON(call.Args, "")) + "\n"
	}
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWhatAPageSaidNeverBecomesCode(t *testing.T) {
	p, inputs := startSandbox(t), map[string]any{"type": "value", "n-1": 2}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("x\"'`\\${}();/*\n\u2028\u202e%😀"))).Draw(t, "text")
		calls := replay(t, p, inputs, inputs, did("fill", "textbox "+op.Quote(text), "text", text))
		if len(calls) != 1 || calls[0].Args["text"] != text || calls[0].Args["target"] != "textbox "+op.Quote(text) {
			t.Fatalf("%q was replayed as %v", text, calls)
		}
	})
}

func FuzzDefinition(f *testing.F) {
	f.Add(
		`{"about":"A.","sites":["http://localhost:*"],"run":true,"input":{"n":{"type":"integer"},"s":{}},"examples":[{"n":1,"s":null}]}`,
	)
	f.Add(`{"about":"A.","sites":["public"],"kind":"read","observe":true,"timeout":"1s","examples":[null]}`)
	f.Fuzz(func(t *testing.T, exported string) {
		d, err := parseDefinition("a", []byte(exported))
		if err != nil || len(d.Examples) == 0 {
			return
		}
		if _, err := d.bind(d.invalidInput()); err == nil {
			t.Errorf("%v is accepted", d.invalidInput())
		}
		if strings.ContainsFunc(d.signature(), op.Unprintable) {
			t.Errorf("the signature is %q", d.signature())
		}
	})
}
