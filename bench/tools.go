package main

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"belay/bench/peers"
)

// callLimit bounds one call of any tool.
const callLimit = 2 * time.Minute

// meter counts what an agent would pay for: calls, and bytes to read.
type meter struct{ calls, bytes int }

func (m *meter) count(output string) {
	m.calls++
	m.bytes += len(output)
}

// cliTool is a tool that is a new process for each call.
type cliTool struct {
	meter
	name, program, home string
	env                 []string
	stopArgs            []string
	stdin               string
}

// newBelay gives a belay with its own home. Its first call starts the daemon.
func (r *rig) newBelay() (*cliTool, error) {
	home, env, err := r.newHome()
	if err != nil {
		return nil, err
	}
	env = append(env, "BELAY_HOME="+home, "BELAY_CHROME="+r.chrome)
	tool := &cliTool{name: "belay", program: r.belay, home: home, env: env, stopArgs: []string{"daemon", "stop"}}
	r.atClose(tool.stop)
	return tool, nil
}

// newAgentBrowser gives an agent-browser with its own home.
func (r *rig) newAgentBrowser() (*cliTool, error) {
	home, env, err := r.newHome()
	if err != nil {
		return nil, err
	}
	program, settings, err := peers.AgentBrowser(home, r.chrome)
	if err != nil {
		return nil, err
	}
	env = append(env, settings...)
	tool := &cliTool{name: "agent-browser", program: program, home: home, env: env, stopArgs: []string{"close"}}
	r.atClose(tool.stop)
	return tool, nil
}

// call runs a command that must succeed and print want.
func (t *cliTool) call(ctx context.Context, want string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	command := exec.CommandContext(ctx, t.program, args...)
	command.Dir, command.Env = t.home, t.env
	if t.stdin != "" {
		command.Stdin = strings.NewReader(t.stdin)
	}
	bytes, err := command.CombinedOutput()
	output := string(bytes)
	t.count(output)
	if err != nil {
		return output, fmt.Errorf("%s %q: %w: %.300s", t.name, args, err, output)
	}
	if !strings.Contains(output, want) {
		return output, fmt.Errorf("%s %q did not print %q: %.600s", t.name, args, want, output)
	}
	return output, nil
}

// do is call, as a step of a contestant.
func (t *cliTool) do(want string, args ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := t.call(ctx, want, args...)
		return err
	}
}

// stop ends the tool's daemon and browser, if a call has started them.
func (t *cliTool) stop() error {
	if t.calls == 0 {
		return nil
	}
	_, err := t.call(context.Background(), "", t.stopArgs...)
	t.meter = meter{}
	return err
}

// refsIn gives the ref of each control in either tool's snapshot, by name.
func refsIn(snapshot string) map[string]string {
	refs := map[string]string{}
	for _, match := range regexp.MustCompile(`"([^"\n]+)"[^"\n]*(?:@|ref=)(e\d+)`).FindAllStringSubmatch(snapshot, -1) {
		refs[match[1]] = "@" + match[2]
	}
	return refs
}
