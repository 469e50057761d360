package agents

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/front/install"
	"belay/internal/op"
)

// scratchUser has a home folder of its own, by every variable that could name the real one.
func scratchUser(t *testing.T) (b *harness.Belay, home string) {
	home = t.TempDir()
	return harness.New(t).
			With("HOME="+home, "USERPROFILE="+home, "APPDATA="+home, "XDG_CONFIG_HOME=", "CLAUDE_CONFIG_DIR=",
				"CODEX_HOME=", "GEMINI_CLI_HOME="),
		home
}

func TestInstallShowsThenAddsAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	b, home := scratchUser(t)
	b.Want(op.StatusInvalid, "install").Code("no_agent")
	b.Want(op.StatusInvalid, "install", "emacs").Has("claude, codex, cursor, vscode")
	before := map[string]string{
		b.Write(filepath.Join(home, ".claude.json"), ""):       `{"apiKey": "hush", "mcpServers": {"other": {"command": "a"}}}`,
		b.Write(filepath.Join(home, ".codex/config.toml"), ""): "# mine\nmodel = \"hush\"\n",
		b.Write(filepath.Join(home, "dotfiles/mcp.json"), ""):  "{\n  // hush\n}\n",
	}
	for path, content := range before {
		b.Write(path, content)
	}
	link := filepath.Join(home, ".cursor/mcp.json")
	_ = os.Mkdir(filepath.Dir(link), 0o755)
	if err := os.Symlink("../dotfiles/mcp.json", link); err != nil {
		t.Fatal(err)
	}
	all := []string{"install", "claude", "codex", "cursor", "vscode", "--mcp"}
	b.OK(append(all, "--dry-run")...).Has("nothing was changed")
	var shown []install.Change
	b.Want(op.StatusWaiting, all...).Has("--yes", "+ [mcp_servers.belay]", `"servers"`).Lacks("hush").Decode(&shown)
	for path, content := range before {
		if now, _ := os.ReadFile(path); string(now) != content {
			t.Fatalf("%s was changed unasked", path)
		}
	}
	b.OK(append(all, "--yes")...)
	before[link] = before[filepath.Join(home, "dotfiles/mcp.json")]
	for _, change := range shown {
		now, _ := os.ReadFile(change.Path)
		if len(now) == len(before[change.Path]) ||
			strings.Replace(string(now), change.Added, "", 1) != before[change.Path] {
			t.Errorf("%s is not what it was with what was shown: %s", change.Path, now)
		}
	}
	linked, _ := os.Lstat(link)
	if kept, _ := os.Stat(link); len(shown) != 4 || linked.Mode()&os.ModeSymlink == 0 || kept.Mode().Perm() != 0o644 {
		t.Errorf("the link is now %v, to a file that is %v", linked.Mode(), kept.Mode())
	}
	b.OK(all...).Has("nothing was changed")

	b.OK("install", "--yes").Has(".agents/skills/belay/SKILL.md").Lacks("claude:")
	stub, _ := os.ReadFile(filepath.Join(home, ".cursor/skills/belay/SKILL.md"))
	if !strings.Contains(string(stub), "name: belay") {
		t.Errorf("the skill is %q", stub)
	}
	b.OK("skill").Has("Never repeat it")
	b.OK("skill", "helper", "prove").Has("--task TASK")
	b.Want(op.StatusInvalid, "skill", "juggling").Has("helpers")
}

func TestAnEntryLeadsToTheOperatorsHomeAndKeyring(t *testing.T) {
	t.Parallel()
	b, home := scratchUser(t)
	moved := filepath.Join(home, "settings")
	b = b.With("BELAY_HOME=", "XDG_CONFIG_HOME="+moved)
	b.OK("install", "codex", "--mcp", "--dry-run").
		Has("env.BELAY_HOME = \""+home, "DBUS_SESSION_BUS_ADDRESS", "tool_timeout_sec")
}

func TestAnEntryKeepsTheAgentWithinTheOperatorsBoundary(t *testing.T) {
	t.Parallel()
	b, _ := scratchUser(t)
	b.OK("install", "codex", "--mcp", "--project", "--dry-run").Has("BELAY_HOME", "BELAY_SERVER", "BELAY_DATABASE_URL")
	b.With("BELAY_SERVER=https://belay.example", "BELAY_TOKEN=hush").OK("install", "gemini", "--mcp", "--dry-run").
		Has(".gemini/settings.json", `"BELAY_SERVER": "https://belay.example"`, `"$BELAY_TOKEN"`).Lacks("hush")
	b.Write(".codex/config.toml", "[mcp_servers.belay]\ncommand = 'belay'\nenv_vars = ['BELAY_HOME']\n")
	b.OK("install", "codex", "--mcp", "--project").Has("kept as it is", "add BELAY_SERVER,")
}

func TestASandboxedAgentGetsWhatWorksThere(t *testing.T) {
	t.Parallel()
	b, home := scratchUser(t)
	b.OK("install", "codex", "--dry-run").Has("SKILL.md", "[mcp_servers.belay]").Lacks("prefix_rule")
	b.OK("install", "codex", "--outside-sandbox", "--dry-run").Has("prefix_rule", `"click"`).Lacks(`"approve"`, "mcp_")
	b.OK("install", "claude", "--dry-run").Lacks("mcpServers")
	settings := b.Write(filepath.Join(home, ".claude/settings.json"),
		`{"sandbox": {"enabled": true, "excludedCommands": ["docker *"]}}`)
	b.OK("install", "claude", "--dry-run").Has("mcpServers").Lacks("settings.json")
	b.OK("install", "claude", "--outside-sandbox", "--yes")
	b.OK("install", "claude", "--outside-sandbox").Has("nothing was changed")
	if now, _ := os.ReadFile(settings); !strings.Contains(string(now), `["belay *", "docker *"]`) {
		t.Errorf("the settings are %s", now)
	}
}

func TestInstallInAProject(t *testing.T) {
	t.Parallel()
	b, home := scratchUser(t)
	b.Write(".vscode/mcp.json", `{"servers": `)
	b.Want(op.StatusInvalid, "install", "claude", "vscode", "--project", "--mcp", "--yes").Has("not JSON")
	if _, err := os.Stat(filepath.Join(b.Dir, ".mcp.json")); err == nil {
		t.Error("one file was written though another was refused")
	}
	b.Write(".vscode/mcp.json", `{"servers": {"belay": {"command": "belay", "args": ["mcp", "--read-only"]}}}`)
	b.OK("install", "claude", "vscode", "--project", "--mcp", "--yes").
		Has(`"command": "belay"`, "kept as it is").
		Lacks("BELAY_HOME")
	if entries, _ := os.ReadDir(home); len(entries) > 0 {
		t.Errorf("the home folder now has %v", entries)
	}
}
