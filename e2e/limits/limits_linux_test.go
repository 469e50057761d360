// Package limits gives each parser, the daemon and the server input that is past a limit of docs/server.md, or that is
// within them all and costly, in a process whose memory and processor time the kernel caps.
package limits

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/suite/cases"
	"belay/internal/front/tools"
	"belay/internal/guard/files"
	"belay/internal/op"
	"belay/internal/platform/pack"
	"belay/internal/rules/locator"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/rows"
	"belay/internal/rules/task"
	"belay/internal/state/trace"
)

// The caps. Processor time, unlike the clock's, does not grow on a busy machine.
const (
	capBytes   = 768 << 20
	capSeconds = 5
)

const childVariable = "BELAY_TEST_LIMIT"

// excess is one input. Its refusal must hold want; with no want, it need only end within the caps.
type excess struct {
	name, want string
	try        func() error
}

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		harness.Main(m)
	}
	for _, e := range excesses() {
		if e.name != os.Getenv(childVariable) {
			continue
		}
		for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: capBytes, syscall.RLIMIT_CPU: capSeconds} {
			if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
				panic(err)
			}
		}
		fmt.Print(e.try())
	}
}

func capped(t *testing.T, name string) (said string, err error) {
	child := exec.Command(os.Args[0])
	child.Dir, child.Env = t.TempDir(), append(os.Environ(), childVariable+"="+name, "GOMAXPROCS=2")
	output, err := child.CombinedOutput()
	t.Logf("%v, %d MB", child.ProcessState.UserTime(), child.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
	return op.Clip(string(output), 400), err
}

func TestEachExcessEndsWithinTheCaps(t *testing.T) {
	for _, e := range excesses() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			said, err := capped(t, e.name)
			if e.name == "control" {
				if err == nil {
					t.Error("the cap on memory does not hold")
				}
			} else if err != nil || !strings.Contains(said, e.want) {
				t.Errorf("got %v, %s; want %q", err, said, e.want)
			}
		})
	}
}

var repeat = strings.Repeat

func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i, i+1)
	}
	return text.String()
}

const taskHead = "version: 1\nname: t\ngoal: g\nstart: http://127.0.0.1:1/\n"

func bindTask(rest string, inputs map[string]any) error {
	parsed, err := task.Parse("t.yaml", []byte(taskHead+rest))
	if err == nil {
		parsed.Explain()
		_, err = parsed.Bind(inputs)
	}
	return err
}

func taskWith(rest string) func() error {
	return func() error { return bindTask("output: {type: object}\n"+rest, nil) }
}

func policyWith(rest string) func() error {
	return func() error { _, err := policy.Parse("policy.yaml", []byte("version: 1\n"+rest)); return err }
}

