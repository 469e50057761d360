package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/service/queue"
)

func (a *app) workerCommand() *cobra.Command {
	var worker queue.Worker
	var listen string
	command := &cobra.Command{
		Use:   "worker",
		Short: "Carry out submitted runs, beside any number of others on one PostgreSQL database",
		Args:  cobra.NoArgs,
		Long: fmt.Sprintf("Carry out submitted runs, beside any number of others on one PostgreSQL database.\n\n"+
			"On SIGTERM it takes no more, and gives its runs %s to end. Another worker takes up what is left.", queue.DrainTimeout),
	}
	command.Flags().StringVar(&worker.Database, "database-url", "",
		"the PostgreSQL `URL` (default: "+home.DatabaseVariable+")")
	command.Flags().IntVar(&worker.Slots, "slots", 0,
		"how many runs to carry out at once, as `N` (default: the policy's queue.slots)")
	command.Flags().StringVar(&listen, "listen", "",
		"an `ADDRESS` at which to answer /healthz, /readyz and /metrics, such as 127.0.0.1:8751")
	command.RunE = func(command *cobra.Command, _ []string) error {
		worker.Database = cmp.Or(worker.Database, os.Getenv(home.DatabaseVariable))
		if worker.Database == "" {
			return op.Invalid("no_database", "a worker needs a PostgreSQL database to share").
				WithHint("Set %s. With none, belay submit needs no worker", home.DatabaseVariable)
		}
		if command.Flags().Changed("slots") && (worker.Slots < 1 || worker.Slots > policy.MaxSlots) {
			return op.Invalid("bad_argument", "--slots must be from 1 to %d", policy.MaxSlots).
				WithHint("For more, start more workers")
		}
		dir, err := home.Locate()
		if err != nil {
			return err
		}
		recorder, err := startTelemetry()
		if err != nil {
			return err
		}
		defer recorder.Close()
		monitor, err := listenForMonitors(dir, listen)
		if err != nil {
			return err
		}
		defer monitor.close()
		ctx, stop := untilSignal(command.Context())
		defer stop()
		worker.Ready = func(name string, slots int) {
			result := op.OK("worker " + name + " takes " + op.Count(slots, "run") + " at once")
			result.PID, result.URL = os.Getpid(), monitor.url
			a.print(result)
		}
		options := daemon.Options{
			Database:  worker.Database,
			Lasting:   true,
			Telemetry: recorder,
			Services:  []daemon.Service{monitor.beside(daemon.WorkSharedQueue(worker))},
		}
		if err := daemon.Work(ctx, dir, options); err != nil {
			return op.AsError(err)
		}
		return nil
	}
	return command
}
