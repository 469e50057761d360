package miniwob

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/platform/home"
)

// solverFiles are joined into one script: seeing.ts first, which the others use.
//
//go:embed solvers/*.ts
var solverFiles embed.FS

// solvers are the built-in scripts.
type solvers struct {
	source string
	widget map[string]string // for each task kind that they solve, its sort of widget
}

func loadSolvers() (solvers, error) {
	const shared = "solvers/seeing.ts"
	first, err := solverFiles.ReadFile(shared)
	if err != nil {
		return solvers{}, err
	}
	s := solvers{source: string(first), widget: map[string]string{}}
	names, _ := fs.Glob(solverFiles, "solvers/*.ts") // the pattern is well formed
	for _, name := range names {
		source, err := solverFiles.ReadFile(name)
		if err != nil {
			return s, err
		}
		if name != shared {
			s.source += string(source)
		}
	}
	for _, found := range regexp.MustCompile(`(?m)^solves\("(.+?)", "(.+?)"`).FindAllStringSubmatch(s.source, -1) {
		for kind := range strings.FieldsSeq(found[2]) {
			s.widget[kind] = found[1]
		}
	}
	return s, nil
}

func (b *bench) drive(ctx context.Context, session string, e *Episode) error {
	if b.Agent != "" {
		return b.runAgent(ctx, session, e)
	}
	given, err := json.Marshal([]string{e.Task, e.Utterance})
	if err != nil {
		return err
	}
	source := fmt.Appendf(nil, "%s\nsolve(...%s);\n", b.solvers.source, given)
	return b.do(ctx, session, "script", op.Args{"source": source}, b.Limit).Err()
}

// runAgent gives an outside command the utterance, and a session that is on the task's page.
func (b *bench) runAgent(ctx context.Context, session string, e *Episode) error {
	ctx, cancel := context.WithTimeout(ctx, b.Limit)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	shell := []string{"sh", "-c"}
	if runtime.GOOS == "windows" {
		shell = []string{"cmd", "/c"}
	}
	agent := exec.CommandContext(ctx, shell[0], shell[1], b.Agent)
	agent.Env = append(home.WithoutFleet(os.Environ()), "BELAY="+self,
		"PATH="+filepath.Dir(self)+string(os.PathListSeparator)+os.Getenv("PATH"), "BELAY_HOME="+string(b.daemon.Home),
		"BELAY_SESSION="+session, "BELAY_TOKEN=", "BELAY_SERVER=", "BELAY_GOAL="+e.Utterance, "BELAY_CASE="+e.Task)
	agent.Stdin, agent.WaitDelay = strings.NewReader(e.Utterance+"\n"), time.Second
	var complaints bytes.Buffer
	agent.Stderr = &complaints
	if err := agent.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(complaints.String()))
	}
	return nil
}
