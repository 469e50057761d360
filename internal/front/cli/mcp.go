package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/front/mcp"
	"belay/internal/front/tools"
	"belay/internal/op"
)

const (
	mcpTokenVariable = "BELAY_MCP_TOKEN"
	minMCPToken      = 16
)

func (a *app) mcpCommand() *cobra.Command {
	var bound bindingFlags
	var address string
	var elicit bool
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve an agent's tools over MCP",
		Args:  cobra.NoArgs,
		Long: "Serve an agent's tools over MCP, on standard streams or Streamable HTTP. Each connection has its own session.\n\n" +
			"  belay mcp --task task.yaml\n  belay mcp --http 8931      clients send " + mcpTokenVariable + ", or the token that it prints",
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE) // the session must still be closed once the client has gone
			config, err := a.mcpConfig(ctx, &bound, elicit)
			overHTTP := command.Flags().Changed("http")
			if err == nil && overHTTP {
				err = a.serveMCP(ctx, config, address)
			} else if err == nil {
				err = mcp.ServeStdio(ctx, config)
			}
			switch {
			case err == nil:
			case overHTTP || a.json:
				a.print(op.Failure(err))
			default: // standard output is the protocol's
				fmt.Fprintln(os.Stderr, op.Failure(err))
				a.exit = op.AsError(err).Status.ExitCode()
			}
			return nil
		},
	}
	command.Flags().StringVar(&address, "http", "",
		"serve Streamable HTTP on this `PORT` of loopback; 0 takes a free one")
	command.Flags().BoolVar(&elicit, "elicit", false,
		"ask for approvals through the client; needs the operator's token")
	bound.addTo(command.Flags())
	return command
}

func (a *app) mcpConfig(ctx context.Context, bound *bindingFlags, elicit bool) (config mcp.Config, err error) {
	operator, err := client(isTerminal(os.Stdin))
	if err != nil {
		return config, err
	}
	config.Daemon, config.Base = operator, a.call("", nil)
	if config.Daemon.Binding, err = bound.binding(config.Base); err != nil {
		return config, err
	}
	terms := config.Daemon.Binding
	if operator.Via != "" && (terms.Task != "" || len(terms.Allow) > 0 || terms.ReadOnly) {
		return config, op.Invalid("usage", "under belay confine, the limits are confine's own").
			WithHint("Give --task, --allow and --read-only to confine")
	}
	config.Base.Dir, config.Base.Workspace = terms.Dir, terms.Workspace
	if terms.Task != "" {
		config.Task = &tools.TaskFile{Path: bound.taskFile}
		if config.Task.Source, err = readInput(op.Param{}, bound.taskFile, false); err != nil {
			return config, err
		}
	}
	if !elicit {
		return config, nil
	}
	if err := operator.Do(ctx, a.call("approvals", nil)).Err(); op.HasCode(err, op.CodeOperatorOnly) {
		return config, op.Denied(op.CodeOperatorOnly, "only the operator may switch on --elicit").
			WithHint("Start it with the operator's token in BELAY_TOKEN")
	} else if err != nil {
		return config, err
	}
	config.Approver = a.approver(operator)
	return config, nil
}

func (a *app) approver(operator wire.Client) *mcp.Approver {
	return &mcp.Approver{
		Describe: func(ctx context.Context, id string) string {
			return entryOf(operator.Do(ctx, a.call("approvals", nil)).Text, id)
		},
		Decide: func(ctx context.Context, verb, id string) op.Result {
			return operator.Do(ctx, a.call(verb, op.Args{"id": id}))
		},
	}
}

func (a *app) serveMCP(ctx context.Context, config mcp.Config, address string) error {
	given := os.Getenv(mcpTokenVariable)
	operators, _ := os.ReadFile(config.Daemon.Home.Token()) // if there is none yet, this cannot be it
	if given != "" && (len(given) < minMCPToken || strings.TrimSpace(given) == strings.TrimSpace(string(operators))) {
		return op.Invalid(op.CodeBadToken, "%s must have at least %d characters, and not be the operator's token",
			mcpTokenVariable, minMCPToken).
			WithHint("Unset it to have one made")
	}
	listener, err := mcp.Listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	release, err := daemon.ReservePort(config.Daemon.Home, listener.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return err
	}
	defer release()
	token := cmp.Or(given, rand.Text())
	ready := op.Result{Status: op.StatusOK, URL: "http://" + listener.Addr().String() + mcp.Path}
	ready.Say("serving MCP at " + ready.URL + " until Ctrl-C")
	if given == "" {
		ready.Say("Authorization: Bearer " + token)
		ready.Value = map[string]string{"token": token}
	}
	a.print(ready)
	return mcp.ServeHTTP(ctx, config, listener, token)
}
