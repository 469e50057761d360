package cli

import (
	"cmp"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/eval/miniwob"
)

func (a *app) miniwobCommand() *cobra.Command {
	options := miniwob.Options{Progress: os.Stderr}
	command := &cobra.Command{
		Use:   "miniwob FOLDER",
		Short: "Run the MiniWoB++ benchmark from a folder, with scripted solvers or your agent",
		Args:  cobra.ExactArgs(1),
		Long: "Serve a checkout of MiniWoB++ on loopback, play its episodes in a home of their own, and report both pass rules.\n" +
			"--timeout limits each episode (default 2m).",
		RunE: func(command *cobra.Command, words []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			options.Folder, options.Limit = words[0], cmp.Or(time.Duration(a.timeout), 2*time.Minute)
			report, err := miniwob.Run(ctx, options)
			if err == nil {
				a.print(report.Result())
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&options.Tasks, "task", nil, "only the task kinds that match this `GLOB`, such as 'click-*'")
	flags.IntVar(&options.Seed, "seed", 1, "the first `SEED`")
	flags.IntVar(&options.Seeds, "seeds", 3, "play `N` seeds of each kind")
	flags.IntVar(&options.Repeats, "repeats", 1, "play each seed `N` times")
	flags.IntVar(&options.Parallel, "parallel", 2, "play `N` episodes at once")
	flags.StringVar(&options.Agent, "agent", "",
		"a shell `COMMAND` to run for each episode, in place of the built-in solvers")
	return command
}
