// Package lab is a reproducible experiment: can an agent extend its browser tools?
// It makes the lab's repository, serves its fixture and judges the result. It must
// never take the agent's word, nor run git in a repository that an agent has had.
package lab

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
)

const (
	// DefaultPort is where the fixture is served, on 127.0.0.1.
	DefaultPort = 8765
	// format is the version of the files that a lab holds.
	format = 1
	// session is the one that the brief tells the agent to use.
	session    = "lab"
	recordFile = "lab.json"
)

//go:embed brief.md
var brief string

// Lab is one experiment's folder.
type Lab struct {
	Dir  string // absolute, and free of links
	Port int
}

// record is lab.json.
type record struct {
	Format int `json:"format"`
	Port   int `json:"port"`
}

// Origin is the only one that the agent may reach.
func (l Lab) Origin() string { return "http://" + l.address() }

func (l Lab) address() string { return "127.0.0.1:" + strconv.Itoa(l.Port) }

// Workspace is where the agent writes its helpers.
func (l Lab) Workspace() string { return filepath.Join(l.Dir, "workspace") }

// Brief is what the agent is told.
func (l Lab) Brief() string { return strings.ReplaceAll(brief, "{origin}", l.Origin()) }

// Open reads the lab in dir. Its error has the code no_lab if there is none.
func Open(dir string) (Lab, error) {
	var r record
	data, err := readPlain(os.DirFS(dir), recordFile)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Lab{}, op.Invalid(op.CodeNoLab, "there is no lab in %s", op.Quote(dir)).
			WithHint("Name its folder, or make one with belay lab")
	case err == nil && json.Unmarshal(data, &r) == nil && r.Format > format:
		return Lab{}, op.Failed(op.CodeNewerFormat, "the lab in %s was made by a newer belay", op.Quote(dir)).
			WithHint("Upgrade belay")
	case r.Format != format || r.Port < 1 || r.Port > 65535:
		return Lab{}, op.Invalid("bad_file", "%s is damaged", op.Quote(filepath.Join(dir, recordFile))).
			WithHint("Make a new lab in another folder")
	}
	return Lab{Dir: dir, Port: r.Port}, nil
}

// Create takes the baseline in a real browser, and commits it in a new repository. The
// fixture must be served. It leaves the agent's session open, confined to the lab's origin.
func (l Lab) Create(ctx context.Context, daemon wire.Client, tenant string) error {
	if entries, err := os.ReadDir(l.Dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return op.Invalid("bad_argument", "%s is neither a lab nor an empty folder", op.Quote(l.Dir)).
			WithHint("Name a new folder")
	}
	if _, err := exec.LookPath("git"); err != nil {
		return op.Failed("no_git", "a lab is a git repository, and git is not installed").WithHint("Install git")
	}
	t := tab{daemon, op.Call{Session: session, Tenant: tenant, Dir: l.Dir, Workspace: l.Workspace()}}
	baseline, browser, err := l.takeBaseline(ctx, t)
	if err != nil {
		return err
	}
	files := map[string][]byte{
		recordFile: asJSON(record{format, l.Port}), "BRIEF.md": []byte(l.Brief()), "workspace/helpers/.gitkeep": nil,
		"evidence/baseline.json": asJSON(map[string]any{"format": format, "pages": baseline}),
		"evidence/environment.json": asJSON(map[string]any{
			"format": format, "date": time.Now().UTC().Format(time.RFC3339), "os": runtime.GOOS + "/" + runtime.GOARCH,
			"belay": wire.Version(), "browser": browser, "attached": os.Getenv("BELAY_CDP") != "", "origin": l.Origin(),
		}),
	}
	for name, content := range fixtureFiles() {
		files["fixture/"+name] = content
	}
	if err := l.commit(ctx, files); err != nil {
		return op.Failed(op.CodeNoLab, "the lab cannot be made: %v", err).
			WithHint("Name a new folder that you can write")
	}
	return nil
}

func (l Lab) takeBaseline(ctx context.Context, t tab) (baseline map[string]state, browser string, err error) {
	baseline = map[string]state{}
	if err := t.do(ctx, "close", nil).Err(); err != nil { // an earlier lab's is confined to another origin
		return nil, "", err
	}
	for _, p := range slices.Backward(pages()) { // so that it ends on the first
		baseline[p.name], err = t.open(ctx, l, p)
		if err != nil {
			return nil, "", err
		}
	}
	var status struct{ Browser string }
	err = decode(t.do(ctx, "daemon status", nil), &status)
	return baseline, status.Browser, err
}

// commit makes the repository in a private folder and then moves it into place, so that
// git runs only where nobody else has written, and a failure leaves nothing.
func (l Lab) commit(ctx context.Context, files map[string][]byte) error {
	if err := os.MkdirAll(l.Dir, 0o777); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(l.Dir, ".draft")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for name, content := range files {
		path, mode := filepath.Join(draft, name), fs.FileMode(0o666)
		if strings.HasPrefix(name, "fixture/") {
			mode = 0o444
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, content, mode)); err != nil {
			return err
		}
	}
	for _, args := range [][]string{
		{"init", "--template=", "--initial-branch=main"}, {"add", "--force", "."},
		{"commit", "--message=Record the environment and the baseline"},
	} {
		if err := git(ctx, draft, args); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(draft)
	for _, entry := range entries {
		err = errors.Join(err, os.Rename(filepath.Join(draft, entry.Name()), filepath.Join(l.Dir, entry.Name())))
	}
	return err
}

// git runs with no configuration but its own: any other could name a program to run.
func git(ctx context.Context, dir string, args []string) error {
	config := []string{"-c", "user.name=belay lab", "-c", "user.email=", "-c", "maintenance.auto=false"}
	command := exec.CommandContext(ctx, "git", append(config, args...)...)
	command.Dir = dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "HOME=" + dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
	}
	if output, err := command.CombinedOutput(); err != nil {
		return errors.New("git " + args[0] + " said " + op.Quote(op.Clip(string(output), 300)))
	}
	return nil
}

func asJSON(value any) []byte {
	data, _ := json.MarshalIndent(value, "", "  ") // only plain data is given
	return append(data, '\n')
}
