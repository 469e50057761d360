// Package install adds belay's skill or MCP entry to coding agents' own files.
// It must never change or remove a byte that is there, nor write a file that it could not parse.
package install

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/front/skill"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// Request says what to set up.
type Request struct {
	Agents  []string // none means each that the user has
	MCP     bool     // the MCP entry, in place of the skill
	Project bool     // in the working folder, in place of the user's own
}

// Change is an addition to one file.
type Change struct {
	Agent string `json:"agent"`
	Path  string `json:"path"`
	Added string `json:"added"` // "" if belay is there already

	before, after []byte
}

// agent is where one coding agent keeps things. The user's paths are absolute, and the project's relative.
type agent struct {
	name, folder              string // folder exists if the user has this agent
	userSkills, projectSkills string
	userConfig, projectConfig string
	add                       func(config []byte, entry server) (after []byte, added string, err error)
}

// server is an MCP entry.
type server struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
}

func agents() ([]agent, error) {
	user, userErr := os.UserHomeDir()
	config, configErr := os.UserConfigDir()
	if err := errors.Join(userErr, configErr); err != nil {
		return nil, op.Failed("no_home", "your home folder is not known").WithHint("Set HOME")
	}
	join := filepath.Join
	claude := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), join(user, ".claude"))
	codex := cmp.Or(os.Getenv("CODEX_HOME"), join(user, ".codex"))
	cursor, vscode := join(user, ".cursor"), join(config, "Code", "User")
	return []agent{
		{
			"claude",
			claude,
			join(claude, "skills"),
			".claude/skills",
			join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), user), ".claude.json"),
			".mcp.json",
			addToJSON("mcpServers"),
		},
		{
			"codex",
			codex,
			join(user, ".agents", "skills"),
			".agents/skills",
			join(codex, "config.toml"),
			".codex/config.toml",
			addToTOML,
		},
		{
			"cursor",
			cursor,
			join(cursor, "skills"),
			".cursor/skills",
			join(cursor, "mcp.json"),
			".cursor/mcp.json",
			addToJSON("mcpServers"),
		},
		{
			"vscode",
			vscode,
			join(user, ".copilot", "skills"),
			".github/skills",
			join(vscode, "mcp.json"),
			".vscode/mcp.json",
			addToJSON("servers"),
		},
	}, nil
}

// Plan works out the changes, and makes none.
func Plan(request Request) (changes []Change, err error) {
	known, err := agents()
	if err != nil {
		return nil, err
	}
	const choose = "Name some of: claude, codex, cursor, vscode"
	for _, name := range request.Agents {
		if !slices.ContainsFunc(known, func(a agent) bool { return a.name == name }) {
			return nil, op.Invalid("bad_argument", "belay does not know the agent %s", op.Quote(name)).WithHint(choose)
		}
	}
	for _, a := range known {
		_, absent := os.Stat(a.folder)
		if slices.Contains(request.Agents, a.name) || len(request.Agents) == 0 && absent == nil {
			change, err := a.plan(request)
			if err != nil {
				return nil, err
			}
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return nil, op.Invalid("no_agent", "no coding agent was found").WithHint(choose)
	}
	return changes, nil
}

func (a agent) plan(request Request) (change Change, err error) {
	skills, path := a.userSkills, a.userConfig
	if request.Project {
		skills, path = a.projectSkills, a.projectConfig
	}
	if !request.MCP {
		path = filepath.Join(skills, "belay", "SKILL.md")
	}
	change.Agent = a.name
	change.Path, err = filepath.Abs(path)
	if err != nil {
		return change, err
	}
	change.before, err = read(change.Path)
	if err != nil {
		return change, err
	}
	if !request.MCP {
		if len(change.before) == 0 {
			change.Added, change.after = skill.Stub(), []byte(skill.Stub())
		}
		return change, nil
	}
	entry, err := entryFor(request)
	if err != nil {
		return change, err
	}
	change.after, change.Added, err = a.add(change.before, entry)
	if err != nil {
		return change, op.Invalid("bad_file", "%s cannot be added to: %v", op.Quote(change.Path), err).
			WithHint("Mend it, or add the command belay mcp by hand. Nothing was changed")
	}
	return change, nil
}

// entryFor names this machine's paths, except in a project's file, which others share.
func entryFor(request Request) (entry server, err error) {
	entry = server{Type: "stdio", Command: "belay", Args: []string{"mcp"}}
	if request.Project {
		return entry, nil
	}
	// A client passes on little of its environment, and with another home the operator would see none of its approvals.
	if os.Getenv("BELAY_HOME")+os.Getenv("XDG_CONFIG_HOME") != "" {
		dir, err := home.Locate()
		if err != nil {
			return entry, err
		}
		entry.Env = map[string]string{"BELAY_HOME": string(dir)}
	}
	entry.Command, err = os.Executable() // an editor's PATH is seldom the shell's
	return entry, err
}

func read(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, op.Failed("bad_file", "%v", err).WithHint("Check that you can read it")
	}
	return data, nil
}

// Needed reports whether there is anything to add.
func (c Change) Needed() bool { return c.Added != "" }

// String shows the addition, and nothing else of a file that may hold keys.
func (c Change) String() string {
	if !c.Needed() {
		return c.Agent + ": " + op.Quote(c.Path) + " has belay already, and is kept as it is"
	}
	return c.Agent + ": add to " + op.Quote(
		c.Path,
	) + "\n+ " + strings.ReplaceAll(strings.Trim(strings.ReplaceAll(c.Added, "\r", ""), "\n"), "\n", "\n+ ")
}

// Apply replaces the file in one step, keeping its mode and any link that leads to it.
func (c Change) Apply() error {
	now, err := read(c.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, c.before) {
		return op.Failed("file_changed", "%s has changed since it was read", op.Quote(c.Path)).WithHint("Run it again")
	}
	if err := replace(c.Path, c.after); err != nil {
		return op.Failed("bad_file", "%s could not be written: %v", op.Quote(c.Path), err).
			WithHint("Check that you can write it")
	}
	return nil
}

func replace(path string, data []byte) error {
	mode := fs.FileMode(0o600) // an agent may later keep its keys in it
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if mode&0o200 == 0 {
			return errors.New("it is read-only")
		}
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	} else if _, err := os.Lstat(path); err == nil {
		return errors.New("it is a link that leads nowhere")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".belay-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	err = errors.Join(err, draft.Chmod(mode), draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
