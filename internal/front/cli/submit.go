package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/op"
	"belay/internal/rules/rows"
	"belay/internal/run"
)

const (
	// askEvery keeps a busy batch from being asked about at each change.
	askEvery = 200 * time.Millisecond
	// saveEvery is how far the results file may lag.
	saveEvery = 2 * time.Second
	// reconnectTimeout is how long the daemon may be away before submit stops following.
	reconnectTimeout = 5 * time.Minute
)

// addSubmitting makes submit follow its batch, and keep the results file.
func (a *app) addSubmitting(root *cobra.Command) {
	command := parentOf(root, "submit", op.Tasks)
	out := command.Flags().String("out", "", "the results `FILE` (default: ROWS, with .results before its extension)")
	noWait := command.Flags().Bool("no-wait", false, "queue the rows and return")
	command.RunE = func(command *cobra.Command, words []string) error {
		spec, _ := op.Lookup("submit")
		args, err := arguments(spec, command.Flags(), words)
		if err != nil {
			return err
		}
		file, err := readRows(args)
		if err != nil {
			return err
		}
		if len(file.Rows) == 0 {
			a.print(op.OK("standard input has no rows, so nothing was queued"))
			return nil
		}
		results, err := resultsFor(file, *out, args)
		if err != nil {
			return err
		}
		// A person who pipes the rows in has their terminal only on standard error.
		piped := args.String("rows") == op.FromStdin
		daemon, err := client(isTerminal(os.Stdin) || piped && isTerminal(os.Stderr))
		if err != nil {
			return err
		}
		f := &follower{app: a, do: daemon.Do, file: file, results: results, progress: newProgress(os.Stderr)}
		a.print(f.submit(command.Context(), args, !*noWait))
		return nil
	}
}

// readRows reads the file as the daemon will, since the results repeat each row's cells.
func readRows(args op.Args) (*rows.File, error) {
	t, err := run.Parse(args)
	if err != nil {
		return nil, err
	}
	source, err := rows.SourceOf(args)
	if err != nil {
		return nil, err
	}
	source.MayBeEmpty = args.String("rows") == op.FromStdin
	if source.MayBeEmpty && len(source.Data) == 0 {
		return nil, op.Invalid("bad_rows", "standard input is empty, so nothing was queued").
			WithHint("See why the command that feeds it wrote nothing")
	}
	return rows.Parse(source, t)
}

// follower is one submit, from queueing to its verdict.
type follower struct {
	app      *app
	do       func(context.Context, op.Call) op.Result
	file     *rows.File
	results  resultsFile
	progress *progress

	batch   op.Batch // the latest word
	saved   op.Batch // what the results file holds
	savedAt time.Time
	saveErr error
}

func (f *follower) submit(ctx context.Context, args op.Args, wait bool) op.Result {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	began := time.Now()
	if queued := f.do(ctx, f.app.call("submit", args)); queued.Status != op.StatusOK {
		if queued.Status == op.StatusUnknown && queued.Error != nil {
			queued.Error = queued.Error.WithHint("Submit the file again: that does only what is not done")
		}
		return queued
	} else if err := f.update(queued); err != nil {
		return op.Failure(err)
	}
	f.sayWhatIsLeftOut()
	var cutShort error
	if wait {
		following, cancel := ctx, func() {}
		if f.app.timeout > 0 {
			following, cancel = context.WithDeadline(ctx, began.Add(time.Duration(f.app.timeout)))
		}
		cutShort = f.follow(following)
		cancel()
	}
	stop() // a second Ctrl-C ends the command at once
	f.progress.clear()
	if f.stale() {
		last, cancel := context.WithTimeout(context.Background(), op.DefaultTimeout)
		defer cancel()
		if err := f.ask(last, op.Args{"rows": true}); err != nil {
			f.saveErr = err
		}
	}
	return f.verdict(cutShort)
}

func (f *follower) sayWhatIsLeftOut() {
	if len(f.file.Unused) > 0 {
		columns := op.Quote(op.Clip(strings.Join(f.file.Unused, ", "), 300))
		f.progress.say("note: these columns are no input of the task, and are only copied to the results: " + columns)
	}
	if len(f.file.Totals) > 0 {
		numbers := op.Clip(strings.Trim(fmt.Sprint(f.file.Totals), "[]"), 300)
		f.progress.say("note: these rows are totals, and are left out: " + numbers)
	}
}

// follow returns nil when the batch has ended, and otherwise why it stopped following.
func (f *follower) follow(ctx context.Context) error {
	for heard := time.Now(); !f.batch.Ended; {
		f.progress.show(f.batch)
		args, pause := op.Args{}, askEvery
		if !f.stale() {
			args["after"] = f.batch.Version
		} else if time.Since(f.savedAt) >= saveEvery {
			args["rows"] = true
		}
		switch err := f.ask(ctx, args); {
		case ctx.Err() != nil:
		case err == nil, op.HasCode(err, op.CodeTimeout):
			heard, f.progress.away = time.Now(), ""
			if f.batch.Ended {
				return nil
			}
		case !isTransient(err) || time.Since(heard) > reconnectTimeout:
			return err
		default:
			f.progress.lost(op.AsError(err).Message)
			pause = time.Second
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
	return nil
}

// isTransient tells a daemon that is away, or a policy that is being edited, from a refusal.
func isTransient(err error) bool {
	e := op.AsError(err)
	return e.Status == op.StatusFailed || e.Status == op.StatusUnknown || e.Code == op.CodeBadPolicy
}

func (f *follower) stale() bool {
	return f.saved.ID == "" || f.saved.Version != f.batch.Version || f.saveErr != nil
}

func (f *follower) ask(ctx context.Context, args op.Args) error {
	args["batch"] = f.batch.ID
	call := f.app.call("batch status", args)
	call.Timeout = 25 * time.Second // within what proxies allow a silent request
	result := f.do(ctx, call)
	if result.Value == nil && result.Status != op.StatusOK {
		return result.Err()
	}
	return f.update(result)
}

// update takes in a result's batch, and saves its rows if it has them.
func (f *follower) update(result op.Result) error {
	var batch op.Batch
	data, err := json.Marshal(result.Value)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber() // an output's numbers keep their digits
		err = decoder.Decode(&batch)
	}
	if err != nil || batch.ID == "" {
		return op.Failed("bad_reply", "the reply describes no batch").
			WithHint("Use the same build of belay on both sides")
	}
	f.batch = batch
	if len(batch.Rows) == 0 {
		return nil
	}
	failedBefore := f.saveErr != nil
	f.saved, f.savedAt = batch, time.Now()
	shown := slices.Clone(batch.Rows)
	for i, row := range shown {
		shown[i].State = row.ShownState()
	}
	f.saveErr = f.results.save(f.file, shown)
	if f.saveErr != nil && !failedBefore {
		f.progress.say(fmt.Sprintf("the results cannot be saved just now: %v", f.saveErr))
	}
	return nil
}
