// Package install adds belay's skill or MCP entry to coding agents' own files.
// It must never change or remove a byte that is there, nor write a file that it could not parse.
package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belay/internal/front/skill"
	"belay/internal/op"
)

// Request says what to set up.
type Request struct {
	Agents  []string // none means each that the user has
	MCP     bool     // the MCP entry, in place of the skill
	Project bool     // in the working folder, in place of the user's own
	// OutsideSandbox has an agent run the skill's commands outside its sandbox.
	OutsideSandbox bool
}

// Change is an addition to one file.
type Change struct {
	Agent string `json:"agent"`
	Path  string `json:"path"`
	Added string `json:"added"` // "" if belay is there already
	Note  string `json:"note,omitempty"`

	before, after []byte
}

// Plan works out the changes, and makes none.
func Plan(request Request) (changes []Change, err error) {
	known, err := agents()
	if err != nil {
		return nil, err
	}
	const choose = "Name some of: claude, codex, cursor, vscode, gemini"
	for _, name := range request.Agents {
		if !slices.ContainsFunc(known, func(a agent) bool { return a.name == name }) {
			return nil, op.Invalid("bad_argument", "belay does not know the agent %s", op.Quote(name)).WithHint(choose)
		}
	}
	if request.MCP && request.OutsideSandbox {
		return nil, op.Invalid("usage", "an MCP server runs outside the sandbox as it is").
			WithHint("Give --mcp or --outside-sandbox")
	}
	for _, a := range known {
		_, absent := os.Stat(a.folder)
		if !slices.Contains(request.Agents, a.name) && (len(request.Agents) > 0 || absent != nil) {
			continue
		}
		own, err := a.plan(request)
		if err != nil {
			return nil, err
		}
		for _, change := range own { // two agents may share a file
			if !slices.ContainsFunc(changes, func(other Change) bool { return other.Path == change.Path }) {
				changes = append(changes, change)
			}
		}
	}
	if len(changes) == 0 {
		return nil, op.Invalid("no_agent", "no coding agent was found").WithHint(choose)
	}
	return changes, nil
}

func (a agent) plan(request Request) ([]Change, error) {
	if request.MCP {
		entry, err := a.planEntry(request)
		return []Change{entry}, err
	}
	stub, err := a.change(filepath.Join(a.skills.of(request), "belay", "SKILL.md"), addFile(skill.Stub()))
	switch {
	case err != nil:
		return nil, err
	case request.OutsideSandbox && a.exempt != nil:
		exemption, err := a.change(a.exemptions.of(request), a.exempt)
		exemption.Note = "outside the sandbox, a command's --out can write any file of yours"
		return []Change{stub, exemption}, err
	case a.sandboxed:
		entry, err := a.planEntry(request)
		if entry.Needed() && entry.Note == "" {
			entry.Note = "its sandbox keeps commands from belay's daemon, so it gets the MCP tools too"
		}
		return []Change{stub, entry}, err
	}
	return []Change{stub}, nil
}

func (a agent) planEntry(request Request) (Change, error) {
	entry, err := entryFor(request)
	if err != nil {
		return Change{}, err
	}
	change, err := a.change(a.config.of(request),
		func(config []byte) ([]byte, string, error) { return a.add(config, entry) })
	if missing := unpassed(change.before); len(missing) > 0 {
		change.Note = "add " + strings.Join(missing, ", ") + " to its env_vars, or the agent may get a local daemon " +
			"with none of your policy"
	}
	if change.Needed() && strings.Contains(filepath.ToSlash(entry.Command), "/_npx/") {
		change.Note = "this belay is in npx's cache, which may be emptied. Install it with npm install --global first"
	}
	return change, err
}

func (a agent) change(path string, add edit) (change Change, err error) {
	change.Agent = a.name
	change.Path, err = filepath.Abs(path)
	if err != nil {
		return change, err
	}
	change.before, err = read(change.Path)
	if err != nil {
		return change, err
	}
	change.after, change.Added, err = add(change.before)
	if err != nil {
		return change, op.Invalid("bad_file", "%s cannot be added to: %v", op.Quote(change.Path), err).
			WithHint("Mend it, or add the command belay mcp by hand. Nothing was changed")
	}
	return change, nil
}

// Needed reports whether there is anything to add.
func (c Change) Needed() bool { return c.Added != "" }

// String shows the addition, and nothing else of a file that may hold keys.
func (c Change) String() string {
	text := c.Agent + ": " + op.Quote(c.Path) + " has belay already, and is kept as it is"
	if c.Needed() {
		lines := strings.Trim(strings.ReplaceAll(c.Added, "\r", ""), "\n")
		text = c.Agent + ": add to " + op.Quote(c.Path) + "\n+ " + strings.ReplaceAll(lines, "\n", "\n+ ")
	}
	if c.Note != "" {
		text += "\nnote: " + c.Note
	}
	return text
}
