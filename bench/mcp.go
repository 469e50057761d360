package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/bench/peers"
	"belay/e2e/testbed"
)

// mcpTool is a tool that is one process, called over MCP on its standard streams.
type mcpTool struct {
	meter
	name    string
	session *mcp.ClientSession
}

// connect starts an MCP server, which ends when the rig closes.
func (r *rig) connect(ctx context.Context, name string, server *exec.Cmd) (*mcpTool, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil).
		Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	r.atClose(session.Close)
	return &mcpTool{name: name, session: session}, nil
}

// playwrightHome writes config.json in a new home, after adding to its browser what every run has.
func (r *rig) playwrightHome(config arguments) (modules, home string, env []string, err error) {
	modules, err = testbed.Peers()
	if err == nil {
		home, env, err = r.newHome()
	}
	if err != nil {
		return "", "", nil, err
	}
	browser := config["browser"].(arguments)
	browser["browserName"], browser["isolated"] = "chromium", true
	browser["launchOptions"] = arguments{
		"executablePath":  r.chrome,
		"headless":        true,
		"chromiumSandbox": os.Geteuid() != 0,
		"args":            peers.Flags(),
	}
	data, err := json.Marshal(config)
	if err == nil {
		err = os.WriteFile(filepath.Join(home, "config.json"), data, 0o600)
	}
	return modules, home, env, err
}

// newPlaywright starts Playwright MCP, set to take a snapshot only when it is asked for one.
func (r *rig) newPlaywright(ctx context.Context) (*mcpTool, error) {
	return r.startPlaywrightMCP(ctx, arguments{
		"browser":  arguments{},
		"snapshot": arguments{"mode": "none"},
		"timeouts": arguments{"action": callLimit.Milliseconds()},
	})
}

func (r *rig) startPlaywrightMCP(ctx context.Context, config arguments) (*mcpTool, error) {
	modules, home, env, err := r.playwrightHome(config)
	if err != nil {
		return nil, err
	}
	server := exec.Command("node", filepath.Join(modules, "@playwright", "mcp", "cli.js"), "--config", "config.json")
	server.Dir, server.Env = home, env
	return r.connect(ctx, "Playwright MCP", server)
}

// call uses a tool that must succeed and answer with want.
func (t *mcpTool) call(ctx context.Context, want, tool string, args map[string]any) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	result, err := t.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", t.name, tool, err)
	}
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	output := strings.Join(texts, "\n")
	t.count(output)
	if result.IsError || !strings.Contains(output, want) {
		return output, fmt.Errorf("%s %s failed or did not answer %q: %.600s", t.name, tool, want, output)
	}
	return output, nil
}

// do is call, as a step of a contestant.
func (t *mcpTool) do(want, tool string, args map[string]any) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := t.call(ctx, want, tool, args)
		return err
	}
}