func body(kind string, content func() string) func() error {
	return func() error {
		header := map[string][]string{"Content-Type": {kind}}
		set := operation.Read(operation.Request{Header: header, Body: fields.Body{Data: []byte(content())}}).Fields
		set.Digest([]string{"token"})
		if _, ok := set.Operations(nil); !ok {
			return errors.New("too many operations")
		}
		return errors.New(set.Unreadable)
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func zipOf(entries int, content func() io.Reader) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for i := range entries {
		entry, _ := w.Create(fmt.Sprint(i, ".zip"))
		_, _ = io.Copy(entry, content())
	}
	w.Close()
	return archive.Bytes()
}

func upload(content func() []byte) func() error {
	return func() error {
		dir, _ := os.Getwd()
		if err := os.WriteFile("a.zip", content(), 0o600); err != nil {
			return err
		}
		_, err := files.Uploads{Staging: filepath.Join(dir, "staged")}.Stage(context.Background(), dir, "a.zip")
		return err
	}
}

func excesses() []excess {
	const json, multipart = "application/json", "multipart/form-data; boundary=b"
	const part = "--b\r\nContent-Disposition: form-data; name=a\r\n"
	const costly = `\pL{1000}`
	return []excess{
		{"control", "", func() error { return errors.New(repeat("x", 2*capBytes)) }},

		{"a long file", "larger than 256 KB", taskWith(repeat("# a comment\n", 30_000))},
		{
			"aliases of aliases",
			"more than 20000 values",
			policyWith(
				"a0: &a0 [x, x]\n" + numbered(12, "a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n"),
			),
		},
		{
			"aliases of long text",
			"once its aliases are expanded",
			taskWith("inputs: {a: {enum: [&a " + repeat("x", 150_000) + repeat(", *a", 9_000) + "]}}"),
		},
		{"deep brackets", "nested more than 32", policyWith("allow: " + repeat("[", 200_000))},
		{"deep dashes", "nested more than 32", policyWith("allow:\n" + repeat("- ", 100_000))},
		{"deep question marks", "nested more than 32", policyWith(repeat("? ", 100_000))},
		{"deep tags", "line 2", policyWith("allow: " + repeat("!!str ", 40_000) + "x")},
		{"deep anchors", "line 2", policyWith("allow: " + repeat("&a ", 80_000) + "x")},
		{"deep indents", "nested more than 32", func() error {
			var text strings.Builder
			for i := range 700 {
				text.WriteString(repeat(" ", i) + "a:\n")
			}
			return policyWith(text.String())()
		}},
		{"many names", "more than 20000 values", policyWith(repeat("a:\n", 80_000))},
		{"many names within the limit", "", policyWith(numbered(9_000, "a%d: %d\n"))},
		{"many items", "more than 20000 values", policyWith("allow:\n" + repeat("- a\n", 60_000))},
		{"many explicit names", "more than 20000 values", policyWith(repeat("? a\n", 60_000))},
		{"many documents", "many documents", policyWith(repeat("---\na\n", 40_000))},
		{"many cases of a large task", "", func() error {
			return cases.Parse("a.case.yaml", ".",

				[]byte("version: 1\ntask:\n  goal: "+repeat("x", 100_000)+
					"\n  writes: ["+repeat("{request: POST /a, then: deny},", 1500)+
					"]\ncases: ["+repeat("{name: a},", 3000)+"]"))[0].Broken
		}},

		{
			"a costly receipt pattern",
			"pattern is too",
			func() error { return bindTask("done: {at: /, text: '"+repeat(costly, 2000)+"'}", nil) },
		},
		{
			"a costly rule pattern",
			"pattern is too",
			policyWith(
				"sites: [{origin: https://a.example, writes: [{request: POST /, then: allow, require: {a: {pattern: '" + repeat(
					costly, 2000,
				) + "'}}}]}]",
			),
		},
		{
			"a costly schema pattern",
			"pattern is too",
			taskWith("inputs: {a: {pattern: '" + repeat(costly, 2000) + "'}}"),
		},
		{
			"a costly schema name pattern",
			"pattern is too",
			taskWith("inputs: {a: {patternProperties: {'" + repeat(costly, 2000) + "': true}}}"),
		},
		{"a pattern of large classes", "line 6", taskWith("inputs: {a: {pattern: '" + repeat(`\pL`, 80_000) + "'}}")},
		{
			"many patterns",
			"too costly together",
			taskWith("inputs: {a: {anyOf: [" + repeat("{pattern: 'a{1000}b{900}'},", 6000) + "]}}"),
		},
		{"a backtracking pattern", "does not fit", func() error {
			return bindTask("output: {}\ninputs: {a: {type: string, pattern: '^(a+)+$'}}",
				map[string]any{"a": repeat("a", 60_000) + "!"})
		}},
		{"a long input", "larger than 64 KB", func() error {
			return bindTask("output: {}\ninputs: {a: {type: string}}", map[string]any{"a": repeat("a", 70_000)})
		}},
		{"a deep input", "does not fit", func() error {
			return bindTask("output: {}\ninputs: {a: {type: array}}",
				map[string]any{"a": repeat("[", 30_000) + repeat("]", 30_000)})
		}},
		{"an input put in many times", "once its inputs are put in", func() error {
			return bindTask("inputs: {a: {type: string}}\ndone: {text: x, at: '/"+repeat("{{a}}", 40_000)+"'}",
				map[string]any{"a": repeat("a", 60_000)})
		}},

		{
			"a large body",
			"larger than 32 MB",
			body(multipart, func() string { return part + "\r\n" + repeat("x", 33<<20) + "\r\n--b--" }),
		},
		{"a compressed body", "larger than 32 MB", body(json, func() string {
			var packed bytes.Buffer
			w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
			_, _ = io.CopyN(w, zeros{}, 1<<20)
			w.Close()
			return repeat(packed.String(), 4000)
		})},
		{
			"deep JSON",
			"nested more than 32",
			body(json, func() string { return repeat("[", 5000) + repeat("]", 5000) }),
		},
		{"deeper JSON", "not valid JSON", body(json, func() string { return repeat("[", 30<<20) })},
		{
			"many fields",
			"more than 10000 fields",
			body("application/x-www-form-urlencoded", func() string { return repeat("a=1&", 7<<20) }),
		},
		{
			"many encoded fields",
			"",
			body(json,
				func() string { return `{"` + repeat("k", 1000) + `":{` + numbered(4900, `"a%d":"[%d]",`) + `"z":1}}` }),
		},
		{
			"many parts",
			"more than 10000 fields",
			body(multipart, func() string { return repeat(part+"\r\nx\r\n", 500_000) + "--b--" }),
		},
		{
			"many headers in a part",
			"not valid multipart",
			body(multipart, func() string { return part + repeat("A: b\r\n", 4<<20) + "\r\nx\r\n--b--" }),
		},
		{
			"a long field name",
			"longer than 1024",
			body(json, func() string { return `{"` + repeat("k", 30<<20) + `":1}` }),
		},
		{
			"a large batch",
			"too many operations",
			body(json, func() string { return "[" + repeat(`{"a":1},`, 300) + "1]" }),
		},
		{"deep GraphQL", "", body("application/graphql", func() string { return repeat("{a", 10<<20) })},
		{"a robots.txt of wildcards", "", func() error {
			policy.RobotsAllow([]byte(repeat("user-agent: *\n", 18_000)+repeat("allow: /*a\n", 1<<20)),
				"/"+repeat("a", 8000))
			return nil
		}},

		{
			"a long locator",
			"4096",
			func() error { _, err := locator.Parse(`button "` + repeat("a", 1<<20) + `"`); return err },
		},
		{
			"a deep locator",
			"16",
			func() error { _, err := locator.Parse(repeat("row > ", 100) + "button"); return err },
		},
		{"a glob of stars", "", func() error { op.Glob(repeat("*a", 1000)+"b", repeat("a", 100_000)); return nil }},
		{"deep tool arguments", "not a JSON object", func() error {
			return new(tools.Box).Call(context.Background(), "act", []byte(repeat(`{"a":`, 3<<20))).Result.Err()
		}},
		{"an endless trace", "larger than", func() error { _, err := trace.Import(zeros{}); return err }},
		{"a trace of empty steps", "no hash", func() error {
			_, err := trace.Import(strings.NewReader(`{"format":1,"steps":[` + repeat("{},", 10<<20) + "{}]}"))
			return err
		}},
		{"a workspace of many files", "more than 8 MB or 2000 files", func() error {
			_, err := pack.Pack(`{"format":1,"files":{` + numbered(500_000, `"%d-%d":"",`) + `"z":""}}`).Place("packs")
			return err
		}},
		{"many rows", "10000 rows", rowsOf("a\n" + repeat("1\n", 3<<20))},
		{"many columns", "500", rowsOf(repeat("a,", 3<<20) + "\n1\n")},
		{"a large file of rows", "8 MB", rowsOf(repeat("a", 9<<20))},

		{"an archive that unpacks without end", "unpacks to more than", upload(func() []byte {
			inner := zipOf(1, func() io.Reader { return io.LimitReader(zeros{}, 20<<20) })
			return zipOf(500, func() io.Reader { return bytes.NewReader(inner) })
		})},
		{
			"an archive of many files",
			"more than 10000 files",
			upload(func() []byte { return zipOf(10_001, func() io.Reader { return new(bytes.Buffer) }) }),
		},
		{"archives in archives", "deep", upload(func() (archive []byte) {
			for range 10 {
				archive = zipOf(1, func() io.Reader { return bytes.NewReader(archive) })
			}
			return archive
		})},
	}
}

func rowsOf(text string) func() error {
	return func() error {
		parsed, err := task.Parse("t.yaml", []byte(taskHead+"output: {}\ninputs: {a: {type: string}}"))
		if err == nil {
			_, err = rows.Parse(rows.Source{Name: "rows.csv", Data: []byte(text)}, parsed)
		}
		return err
	}
}
