package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"belay/internal/op"
	"belay/internal/platform/home"
)

// longestCall is how long a call may wait for a person. Clients would end it after a few minutes.
const longestCall = time.Hour

// server is an MCP entry.
type server struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env,omitempty"`
	Millis  int64             `json:"timeout,omitempty"`
}

// entryFor names this machine's paths, except in a project's file, which others share.
func entryFor(request Request) (entry server, err error) {
	entry = server{Type: "stdio", Command: "belay", Args: []string{"mcp"}, Env: map[string]string{}}
	if request.Project {
		return entry, nil
	}
	// An editor has little of the shell's environment, and would get a daemon with none of the operator's policy.
	if os.Getenv("BELAY_HOME")+os.Getenv("XDG_CONFIG_HOME") != "" {
		dir, err := home.Locate()
		if err != nil {
			return entry, err
		}
		entry.Env["BELAY_HOME"] = string(dir)
	}
	if address := os.Getenv("BELAY_SERVER"); address != "" {
		entry.Env["BELAY_SERVER"] = address
	}
	entry.Command, err = os.Executable() // an editor may lack the shell's PATH too
	return entry, err
}

// boundaryVariables select the daemon or server, and so the policy, and authenticate the agent to it.
func boundaryVariables() []string {
	return strings.Fields("BELAY_HOME BELAY_SERVER BELAY_SERVER_CA BELAY_TOKEN BELAY_DATABASE_URL BELAY_FLEET_KEY")
}

// machineVariables lead a daemon to the user's helpers, browser, screen, keyring, database and proxy.
func machineVariables() []string {
	return strings.Fields(`BELAY_RELAY BELAY_WORKSPACE BELAY_CHROME BELAY_CDP XDG_CONFIG_HOME APPDATA
		DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS PGPASSWORD
		HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy`)
}

// addToGemini names the variables that Gemini CLI would take for secrets, and keep from a server.
func addToGemini(config []byte, entry server) ([]byte, string, error) {
	env := map[string]string{}
	for _, name := range []string{"BELAY_TOKEN", home.DatabaseVariable, home.FleetKeyVariable} {
		env[name] = "$" + name
	}
	maps.Copy(env, entry.Env)
	entry.Type, entry.Env, entry.Millis = "", env, longestCall.Milliseconds()
	return addToJSON("mcpServers")(config, entry)
}

// addToTOML appends belay's table to Codex's file. JSON's strings and arrays are TOML's too.
func addToTOML(config []byte, entry server) ([]byte, string, error) {
	var parsed map[string]any
	if toml.Unmarshal(config, &parsed) != nil {
		return nil, "", errors.New("it is not TOML")
	}
	if servers, _ := parsed["mcp_servers"].(map[string]any); servers["belay"] != nil {
		return config, "", nil
	}
	added := "[mcp_servers.belay]\ncommand = " + toJSON(entry.Command) + "\nargs = " + toJSON(entry.Args) + "\n"
	// Codex gives a server only the variables that it names.
	added += "env_vars = " + toJSON(slices.Concat(boundaryVariables(), machineVariables())) + "\n"
	added += fmt.Sprintf("tool_timeout_sec = %.0f\n", longestCall.Seconds())
	// It would ask before each click, and refuse where nobody can answer. belay holds the writes itself.
	added += "default_tools_approval_mode = \"approve\"\n"
	for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
		added += "env." + name + " = " + toJSON(entry.Env[name]) + "\n"
	}
	if len(config) > 0 {
		added = "\n" + added
	}
	added = withLineEnds(config, added)
	after := slices.Concat(config, []byte(added))
	if toml.Unmarshal(after, new(map[string]any)) != nil {
		return nil, "", errors.New("its mcp_servers is not a table that can be extended")
	}
	return after, added, nil
}

// unpassed lists the boundary's variables that an entry in Codex's file does not pass on.
func unpassed(config []byte) []string {
	var parsed struct {
		Servers map[string]struct {
			Command string
			Names   []any `toml:"env_vars"`
			Env     map[string]string
		} `toml:"mcp_servers"`
	}
	err := toml.Unmarshal(config, &parsed)
	entry := parsed.Servers["belay"]
	if err != nil || entry.Command == "" {
		return nil
	}
	return slices.DeleteFunc(boundaryVariables(), func(name string) bool {
		return entry.Env[name] != "" || slices.ContainsFunc(entry.Names, func(n any) bool { return n == name })
	})
}

// codexRule lets an agent's commands out of Codex's sandbox, and not the operator's.
func codexRule() string {
	words := []string{"skill"}
	for _, spec := range op.Table() {
		if first, _, _ := strings.Cut(spec.Name, " "); spec.Group != op.Operator && spec.Group != op.Running {
			words = append(words, first)
		}
	}
	slices.Sort(words)
	pattern := toJSON([]any{"belay", slices.Compact(words)})
	return "prefix_rule(\n    pattern = " + pattern + ",\n    decision = \"allow\",\n)\n"
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // it holds only text
	return string(text)
}
