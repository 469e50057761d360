// Package cli is the command line: it parses, calls and prints. It must never
// decide what a call may do; the daemon does.
package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belay/internal/client/remote"
	"belay/internal/client/wire"
	"belay/internal/helper/sandbox"
	"belay/internal/op"
	"belay/internal/platform/home"
)

const overview = `belay drives Chrome for an agent, checks each action, and holds risky writes for a person.

  belay open https://example.com       shows the page, with a ref such as @e3 for each control
  belay fill @e3 'some text'           each action prints what it changed
  belay click 'button "Save"'

Exit codes: 0 ok, 1 failed, 2 invalid, 3 denied, 4 waiting for a person, 5 unknown (do not repeat it).`

const defaultWorkspace = "belay-workspace"

// app is one run of the command line.
type app struct {
	json            bool
	session, tenant string
	timeout         duration
	exit            int
	output          *outputFile // of run --out
}

// Main runs a command line and gives its exit code.
func Main(args []string) int {
	if sandbox.IsChild() {
		sandbox.Serve()
	}
	cobra.EnableCommandSorting = false // the table's order is the order of use
	a := &app{}
	root := a.root(args)
	root.SetArgs(protectText(root, args))
	if command, err := root.ExecuteContextC(context.Background()); err != nil {
		a.json = a.json || slices.Contains(args, "--json")
		if _, worded := errors.AsType[*op.Error](err); !worded {
			err = op.Invalid("usage", "%s", strings.Join(strings.Fields(err.Error()), " ")).
				WithHint("See %s --help", command.CommandPath())
		}
		a.print(op.Failure(err))
	}
	return a.exit
}

// Tree gives every command, for the man page and the completions.
func Tree() *cobra.Command { return new(app).root(nil) }

func (a *app) root(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "belay",
		Long:          overview,
		Version:       wire.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("belay {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON object")
	flags.StringVar(&a.session, "session", "", "the `NAME` of an isolated browser session (default: BELAY_SESSION)")
	flags.StringVar(&a.tenant, "tenant", "", "the `NAME` of the tenant whose sessions, secrets and runs to use")
	flags.Var(&a.timeout, "timeout", "how long it may take, such as 30s")
	for _, group := range []op.Group{op.Looking, op.Acting, op.Tasks, op.Helpers, op.Operator, op.Running} {
		root.AddGroup(&cobra.Group{ID: string(group), Title: string(group) + ":"})
	}
	// An agent pays for each start, so a plain action builds no other command.
	spec, known := op.Lookup(append(args, "")[0])
	if known && (spec.Group == op.Looking || spec.Group == op.Acting) && spec.Name != "wait" {
		a.addOperation(root, spec)
		return root
	}
	for _, spec := range op.Table() {
		a.addOperation(root, spec)
	}
	for _, command := range []*cobra.Command{
		a.demoCommand(), a.mcpCommand(), a.serveCommand(), a.skillCommand(), a.installCommand(), a.labCommand(),
		a.suiteCommand(), a.confineCommand(), a.confineStageCommand(), a.workerCommand(), a.doctorCommand(),
	} {
		command.GroupID = string(op.Running)
		root.AddCommand(command)
	}
	a.addDriving(root)
	a.addOutputFile(root)
	a.addSubmitting(root)
	parentOf(root, "daemon", op.Running).AddCommand(daemonCommand())
	parentOf(root, "suite", op.Running).AddCommand(a.miniwobCommand())
	root.SetHelpCommandGroupID(string(op.Running))
	root.SetCompletionCommandGroupID(string(op.Running))
	return root
}

// call is a call on behalf of this command line.
func (a *app) call(name string, args op.Args) op.Call {
	dir, _ := os.Getwd()
	workspace, _ := filepath.Abs(cmp.Or(os.Getenv("BELAY_WORKSPACE"), defaultWorkspace))
	return op.Call{
		Op: name, Args: args, Session: cmp.Or(a.session, os.Getenv("BELAY_SESSION")), Tenant: a.tenant,
		Timeout: time.Duration(a.timeout), Dir: dir, Workspace: workspace,
	}
}

// client reaches BELAY_SERVER, or else the daemon, as the operator if a person is at the terminal.
func client(personPresent bool) (wire.Client, error) {
	dir, err := home.Locate()
	if server := os.Getenv("BELAY_SERVER"); server != "" && os.Getenv(wire.RelayVariable) == "" && err == nil {
		token := os.Getenv("BELAY_TOKEN") // the home's own is never sent
		c, err := remote.New(remote.Config{URL: server, Token: token, CA: os.Getenv("BELAY_SERVER_CA"), Home: dir})
		return wire.Client{Home: dir, Server: c.Do, Token: func() string { return token }}, err
	}
	return wire.Client{Home: dir, Via: os.Getenv(wire.RelayVariable), Token: func() string {
		if token, set := os.LookupEnv("BELAY_TOKEN"); set && token != "" || !personPresent {
			return token
		}
		token, _ := os.ReadFile(dir.Token()) // a caller who cannot read it is an agent
		return string(token)
	}}, err
}

// isTerminal reports whether a person is at file. Gemini CLI and Codex give their own commands a terminal too.
func isTerminal(file *os.File) bool {
	return os.Getenv("GEMINI_CLI")+os.Getenv("CODEX_THREAD_ID") == "" && term.IsTerminal(int(file.Fd()))
}

// duration is a flag's value. A bare number is refused, as tools disagree on its unit.
type duration time.Duration

func (d *duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil || parsed <= 0 {
		return errors.New("write it with a unit, such as 30s, 500ms or 2m")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string { return "" }

func (d *duration) Type() string { return "DURATION" }
