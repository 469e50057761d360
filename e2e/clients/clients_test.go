//go:build clients

package clients

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belay/e2e/harness"
	"belay/e2e/testbed"
)

// client is how one coding agent is started, and what its tools are called.
type client struct {
	name     string
	settings map[string]string // files of the home, as a user has them before belay
	// start gives its arguments and variables, for a model at url.
	start func(url string) (args, env []string)
	shell func(command string) step
	skill func(home string) step
	mcp   func(tool string) step
}

const madeUpKey = "made-up-key"

func claude() client {
	return client{
		name: "claude",
		settings: map[string]string{
			".claude/settings.json": `{"sandbox": {"enabled": true, "failIfUnavailable": true}}`,
		},
		start: func(url string) (args, env []string) {
			return []string{"--allowedTools", "Bash,Skill,mcp__belay", "--print", "Order the monitors."},
				[]string{
					"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + madeUpKey,
					"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				}
		},
		shell: func(command string) step { return step{tool: "Bash", args: object{"command": command}} },
		skill: func(string) step { return step{tool: "Skill", args: object{"skill": "belay"}, want: "belay"} },
		mcp:   func(tool string) step { return step{tool: "mcp__belay__" + tool} },
	}
}

func codex() client {
	shell := func(command string) step {
		return step{tool: "exec_command", args: object{"cmd": command, "login": false, "yield_time_ms": 30000}}
	}
	return client{
		name: "codex",
		settings: map[string]string{
			".codex/config.toml": "model = 'scripted'\ncheck_for_update_on_startup = false\n",
		},
		start: func(url string) (args, env []string) {
			provider := `{name="scripted",base_url="` + url + `/v1",env_key="SCRIPTED_KEY",wire_api="responses"}`
			return []string{
				"exec", "--skip-git-repo-check", "--sandbox", "workspace-write", "-c", "model_provider=scripted",
				"-c", "model_providers.scripted=" + provider, "Order the monitors.",
			}, []string{"SCRIPTED_KEY=" + madeUpKey}
		},
		shell: shell,
		skill: func(home string) step {
			return shell("cat " + home + "/.agents/skills/belay/SKILL.md").wants("belay skill")
		},
		mcp: func(tool string) step { return step{namespace: "mcp__belay", tool: tool} },
	}
}

func gemini() client {
	return client{
		name: "gemini",
		settings: map[string]string{".gemini/settings.json": `{
			"security": {"auth": {"selectedType": "gemini-api-key"}},
			"general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}}`},
		start: func(url string) (args, env []string) {
			return []string{"--model", "scripted", "--yolo", "--prompt", "Order the monitors."},
				[]string{
					"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + madeUpKey, "GEMINI_CLI_TRUST_WORKSPACE=true",
				}
		},
		shell: func(command string) step { return step{tool: "run_shell_command", args: object{"command": command}} },
		skill: func(string) step {
			return step{tool: "activate_skill", args: object{"name": "belay"}, want: "belay skill"}
		},
		mcp: func(tool string) step { return step{tool: "mcp_belay_" + tool} },
	}
}

func (s step) wants(text string) step { s.want = text; return s }

func (s step) with(args object) step { s.args = args; return s }

func (s step) after(do func()) step { s.before = do; return s }

// machine is a new user's, with one client and with belay on the PATH.
type machine struct {
	*harness.Belay
	client
	user string   // the home folder
	env  []string // the whole environment of the client
}

func newMachine(t *testing.T, c client) *machine {
	t.Parallel()
	interfaces, err := net.Interfaces()
	if err != nil || slices.ContainsFunc(interfaces, func(i net.Interface) bool {
		return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0
	}) {
		t.Fatal("a coding agent must have no network but loopback: run make test-clients")
	}
	m := &machine{Belay: harness.New(t), client: c, user: t.TempDir()}
	self, selfErr := os.Executable()
	node, nodeErr := exec.LookPath("node")
	bin := t.TempDir()
	err = errors.Join(selfErr, nodeErr, os.Symlink(self, bin+"/belay"), os.Symlink(node, bin+"/node"))
	if err != nil {
		t.Fatal(err)
	}
	m.env = []string{"HOME=" + m.user, "PATH=" + bin + ":/usr/bin:/bin", "SHELL=/bin/bash", "BELAY_HOME=" + m.Home}
	for name, content := range c.settings {
		m.Write(filepath.Join(m.user, name), content)
	}
	return m
}

func (m *machine) install(flags ...string) {
	m.With("HOME="+m.user, "XDG_CONFIG_HOME=", "CODEX_HOME=", "GEMINI_CLI_HOME=").
		OK(append([]string{"install", m.name, "--yes"}, flags...)...)
}

// run has the client carry out every step, and gives what it first told the model.
func (m *machine) run(steps ...step) (opening string) {
	t := m.T.(*testing.T)
	model := serveModel(t, steps)
	program, err := testbed.CodingAgent(m.name)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	args, env := m.start(model.URL)
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env, command.WaitDelay = m.Dir, slices.Concat(m.env, env), time.Second
	output, err := command.CombinedOutput()
	model.Close()
	if model.answered != len(steps) || err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		t.Fatalf("%s got through %d of %d steps: %v\n%s", m.name, model.answered, len(steps), err,
			strings.TrimSpace(string(output[max(0, len(output)-3000):])))
	}
	return model.opening
}
