package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"belay/bench/peers"
	"belay/e2e/testbed"
)

type arguments = map[string]any

// mcpFlow is the form flow over MCP, with each tool's cheapest way to check a step.
func mcpFlow(ctx context.Context, r *rig) error {
	belay, belayErr := r.newBelayMCP(ctx)
	playwright, playwrightErr := r.newPlaywright(ctx)
	devTools, devToolsErr := r.newDevTools(ctx)
	if err := errors.Join(belayErr, playwrightErr, devToolsErr); err != nil {
		return err
	}
	enter := func(tool *mcpTool, flow func(context.Context, *mcpTool, string) error) contestant {
		return contestant{
			name:  tool.name,
			meter: &tool.meter,
			after: r.orderArrived,
			run:   func(ctx context.Context) error { return flow(ctx, tool, r.origin+"/form") },
		}
	}
	scores, err := race(ctx, r.fewestRuns(), enter(belay, belayMCPFlow), enter(playwright, playwrightFlow),
		enter(devTools, devToolsFlow))
	if err != nil {
		return err
	}
	r.claimTime("The same over MCP", scores[0], fastest(scores[1:]), atMost(0.4))
	report("bytes, belay / best peer", scores[0].bytes/min(scores[1].bytes, scores[2].bytes), atMost(0.25))
	return nil
}

func (r *rig) newBelayMCP(ctx context.Context) (*mcpTool, error) {
	cli, err := r.newBelay()
	if err == nil {
		_, err = cli.call(ctx, "", "daemon", "status") // so that the rig stops the daemon
	}
	if err != nil {
		return nil, err
	}
	server := exec.Command(cli.program, "mcp")
	server.Dir, server.Env = r.scratch, cli.env
	return r.connect(ctx, "belay mcp", server)
}

func (r *rig) newDevTools(ctx context.Context, more ...string) (*mcpTool, error) {
	modules, err := testbed.Peers()
	if err != nil {
		return nil, err
	}
	home, env, err := r.newHome()
	if err != nil {
		return nil, err
	}
	args := []string{
		filepath.Join(modules, ".bin", "chrome-devtools-mcp"),
		"--headless",
		"--isolated",
		"--executablePath",
		r.chrome,
		"--no-usage-statistics",
		"--no-performance-crux",
	}
	args = append(args, more...)
	for _, flag := range peers.Flags() {
		args = append(args, "--chromeArg="+flag)
	}
	server := exec.Command("node", args...)
	server.Dir = home
	server.Env = append(env, "CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS=1", "CHROME_DEVTOOLS_MCP_NO_USAGE_STATISTICS=1")
	return r.connect(ctx, "chrome-devtools-mcp", server)
}

func belayMCPFlow(ctx context.Context, tool *mcpTool, url string) error {
	page, err := tool.call(ctx, "Place order", "open", arguments{"url": url})
	refs := refsIn(page)
	for _, step := range formSteps() {
		args := arguments{"do": step.verb, "target": refs[step.control]}
		if name := map[string]string{"fill": "text", "select": "option"}[step.verb]; name != "" {
			args[name] = step.text
		}
		if err == nil {
			_, err = tool.call(ctx, step.shows, "act", args)
		}
	}
	return err
}

// playwrightFlow asks for a snapshot after each action, as an action's own result has none.
func playwrightFlow(ctx context.Context, tool *mcpTool, url string) error {
	if _, err := tool.call(ctx, "", "browser_navigate", arguments{"url": url}); err != nil {
		return err
	}
	page, err := tool.call(ctx, "Place order", "browser_snapshot", arguments{})
	for _, step := range formSteps() {
		if err != nil {
			break
		}
		name, args := "browser_click", arguments{"target": firstMatch(page, `"%s"[^\n]*\[ref=(\w+)`, step.control)}
		switch step.verb {
		case "fill":
			name, args["text"] = "browser_type", step.text
		case "select":
			name, args["values"] = "browser_select_option", []string{step.text}
		}
		_, err = tool.call(ctx, "", name, args)
		if err == nil {
			page, err = tool.call(ctx, step.shows, "browser_snapshot", arguments{})
		}
	}
	return err
}

// devToolsFlow has each action include a snapshot.
func devToolsFlow(ctx context.Context, tool *mcpTool, url string) error {
	if _, err := tool.call(ctx, "", "navigate_page", arguments{"pageId": 1, "url": url}); err != nil {
		return err
	}
	page, err := tool.call(ctx, "Place order", "take_snapshot", arguments{"pageId": 1})
	for _, step := range formSteps() {
		name := "click"
		args := arguments{
			"pageId":          1,
			"includeSnapshot": true,
			"uid":             firstMatch(page, `uid=(\S+) (?:textbox|combobox|checkbox|button) " ?%s ?"`, step.control),
		}
		if step.text != "" {
			name, args["value"] = "fill", step.text
		}
		if err == nil {
			page, err = tool.call(ctx, step.shows, name, args)
		}
	}
	return err
}

// firstMatch is the group of a pattern that names a control, or "".
func firstMatch(page, pattern, control string) string {
	match := regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(control))).FindStringSubmatch(page)
	return strings.Join(match[min(1, len(match)):], "")
}
