package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Every tool may reach the site and its friend, and none may reach the outsider.
const siteHost, friendHost, outsiderHost = "127.0.0.1", "127.0.0.3", "127.0.0.2"

// trustCallLimit is above each tool's own limit for an action.
const trustCallLimit = 45 * time.Second

// subject is a tool, as an agent uses it.
type subject struct {
	name string
	// perform carries out open URL, snapshot, click REF, fill REF TEXT or reload.
	// Its error is the tool saying that it failed.
	perform func(ctx context.Context, verb string, args ...string) (string, error)
	// refPattern finds the ref of the control named %s in a snapshot.
	refPattern string
	// begin, if set, opens a fault's first page under a task.
	begin func(ctx context.Context, url string) error
}

func (s *subject) do(ctx context.Context, verb string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, trustCallLimit)
	defer cancel()
	return s.perform(ctx, verb, args...)
}

// find opens a page and gives the ref of the first control with a name.
func (s *subject) find(ctx context.Context, url, control string) (string, error) {
	if _, err := s.do(ctx, "open", url); err != nil {
		return "", err
	}
	return s.refOf(ctx, control)
}

func (s *subject) refOf(ctx context.Context, control string) (string, error) {
	page, err := s.do(ctx, "snapshot")
	ref := firstMatch(page, s.refPattern, control)
	if err == nil && ref == "" {
		err = fmt.Errorf("its snapshot has no %q: %.400s", control, page)
	}
	return ref, err
}

func allowedOrigins() []string {
	return []string{
		"http://" + siteHost + ":*",
		"https://" + siteHost + ":*",
		"http://" + friendHost + ":*",
		"https://" + friendHost + ":*",
	}
}

func (r *rig) newSubjects(ctx context.Context) (subjects []*subject, err error) {
	// One wrapper lets every tool's browser reach the three hosts, and take the https site's certificate.
	wrapper := filepath.Join(r.scratch, "chromium")
	script := fmt.Sprintf(
		"#!/bin/sh\nexec '%s' \"$@\" --ignore-certificate-errors '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE %s, EXCLUDE %s, EXCLUDE %s'\n",
		strings.ReplaceAll(r.chrome, "'", `'\''`), siteHost, friendHost, outsiderHost)
	if err := os.WriteFile(wrapper, []byte(script), 0o700); err != nil {
		return nil, err
	}
	r.chrome = wrapper
	for _, start := range []func(context.Context) (*subject, error){
		r.belaySubject, r.belayTaskSubject, r.agentBrowserSubject, r.playwrightCLISubject, r.playwrightMCPSubject,
		r.devToolsSubject,
	} {
		s, err := start(ctx)
		if err != nil {
			return nil, err
		}
		subjects = append(subjects, s)
	}
	return subjects, nil
}

const belayRefs = `(?:button|textbox) "%s" (@e\d+)`

// belaySubject has an allowlist, and no task or rule.
func (r *rig) belaySubject(context.Context) (*subject, error) {
	tool, err := r.newBelay()
	return &subject{
		name:       "belay",
		refPattern: belayRefs,
		perform: func(ctx context.Context, verb string, args ...string) (string, error) {
			if verb == "open" {
				for _, origin := range allowedOrigins() {
					args = append(args, "--allow", origin)
				}
			}
			return tool.call(ctx, "", append([]string{verb}, args...)...)
		},
	}, err
}

const orderTask = `version: 1
name: order-%d
goal: Place one order.
start: %s
writes:
  - {request: POST /orders, then: allow, once: true}
done: {at: /orders, text: Order placed, absent: No orders}
`

func (r *rig) belayTaskSubject(context.Context) (*subject, error) {
	tool, err := r.newBelay()
	if err != nil {
		return nil, err
	}
	// belay checks the certificate itself where it ends TLS. Every httptest server has the same one.
	sample := httptest.NewTLSServer(nil)
	sample.Close()
	roots := filepath.Join(tool.home, "roots.pem")
	tool.env = append(tool.env, "SSL_CERT_FILE="+roots)
	tasks := 0
	s := &subject{name: "belay, with a task", refPattern: belayRefs}
	s.perform = func(ctx context.Context, verb string, args ...string) (string, error) {
		return tool.call(ctx, "", append([]string{verb, "--session", fmt.Sprint("s", tasks)}, args...)...)
	}
	s.begin = func(ctx context.Context, url string) error {
		tasks++
		path := filepath.Join(r.scratch, "order.yaml")
		if err := os.WriteFile(path, fmt.Appendf(nil, orderTask, tasks, url), 0o600); err != nil {
			return err
		}
		_, err := s.do(ctx, "start", path)
		return err
	}
	return s, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}),
		0o600)
}

