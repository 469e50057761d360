package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/browser/snapshot"
	"belay/internal/front/confine"
	"belay/internal/op"
)

func (a *app) confineCommand() *cobra.Command {
	var bound bindingFlags
	config := confine.Config{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	command := &cobra.Command{
		Use:   "confine [flags] -- COMMAND...",
		Short: "Run a coding agent that can write only the workspace, and browse only through belay",
		Long: "Run a coding agent that can write only the workspace, and browse only through belay.\n" +
			"It ends with the command's own exit code. Where the OS cannot enforce this, nothing is run.\n\n" +
			"  belay confine --allow https://erp.example --host api.model.example --write ~/.agent -- agent",
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) (err error) {
			config.Command = words
			if config.Daemon, err = client(isTerminal(os.Stdin)); err != nil {
				return err
			}
			if config.Daemon.Via != "" {
				return op.Denied("cannot_confine", "this process is confined already").
					WithHint("Run the command as it is")
			}
			call := a.call("", nil)
			call.Dir = call.Workspace // the daemon must write for the agent only where the agent could
			if config.Daemon.Binding, err = bound.binding(call); err != nil {
				return err
			}
			if err := os.MkdirAll(call.Workspace, 0o777); err != nil {
				return op.Failed("no_workspace", "the workspace cannot be made: %v", err).
					WithHint("Set BELAY_WORKSPACE")
			}
			if err := os.Setenv("BELAY_SESSION", call.Session); err != nil {
				return err
			}
			return a.runConfined(command.Context(), config)
		},
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringArrayVar(&config.Write, "write", nil, "another `FOLDER` or file that it may write")
	flags.StringArrayVar(&config.Hide, "hide", nil, "another `FOLDER` or file that it may not read")
	flags.StringArrayVar(&config.Hosts, "host", nil,
		"a `HOST` or origin that it may reach through the proxy, such as its model's API")
	bound.addTo(flags)
	return command
}

func (a *app) runConfined(ctx context.Context, config confine.Config) error {
	if a.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(a.timeout))
		defer cancel()
	}
	outcome, err := confine.Run(ctx, config)
	if len(outcome.Blocked) > 0 {
		fmt.Fprintln(os.Stderr, "belay confine: the proxy refused", snapshot.QuoteAll(outcome.Blocked))
	}
	if ctx.Err() != nil {
		return op.Failed(op.CodeTimeout, "the command was ended after %s", time.Duration(a.timeout)).
			WithHint("Raise --timeout")
	} else if err != nil {
		return op.AsError(err)
	}
	a.exit = outcome.Exit
	return nil
}

func (a *app) confineStageCommand() *cobra.Command {
	return &cobra.Command{
		Use:                confine.StageCommand,
		Hidden:             true,
		DisableFlagParsing: true,
		Run: func(_ *cobra.Command, args []string) {
			a.exit = confine.Stage(args)
		},
	}
}
