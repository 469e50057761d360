package tools

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/internal/op"
)

// rig is a Box whose daemon records its calls. belay's home lies inside the working folder, which is the hard case.
type rig struct {
	*Box
	calls  []op.Call
	result op.Result
}

func newRig(t testing.TB) *rig {
	dir := resolve(t.TempDir())
	r := &rig{result: op.OK("done")}
	r.Box = &Box{Base: op.Call{Dir: dir, Workspace: filepath.Join(dir, "workspace")}, Home: filepath.Join(dir, "home")}
	r.Do = func(_ context.Context, call op.Call) op.Result { r.calls = append(r.calls, call); return r.result }
	for _, name := range []string{"given", "home/operator.token", "workspace/.git/config"} {
		if err := (place{dir, name}).write([]byte("mine")); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

func (r *rig) call(tool string, args any) Output {
	text, _ := json.Marshal(args)
	return r.Call(context.Background(), tool, text)
}

func sample(p op.Param) any {
	switch {
	case len(p.Choices) > 0:
		return p.Choices[0]
	case p.NamesOutput():
		return "new"
	}
	return map[op.Type]any{
		op.Text: "given", op.Bytes: "mine", op.Switch: true, op.Number: 3, op.List: []string{"a"},
		op.Pairs: op.Args{"k": 1},
	}[p.Type]
}

// asListed spells a call with every parameter, going only by what the list shows a model.
func asListed(tool Tool, spec op.Spec) (args op.Args, ok bool) {
	properties, options := tool.Schema.Properties, op.Args{"timeout": "7s"}
	args = op.Args{argOptions: options}
	if slices.Contains(properties[argDo].Enum, spec.Name) {
		args[argDo] = spec.Name
	} else if tool.Name != spec.Name {
		return nil, false
	}
	for _, p := range spec.Params {
		switch {
		case p.Type == op.Bytes && p.From != op.FromStdin:
		case properties[p.Name].Type == schemaOf(p).Type &&
			(properties[p.Name].Enum == nil || slices.Equal(properties[p.Name].Enum, p.Choices)):
			args[p.Name] = sample(p)
		case slices.Contains(strings.Fields(properties[argOptions].Description), p.Name):
			options[p.Name] = sample(p)
		default:
			return nil, false
		}
	}
	return args, true
}

func TestEveryOperationAndParameterOfAnAgentsIsReachable(t *testing.T) {
	for _, spec := range op.Table() {
		if spec.Group == op.Operator || spec.Group == op.Running {
			continue
		}
		r := newRig(t)
		for _, tool := range List() {
			if args, ok := asListed(tool, spec); ok && len(r.calls) == 0 {
				if output := r.call(tool.Name, args); output.IsError() {
					t.Errorf("%s: %s", spec.Name, output.Text)
				}
			}
		}
		if len(r.calls) != 1 {
			t.Errorf("no tool lists %s with all of its parameters", spec.Name)
			continue
		}
		call := r.calls[0]
		if _, err := spec.Check(
			call.Args,
		); err != nil || call.Op != spec.Name || len(call.Args) != len(spec.Params) ||
			call.Timeout != 7*time.Second {
			t.Errorf("%s arrived as %+v: %v", spec.Name, call, err)
		}
		for _, p := range spec.Params {
			if p.Type == op.Bytes && call.Args[p.Name] != base64.StdEncoding.EncodeToString([]byte("mine")) {
				t.Errorf("%s has the %s %q", spec.Name, p.Name, call.Args[p.Name])
			}
		}
	}
}

func TestNoToolReachesAnOperatorsOperation(t *testing.T) {
	r := newRig(t)
	for _, spec := range op.Table() {
		if spec.Group != op.Operator && spec.Group != op.Running {
			continue
		}
		for _, tool := range append(List(), Tool{Name: spec.Name}) {
			if output := r.call(
				tool.Name, op.Args{argDo: spec.Name},
			); output.Result.Status != op.StatusDenied ||
				len(r.calls) > 0 {
				t.Fatalf("%s do=%s gave %s", tool.Name, spec.Name, output.Text)
			}
		}
	}
}

func TestReadOnlyToolsOfferNothingThatWrites(t *testing.T) {
	for _, tool := range List() {
		for _, name := range tool.Schema.Properties[argDo].Enum {
			if tool.ReadOnly &&
				!slices.Contains(
					[]string{"snapshot", "read", "extract", "screenshot", "network", "logs", "tabs"}, name,
				) {
				t.Errorf("%s is marked read-only, and offers %s", tool.Name, name)
			}
		}
	}
}

func TestABadCallSaysHowToMendIt(t *testing.T) {
	r := newRig(t)
	for _, bad := range [][3]string{
		{"act", `[]`, "not a JSON object"},
		{"act", ``, "Set do to one of: click"},
		{"act", `{"do":"snapshot"}`, `Call the tool look with do="snapshot"`},
		{"click", `{"target":"@e1"}`, `Call the tool act with do="click"`},
		{"act", `{"do":"click"}`, "click needs target"},
		{"act", `{"do":"click","target":"@e1","ref":"e1"}`, "It takes: target"},
		{"act", `{"do":"click","target":"@e1","double":"yes"}`, "double must be true or false"},
		{"act", `{"do":"click","target":"@e1","options":{"target":"@e2"}}`, "twice"},
		{"act", `{"do":"click","target":"@e1","options":"fast"}`, "must be an object"},
		{"act", `{"do":"click","target":"@e1","session":"other"}`, `no argument "session"`},
		{"act", `{"do":"dialog","answer":"yes"}`, "accept, dismiss"},
		{"wait", `{"timeout":30}`, `such as "30s"`},
		{"look", `{"do":"screenshot","out":"a.png"}`, "Call the tool file"},
		{"task", `{"do":"start","task":"missing.yaml"}`, "no file"},
		{"help", `{"topic":"nothing"}`, "helpers"},
	} {
		output := r.Call(t.Context(), bad[0], json.RawMessage(bad[1]))
		if output.Result.Status != op.StatusInvalid || !strings.Contains(output.Text, bad[2]) ||
			output.Result.Error.Hint == "" ||
			len(r.calls) > 0 {
			t.Errorf("%s %s gave %s", bad[0], bad[1], output.Text)
		}
	}
}

func TestFilesStayInTheAgentsFolders(t *testing.T) {
	r, outside := newRig(t), t.TempDir()
	_ = os.WriteFile(filepath.Join(outside, "secret"), []byte("mine"), 0o600)
	for _, dir := range []string{r.Base.Dir, r.Base.Workspace} {
		for name, to := range map[string]string{
			"away": outside, "state": r.Home, "git": filepath.Join(r.Base.Workspace, ".git"),
			"dangling": filepath.Join(outside, "new"),
		} {
			if err := os.Symlink(to, filepath.Join(dir, name)); err != nil && runtime.GOOS == "windows" {
				t.Skip("links need a privilege here: ", err)
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, path := range []string{
		"../../secret", filepath.Join(outside, "secret"), "away/secret", "away/new", "dangling", "state/operator.token",
		"state/policy.yaml",
		filepath.Join(r.Home, "policy.yaml"), "git/config", ".git/hooks/pre-commit", ".mcp.json",
	} {
		for _, call := range []struct {
			tool string
			args op.Args
		}{
			{"file", op.Args{"do": "get", "path": path}}, {
				"file", op.Args{"do": "put", "path": path, "text": "theirs"},
			},
			{"file", op.Args{"do": "pdf", "out": path}}, {"act", op.Args{"do": "download", "out": path}}, {
				"task", op.Args{"do": "task check", "task": path},
			},
		} {
			if output := r.call(call.tool, call.args); output.Result.Status != op.StatusDenied || len(r.calls) > 0 {
				t.Fatalf("%v gave %s", call.args, output.Text)
			}
		}
	}
	r.result.Files = []op.File{{Under: r.Base.Workspace, Path: ".git/config", Data: []byte("theirs")}}
	if output := r.call("code", op.Args{"do": "script", "source": "1"}); output.Result.Status != op.StatusDenied {
		t.Errorf("a script wrote git's configuration: %s", output.Text)
	}

	r.result = op.Result{Status: op.StatusOK}
	for _, step := range []struct {
		out  string
		want op.Status
	}{{"given", op.StatusInvalid}, {"made/a.pdf", op.StatusOK}, {"made/a.pdf", op.StatusOK}} {
		r.result.File = &op.File{Path: step.out, Data: []byte("theirs")}
		output := r.call("file", op.Args{"do": "pdf", "out": step.out})
		if data, _ := os.ReadFile(
			filepath.Join(r.Base.Dir, step.out),
		); output.Result.Status != step.want ||
			(string(data) == "theirs") != (step.want == op.StatusOK) {
			t.Errorf("saving to %s gave %s, and left %q", step.out, output.Text, data)
		}
	}
	r.result.File = &op.File{Path: "made/a.pdf", Data: []byte("draft"), New: true}
	if output := r.call(
		"task", op.Args{"do": "task new", "name": "a", "out": "made/a.pdf"},
	); !op.HasCode(
		output.Result.Err(), "exists",
	) {
		t.Errorf("a draft replaced a file: %s", output.Text)
	}
	r.call("file", op.Args{"do": "put", "path": "notes/a.md", "text": "seen"})
	if list, text := r.call(
		"file", op.Args{"do": "list"},
	).Text, r.call(
		"file", op.Args{"do": "get", "path": "notes/a.md"},
	).Text; list != `"notes/a.md"` ||
		text != "seen" {
		t.Errorf("the workspace lists %s, with %q", list, text)
	}
}

func TestTextIsSentOnceUnlessThereIsData(t *testing.T) {
	r := newRig(t)
	r.result = op.Result{Status: op.StatusOK, Text: "page", Run: "r1", Page: &op.Page{}}
	if output := r.call("look", op.Args{"do": "snapshot"}); output.Structured != nil {
		t.Errorf("a snapshot came twice: %+v", output.Structured)
	}
	r.result = op.Result{Status: op.StatusOK, Text: "[1]", Value: json.RawMessage("[1]")}
	if data := r.call("code", op.Args{"do": "js", "expr": "[1]"}).Structured; data.Text != "" || data.Value == nil {
		t.Errorf("a value came as %+v", data)
	}
	r.result = op.Result{Status: op.StatusOK, Text: "the first rows", Value: strings.Repeat("row", op.Budget)}
	if data := r.call(
		"look", op.Args{"do": "extract", "target": "table"},
	).Structured; data.Text == "" ||
		data.Value != nil {
		t.Error("the data did not keep to the budget")
	}
}

func FuzzCall(f *testing.F) {
	f.Add("act", `{"do":"select","target":"@e1","option":["a",1],"options":{"timeout":"1s"}}`)
	f.Add("task", `{"do":"finish","output":{"a":[1]}}`)
	f.Add("wait", `null`)
	r := newRig(f)
	f.Fuzz(func(t *testing.T, tool, arguments string) {
		if spec, _, err := r.parse(
			tool, json.RawMessage(arguments),
		); err == nil &&
			(spec.Name == "" || spec.Group == op.Operator) {
			t.Fatalf("it chose %q", spec.Name)
		}
	})
}
