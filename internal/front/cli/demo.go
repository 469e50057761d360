package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/browser/chrome"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/service/auth"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var address string
	command := &cobra.Command{
		Use: "demo", Short: "Run a purchase request from contract to receipt, on a built-in site", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			if !serve && !command.Flags().Changed("addr") {
				address = "127.0.0.1:0"
			}
			origin, closeSite, err := serveDemoSite(address)
			if err != nil {
				return err
			}
			defer closeSite()
			if !serve {
				a.print(a.walkThrough(ctx, origin))
				return nil
			}
			result := op.OK(
				fmt.Sprintf("the purchasing site is at %s. Sign in as %s with the password %s. Stop it with Ctrl-C",
					origin, demo.User, demo.Password),
			)
			result.URL = origin
			a.print(result)
			<-ctx.Done()
			return nil
		},
	}
	command.Flags().BoolVar(&serve, "serve", false, "only serve the site")
	command.Flags().StringVar(&address, "addr", demo.DefaultAddr, "the loopback `HOST:PORT` to serve it on")
	return command
}

func serveDemoSite(address string) (origin string, stop func(), err error) {
	if host, _, _ := net.SplitHostPort(address); host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "", nil, op.Invalid("bad_argument", "%s is not a loopback address and port", op.Quote(address)).
			WithHint("Write it as %s", demo.DefaultAddr)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", nil, op.Failed("port_taken", "the site cannot be served: %v", err).
			WithHint("Choose another port with --addr 127.0.0.1:PORT")
	}
	server := &http.Server{Handler: demo.New(), ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return "http://" + listener.Addr().String(), func() { server.Close() }, nil
}

// tour runs belay's own commands in a home of its own, and shows each.
type tour struct {
	folder string
	token  string
	out    io.Writer
	last   op.Result
}

// walkThrough does what an agent and an operator would, and gives the last result.
func (a *app) walkThrough(ctx context.Context, origin string) op.Result {
	folder, err := os.MkdirTemp("", "belay-demo-")
	if err != nil {
		return op.Failure(err)
	}
	defer os.RemoveAll(folder)
	t := &tour{folder: folder, out: os.Stdout}
	if a.json {
		t.out = os.Stderr
	}
	if chrome.Unsandboxed() {
		fmt.Fprintln(t.out,
			"note: this is root, so Chrome runs without its sandbox. For real sites, run belay as another user.")
	}
	if t.token, err = auth.OperatorToken(home.Dir(folder)); err == nil {
		err = os.WriteFile(filepath.Join(folder, "purchase.yaml"), demo.Task(origin), 0o600)
	}
	if err != nil {
		return op.Failure(err)
	}
	defer t.quietly(context.WithoutCancel(ctx), "", "", "daemon", "stop")

	_ = t.run(ctx, t.token, demo.Password, "secret", "set", demo.SecretName, "--site", origin) &&
		t.agent(ctx, "start", "purchase.yaml", "--input", "quantity=2", "--input", "ref=DEMO-1") &&
		t.agent(ctx, "fill", `textbox "Username"`, demo.User) &&
		t.agent(ctx, "fill", `textbox "Password"`, "--secret", demo.SecretName) &&
		t.agent(ctx, "click", `button "Sign in"`) &&
		t.agent(ctx, "select", `combobox "Item"`, "monitor-27") &&
		t.agent(ctx, "fill", `textbox "Quantity"`, "2") &&
		t.agent(ctx, "fill", `textbox "Reference"`, "DEMO-1") &&
		t.agent(ctx, "click", `button "Submit"`)
	if held := t.last.Approval; t.last.Status == op.StatusWaiting && held != nil {
		_ = t.run(ctx, t.token, "", "approvals") &&
			t.run(ctx, t.token, "", t.decision(held.ID), held.ID) &&
			t.agent(ctx, "wait", "--approval", held.ID) &&
			t.agent(ctx, "finish")
	}
	if !a.json { // it has been shown
		t.last.Text, t.last.Error = "", nil
	}
	return t.last
}

// decision asks the person at the terminal. With nobody there, the demo approves as the operator.
func (t *tour) decision(id string) string {
	if !isTerminal(os.Stdin) {
		fmt.Fprintln(t.out, "\nThere is no terminal to ask at, so the demo approves as the operator.")
		return "approve"
	}
	fmt.Fprintf(t.out, "\nApprove %s? [y/N] ", id)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
	if strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "y") {
		return "approve"
	}
	return "reject"
}

func (t *tour) agent(ctx context.Context, args ...string) bool { return t.run(ctx, "", "", args...) }

// run shows a command and its result, and reports whether that is ok.
func (t *tour) run(ctx context.Context, token, stdin string, args ...string) bool {
	line := "\n$ belay"
	for _, arg := range args {
		if strings.ContainsAny(arg, ` "`) {
			arg = "'" + arg + "'"
		}
		line += " " + arg
	}
	if token != "" {
		line += "    # as the operator"
	}
	fmt.Fprintln(t.out, line)
	t.last = t.quietly(ctx, token, stdin, args...)
	fmt.Fprintln(t.out, t.last)
	return t.last.Status == op.StatusOK
}

func (t *tour) quietly(ctx context.Context, token, stdin string, args ...string) (result op.Result) {
	self, err := os.Executable()
	if err != nil {
		return op.Failure(err)
	}
	command := exec.CommandContext(ctx, self, append(args, "--json")...)
	command.Dir, command.Stdin = t.folder, strings.NewReader(stdin)
	command.Env = append(home.WithoutFleet(os.Environ()), "BELAY_HOME="+t.folder, "BELAY_TOKEN="+token,
		"BELAY_SESSION=", "BELAY_SERVER=")
	output, runErr := command.Output()
	if err := json.Unmarshal(output, &result); err != nil {
		return op.Failure(errors.Join(ctx.Err(), runErr, err))
	}
	return result
}
