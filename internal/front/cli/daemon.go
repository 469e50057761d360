package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"belay/internal/daemon"
	"belay/internal/front/console"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// daemonCommand is what the first command starts. It says on standard output
// that it is ready, with an empty object, or why it is not.
func daemonCommand() *cobra.Command {
	return &cobra.Command{Use: "run", Hidden: true, Args: cobra.NoArgs, Run: func(command *cobra.Command, _ []string) {
		ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		signal.Ignore(syscall.SIGPIPE) // whoever started it may have gone
		dir, err := home.Locate()
		if err == nil {
			err = daemon.Serve(ctx, dir, daemon.Options{
				Console: console.New, Database: os.Getenv(home.DatabaseVariable), Ready: func() { fmt.Println("{}") },
				Services: []daemon.Service{daemon.WorkOwnQueue}, ParseLine: parseLine,
			})
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			_ = json.NewEncoder(os.Stdout).Encode(op.AsError(err)) // it is in the log as well
		}
	}}
}
