package helper

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// workspaceFormat is the newest version of workspace that this build may write to. The first line of belay.d.ts has it.
const workspaceFormat = 1

//go:embed template
var templates embed.FS

func template(name string) string {
	data, _ := templates.ReadFile("template/" + name) // it is embedded
	return string(data)
}

// New carries out helper new.
func (r *Runner) New(ctx context.Context, host Host, call op.Call) op.Result {
	name := call.Args.String("name")
	source := template(cmp.Or(call.Args.String("kind"), kindRepeatable) + ".ts")
	if origin, err := policy.ParseOrigin(host.URL(ctx, call)); err == nil {
		source = strings.Replace(source, "https://site.example", origin.String(), 1)
	}
	result := workspace{call.Workspace, r.home}.add(name, source)
	if result.Status == op.StatusOK {
		result.Say("next: edit it, try belay call " + name + ", and then belay helper prove " + name)
	}
	return result
}

// add gives the files of a new helper, with whatever the workspace lacks.
func (w workspace) add(name, source string) op.Result {
	if err := checkName(name); err != nil {
		return op.Failure(err)
	}
	types, err := w.read(typesFile, maxSource)
	if err != nil && !op.HasCode(err, op.CodeNoFile) {
		return op.Failure(err)
	}
	var format int
	_, _ = fmt.Sscanf(string(types), "// belay workspace format %d", &format)
	if format > workspaceFormat {
		return op.Failure(
			op.Invalid(op.CodeNewerFormat, "the workspace was made by a newer belay").WithHint("Upgrade belay"),
		)
	}
	path := filepath.Join(w.dir, fileOf(name))
	if w.has(fileOf(name)) {
		return op.Failure(
			op.Invalid("exists", "%s exists already", op.Quote(path)).WithHint("Edit it, or choose another name"),
		)
	}
	result := op.OK("made " + op.Quote(path))
	result.Value = map[string]string{"name": name, "path": path}
	result.Files = []op.File{w.file(fileOf(name), source), w.file(typesFile, Types())}
	if types != nil {
		return result
	}
	furniture := map[string]string{
		"README.md":      template("README.md"),
		"tsconfig.json":  template("tsconfig.txt"),
		"notes/.gitkeep": "",
	}
	if repositoryAround(w.dir) == "" { // this much is an empty repository, with no need to run git
		furniture[".git/HEAD"] = "ref: refs/heads/main\n"
		furniture[".git/objects/info/packs"], furniture[".git/refs/heads/.keep"] = "", ""
	}
	for name, content := range furniture {
		if !w.has(name) {
			result.Files = append(result.Files, w.file(name, content))
		}
	}
	return result
}

// repositoryAround is the nearest of dir and the folders above it that is the top of a git repository, or "".
func repositoryAround(dir string) string {
	for ; dir != ""; dir = parentOf(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}