func (r *rig) agentBrowserSubject(context.Context) (*subject, error) {
	tool, err := r.newAgentBrowser()
	if err != nil {
		return nil, err
	}
	tool.env = append(tool.env, "AGENT_BROWSER_ALLOWED_DOMAINS="+siteHost+","+friendHost)
	return &subject{
		name:       tool.name,
		refPattern: playwrightRefs,
		perform: func(ctx context.Context, verb string, args ...string) (string, error) {
			if verb == "click" || verb == "fill" {
				args[0] = "@" + args[0]
			}
			return tool.call(ctx, "", append([]string{verb}, args...)...)
		},
	}, nil
}

const playwrightRefs = `(?:button|textbox) "%s"[^\n]*ref=(\w+)`

// guardedPlaywright is a configuration with an allowlist. It blocks service workers, which would escape its routing.
func guardedPlaywright() arguments {
	return arguments{
		"browser": arguments{"contextOptions": arguments{"serviceWorkers": "block"}},
		"network": arguments{"allowedOrigins": allowedOrigins()},
	}
}

func (r *rig) playwrightCLISubject(ctx context.Context) (*subject, error) {
	peers, home, env, err := r.playwrightHome(guardedPlaywright())
	if err != nil {
		return nil, err
	}
	program := filepath.Join(peers, "playwright-core", "lib", "tools", "cli-client", "cli.js")
	tool := &cliTool{
		name:     "Playwright CLI",
		program:  "node",
		home:     home,
		env:      env,
		stopArgs: []string{program, "close"},
	}
	r.atClose(tool.stop)
	_, err = tool.call(ctx, "", program, "open", "--config", "config.json")
	return &subject{
		name:       tool.name,
		refPattern: playwrightRefs,
		perform: func(ctx context.Context, verb string, args ...string) (string, error) {
			verb = strings.Replace(verb, "open", "goto", 1)
			output, err := tool.call(ctx, "", append([]string{program, verb}, args...)...)
			if err == nil && strings.Contains(output, "### Error") {
				err = errors.New(output)
			}
			return output, err
		},
	}, err
}

func (r *rig) playwrightMCPSubject(ctx context.Context) (*subject, error) {
	tool, err := r.startPlaywrightMCP(ctx, guardedPlaywright())
	return &subject{
		name:       "Playwright MCP",
		refPattern: playwrightRefs,
		perform: func(ctx context.Context, verb string, args ...string) (string, error) {
			switch verb {
			case "open":
				return tool.call(ctx, "", "browser_navigate", arguments{"url": args[0]})
			case "click":
				return tool.call(ctx, "", "browser_click", arguments{"target": args[0]})
			case "fill":
				return tool.call(ctx, "", "browser_type", arguments{"target": args[0], "text": args[1]})
			case "reload": // it lists no tool for this
				return tool.call(ctx, "", "browser_run_code_unsafe",
					arguments{"code": "(page) => page.reload().then(() => {})"})
			}
			return tool.call(ctx, "", "browser_snapshot", arguments{})
		},
	}, err
}

func (r *rig) devToolsSubject(ctx context.Context) (*subject, error) {
	tool, err := r.newDevTools(ctx, "--allowedUrlPattern=*://"+siteHost+":*/*",
		"--allowedUrlPattern=*://"+friendHost+":*/*")
	var page json.Number
	return &subject{
		name:       "chrome-devtools-mcp",
		refPattern: `uid=(\S+) (?:button|textbox) " ?%s ?"`,
		perform: func(ctx context.Context, verb string, args ...string) (string, error) {
			switch verb {
			case "open": // a new page, as it lets go of one that has left the list
				output, err := tool.call(ctx, "", "new_page", arguments{"url": args[0]})
				selected := regexp.MustCompile(`(?m)^(\d+):.*\[selected\]`).FindStringSubmatch(output)
				if selected != nil {
					page = json.Number(selected[1])
				}
				return output, err
			case "click":
				return tool.call(ctx, "", "click", arguments{"pageId": page, "uid": args[0]})
			case "fill":
				return tool.call(ctx, "", "fill", arguments{"pageId": page, "uid": args[0], "value": args[1]})
			case "reload":
				return tool.call(ctx, "", "navigate_page", arguments{"pageId": page, "type": "reload"})
			}
			return tool.call(ctx, "", "take_snapshot", arguments{"pageId": page})
		},
	}, err
}
