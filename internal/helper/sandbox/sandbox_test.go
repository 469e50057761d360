package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"belay/internal/op"
	"belay/internal/rules/locator"
)

func TestMain(m *testing.M) {
	if IsChild() {
		Serve()
	}
	goleak.VerifyTestMain(m)
}

// rig is a host that records calls. Clicking a target that names a status ends in that status.
type rig struct {
	files map[string]string
	limit time.Duration
	calls []string
	logs  []string
}

func (r *rig) host() Host {
	if r.limit == 0 {
		r.limit = time.Minute
	}
	deadline := time.Now().Add(r.limit)
	return Host{
		Do: func(_ context.Context, call op.Call, _ string) op.Result {
			args, _ := json.Marshal(call.Args)
			r.calls = append(r.calls, call.Op+" "+string(args))
			status := op.Status(call.Args.String("target"))
			if status == op.StatusFailed || status == op.StatusUnknown ||
				status == op.StatusDenied {
				return op.Failure(&op.Error{Status: status, Code: "planned", Message: "as planned"})
			}
			return op.OK("seen")
		},
		Read: func(path string) ([]byte, error) {
			if source, ok := r.files[path]; ok {
				return []byte(source), nil
			}
			return nil, op.Invalid("no_file", "none")
		},
		Log:    func(line string) { r.logs = append(r.logs, line) },
		Forged: func(what, _ string) { r.logs = append(r.logs, what) },
		Left:   func() time.Duration { return time.Until(deadline) },
	}
}

func start(t testing.TB) *Process {
	p, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestValueIsTheLastExpression(t *testing.T) {
	p := start(t)
	r := &rig{
		files: map[string]string{
			"lib/a.ts": `import n from "../n.json"; export const a: number = n.n`,
			"n.json":   `{"n": 7}`,
		},
	}
	for source, want := range map[string]string{
		`1 + 1`:                                `2`,
		`"text"`:                               `"text"`,
		`{a: 1}`:                               `{"a":1}`,
		`null`:                                 `null`,
		`const n: number = 2; n * 3`:           `6`,
		`const n = 2`:                          ``,
		``:                                     ``,
		`() => 4`:                              `4`,
		`function () { return 4 } // why`:      `4`,
		`async () => await snapshot()`:         `"seen"`,
		`const s = await read(); s + "!"`:      `"seen!"`,
		`if (1) { return 5 } return 6`:         `5`,
		`await read(); return 6`:               `6`,
		`if (0) 1; else { 2 }`:                 `2`,
		`const check = 3; check`:               `3`,
		`import {a} from "./lib/a"; a`:         `7`,
		`import {read as r} from "belay"; r()`: `"seen"`,
		`try { click("failed") } catch (e) { e.code }`:         `"planned"`,
		`await new Promise(r => setTimeout(() => r(8), 5))`:    `8`,
		`"PR-12".match(/(?<n>\d+)/).groups.n`:                  `"12"`,
		`[typeof fetch, typeof process, typeof Deno].join("")`: `"undefinedundefinedundefined"`,
	} {
		if got, err := p.Expression(t.Context(), r.host(), "js", source); err != nil || string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestArgumentsBecomeCalls(t *testing.T) {
	p := start(t)
	for source, want := range map[string]string{
		`click({role: "button", name: "Go", in: 'row "A"'}, {expectText: "x"})`: `click {"expect_text":"x","target":"row \"A\" \u003e button \"Go\""}`,
		`fill("@e1", {secret: "pw"})`:                                           `fill {"secret":"pw","target":"@e1"}`,
		`fill({label: "N"}, 2)`:                                                 `fill {"target":"label=\"N\"","text":2}`,
		`snapshot({find: "x"})`:                                                 `snapshot {"find":"x"}`,
		`snapshot({role: "form"})`:                                              `snapshot {"target":"form"}`,
		`wait({text: "x"})`:                                                     `wait {"text":"x"}`,
		`call("h", {a: 1})`:                                                     `call {"input":{"a":1},"name":"h"}`,
		`mouse.down({button: "right"})`:                                         `mouse {"button":"right","do":"down"}`,
		`keyboard.type("a\n")`:                                                  `keyboard {"do":"type","text":"a"}; press {"key":"Enter"}`,
		`newTab("http://localhost/")`:                                           `tab {"subject":"http://localhost/","which":"new"}`,
	} {
		r := &rig{}
		if _, err := p.Script(t.Context(), r.host(), "script", source); err != nil ||
			strings.Join(r.calls, "; ") != want {
			t.Errorf("%s called %s, %v; want %s", source, r.calls, err, want)
		}
	}
}

func TestANameInATargetStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.RuneFrom([]rune("a \"'\\>@=\n\u202eé"))).Draw(t, "name")
		steps, err := targetOf(map[string]any{"role": "button", "name": name})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := locator.Parse(steps.String()); err != nil || len(back) != 1 || back[0].Value != name {
			t.Fatalf("%q came back as %v, %v", name, back, err)
		}
	})
}

