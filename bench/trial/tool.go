package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"belay/bench/peers"
)

const (
	belay        = "belay"
	agentBrowser = "agent-browser"
)

// tool is the browser tool on trial.
type tool struct {
	Name, Program string
	Guide         string   // the command that prints its guide
	Env           []string // all of its environment: none of the user's settings or proxies
	stopArgs      []string
}

func (t trial) newTool() (tool, error) {
	chrome, err := absoluteProgram(t.chrome)
	if err != nil {
		return tool{}, fmt.Errorf("%w; name a browser with --chrome", err)
	}
	home := t.path("home")
	env := []string{"HOME=" + home, "PATH=" + t.path("bin") + ":" + os.Getenv("PATH"), "LANG=C.UTF-8"}
	if t.tool == agentBrowser {
		program, settings, err := peers.AgentBrowser(home, chrome)
		return tool{
			Name: agentBrowser, Program: program, Guide: "agent-browser skills get core",
			Env: append(env, settings...), stopArgs: []string{"close", "--all"},
		}, err
	}
	program, err := t.copyBelay()
	return tool{
		Name: belay, Program: program, Guide: "belay skill",
		Env: append(env, "BELAY_HOME="+home, "BELAY_CHROME="+chrome), stopArgs: []string{"daemon", "stop"},
	}, err
}

// copyBelay keeps a rebuild from changing the tool in the middle of a trial.
func (t trial) copyBelay() (string, error) {
	original, err := absoluteProgram(t.belay)
	if err != nil {
		return "", fmt.Errorf("%w; run make build, or name a program with --belay", err)
	}
	program, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	path := t.path("home", belay)
	return path, os.WriteFile(path, program, 0o755)
}

func absoluteProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// stop ends the tool's daemon and browser.
func (t tool) stop() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, t.Program, t.stopArgs...)
	cmd.Env = t.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("stopping %s: %w: %s", t.Name, err, out)
	}
	return nil
}
