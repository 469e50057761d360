package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"belay/internal/op"
)

// place is where a file or folder is kept: an absolute path for the user, and a relative one for a project.
type place struct{ user, project string }

func (p place) of(request Request) string {
	if request.Project {
		return p.project
	}
	return p.user
}

// edit adds to a file's content. It adds "" to one that has belay already.
type edit func(config []byte) (after []byte, added string, err error)

// agent is where one coding agent keeps things.
type agent struct {
	name, folder   string // folder exists if the user has this agent
	skills, config place
	add            func(config []byte, entry server) (after []byte, added string, err error)

	// sandboxed says that its commands run where they cannot reach the daemon. An MCP server runs outside.
	sandboxed bool
	// exempt, if set, adds to exemptions what lets belay's commands run outside too.
	exemptions place
	exempt     edit
}

func agents() ([]agent, error) {
	user, userErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	if err := errors.Join(userErr, configErr); err != nil {
		return nil, op.Failed("no_home", "your home folder is not known").WithHint("Set HOME")
	}
	join := filepath.Join
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), join(user, ".claude"))
	claudeSettings := place{join(claude, "settings.json"), ".claude/settings.json"}
	codex := cmp.Or(os.Getenv("CODEX_HOME"), join(user, ".codex"))
	gemini := cmp.Or(os.Getenv("GEMINI_CLI_HOME"), user)
	cursor, vscode := join(user, ".cursor"), join(config, "Code", "User")
	return []agent{
		{
			name: "claude", folder: claude,
			skills:     place{join(claude, "skills"), ".claude/skills"},
			config:     place{join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), user), ".claude.json"), ".mcp.json"},
			add:        addToJSON("mcpServers"),
			sandboxed:  enablesSandbox(claudeSettings.user, claudeSettings.project, ".claude/settings.local.json"),
			exemptions: claudeSettings,
			exempt:     addToList("belay *", "sandbox", "excludedCommands"),
		},
		{
			name: "codex", folder: codex,
			skills:     place{join(user, ".agents", "skills"), ".agents/skills"},
			config:     place{join(codex, "config.toml"), ".codex/config.toml"},
			add:        addToTOML,
			sandboxed:  true,
			exemptions: place{join(codex, "rules", "belay.rules"), ".codex/rules/belay.rules"},
			exempt:     addFile(codexRule()),
		},
		{
			name: "cursor", folder: cursor,
			skills: place{join(cursor, "skills"), ".cursor/skills"},
			config: place{join(cursor, "mcp.json"), ".cursor/mcp.json"},
			add:    addToJSON("mcpServers"),
		},
		{
			name: "vscode", folder: vscode,
			skills: place{join(user, ".copilot", "skills"), ".github/skills"},
			config: place{join(vscode, "mcp.json"), ".vscode/mcp.json"},
			add:    addToJSON("servers"),
		},
		{
			name: "gemini", folder: join(gemini, ".gemini"),
			// It reads Codex's folder too, and warns of a skill that it finds twice.
			skills: place{join(gemini, ".agents", "skills"), ".agents/skills"},
			config: place{join(gemini, ".gemini", "settings.json"), ".gemini/settings.json"},
			add:    addToGemini,
		},
	}, nil
}

// enablesSandbox reads Claude Code's settings, of which the later win.
func enablesSandbox(paths ...string) bool {
	var settings struct{ Sandbox struct{ Enabled bool } }
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		_ = json.Unmarshal(plainJSON(data), &settings) // one that does not parse enables nothing
	}
	return settings.Sandbox.Enabled
}