func TestFailuresNameTheirPlace(t *testing.T) {
	files := map[string]string{
		"bad.ts":    "type A = 1\n\nlet = = 2",
		"throws.ts": "interface A {\n a: 1\n}\nexport function f() {\n  throw new Error('no\\nok')\n}",
	}
	for _, c := range []struct {
		source, code, at string
		calls            int
	}{
		{"click('a')\nlet x = = 1", "syntax", "script:2", 0},
		{"import './bad'", "syntax", "bad.ts:3", 0},
		{"import {clik} from 'belay'\nclik()", "syntax", "script:1", 0},
		{"import {f} from './throws'\nf()", "script_error", "throws.ts:5", 0},
		{"type T = 1\n\nnothing.here", "script_error", "script:3", 0},
		{"click('a')\n\nclick('failed')\nclick('b')", "planned", "script:3", 2},
		{"const f = async () => click('failed')\nf()\nclick('b')", "planned", "script:1", 1},
		{"try { click('unknown') } catch {}\nclick('b')", "planned", "script:1", 1},
		{"try { click('denied') } finally { click('b') }", "planned", "script:1", 1},
		{"\nclick({role: 'button > link'})", "bad_target", "script:2", 0},
		{"\nimport '../outside'", "bad_import", "script:2", 0},
		{"import '/etc/passwd'", "bad_import", "script:1", 0},
		{"import fs from 'node:fs'; fs", "bad_import", "script:1", 0},
		{"require('child_process')", "bad_import", "script:1", 0},
		{"\ndocument.title = 'x'", "read_only", "script:2", 1},
		{"new CustomEvent('x')", "read_only", "script:1", 0},
		{"\nfunction f() { f() }\nf()", "stack_overflow", "script:2", 0},
		{"await new Promise(() => {})", "script_error", "", 0},
		{"'x'.repeat(9e6)", "too_large", "", 0},
	} {
		r := &rig{files: files}
		_, err := start(t).Script(t.Context(), r.host(), "script", c.source)
		failure, _ := errors.AsType[*Failure](err)
		if failure == nil || !op.HasCode(err, c.code) || failure.At != c.at || len(r.calls) != c.calls ||
			strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: %v after %v; want %s at %q", c.source, err, r.calls, c.code, c.at)
		}
	}
}

func TestRunawayCodeIsEnded(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		limit  time.Duration
		code   string
	}{
		"loop":         {"for (;;) try { while (true) {} } catch {}", time.Second, "timeout"},
		"calling loop": {"for (;;) try { click('a') } catch {}", time.Second, "timeout"},
		"sleep":        {"sleep(1e9)", time.Second, "timeout"},
		"pattern":      {`/^(?=a)(a+)+\1$/.test("a".repeat(60) + "b")`, time.Second, "timeout"},
		"doubling":     {`let s = "x"; for (;;) s += s + s.indexOf("y")`, 0, "out_of_memory"},
		"one buffer":   {`new Uint8Array(2e9).fill(1).length`, 0, "out_of_memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := start(t)
			if _, err := p.Script(t.Context(), (&rig{limit: c.limit}).host(), "script", c.source); !op.HasCode(
				err, c.code,
			) {
				t.Errorf("got %v, want %s", err, c.code)
			}
		})
	}
}

func TestSourceThatIsHostileToTheBundler(t *testing.T) {
	source := strings.Repeat("[", 1<<20)
	if _, err := start(
		t,
	).Script(t.Context(), (&rig{}).host(), "script", source); !op.HasCode(err, "out_of_memory") &&
		!op.HasCode(err, "timeout") {
		t.Errorf("got %v", err)
	}
}

func TestLoadAndInvoke(t *testing.T) {
	p := start(t)
	r := &rig{files: map[string]string{"helpers/a.ts": `import {helper} from "belay"
		export default helper({about: "A", async run({n}) { console.log("n is", {n}); return n + 1 }})`}}
	described, err := NewBundles().Load(t.Context(), p, r.host(), "helpers/a.ts")
	if err != nil || string(described) != `{"about":"A","run":true}` {
		t.Fatalf("loaded %s, %v", described, err)
	}
	got, err := p.Invoke(t.Context(), r.host(), "run", json.RawMessage(`{"n":1}`))
	if err != nil || string(got) != "2" || fmt.Sprint(r.logs) != `[n is {"n":1}]` {
		t.Errorf("got %s, %v, with logs %v", got, err, r.logs)
	}
}

func TestAModuleIsCompiledAgainOnlyWhenItsFilesChange(t *testing.T) {
	const module = "helpers/a.ts"
	r := &rig{files: map[string]string{
		module: `import {word} from "../word"
			export default {word, run() {
				throw new Error("no")
			}}`,
		"word.js": `export const word = "ønë"`,
	}}
	bundles := NewBundles()
	load := func(word, files string) {
		t.Helper()
		p, host, read := start(t), r.host(), map[string]bool{}
		host.Read = func(path string) ([]byte, error) { read[path] = true; return r.host().Read(path) }
		described, err := bundles.Load(t.Context(), p, host, module)
		if err != nil || !strings.Contains(string(described), word) {
			t.Fatalf("loaded %s, %v, want %s", described, err, word)
		}
		if got := strings.Join(slices.Sorted(maps.Keys(read)), " "); got != files {
			t.Errorf("it read %s, want %s", got, files)
		}
		if _, err := p.Invoke(t.Context(), host, "run"); err == nil || !strings.Contains(err.Error(), module+":3") {
			t.Errorf("the failure has lost its place: %v", err)
		}
	}
	load("ønë", "helpers/a.ts word.js word.ts")
	load("ønë", "helpers/a.ts word.js word.ts")

	key := bundles.byModule.Keys()[0]
	kept, _ := bundles.byModule.Get(key)
	kept.code = strings.Replace(kept.code, `word = "`, `word = "kept`, 1)
	bundles.byModule.Add(key, kept)
	load("kept", "helpers/a.ts word.js word.ts")

	r.files["word.js"] = `export const word = "edited"`
	load("edited", "helpers/a.ts word.js word.ts")
	r.files["word.ts"] = `export const word = "shadowing"`
	load("shadowing", "helpers/a.ts word.ts")
}

func BenchmarkLoad(b *testing.B) {
	r := &rig{files: map[string]string{"a.ts": `import {click} from "belay"; export default {run() { click("a") }}`}}
	kept := NewBundles()
	again := func() *Bundles { return kept }
	for name, bundles := range map[string]func() *Bundles{"first": NewBundles, "again": again} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				p := start(b)
				if _, err := bundles().Load(b.Context(), p, r.host(), "a.ts"); err != nil {
					b.Fatal(err)
				}
				p.Close()
			}
		})
	}
}

func BenchmarkStartAndRun(b *testing.B) {
	for b.Loop() {
		p := start(b)
		if _, err := p.Script(b.Context(), (&rig{}).host(), "script", "click('a')"); err != nil {
			b.Fatal(err)
		}
		p.Close()
	}
}
