package cli

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belay/internal/op"
	"belay/internal/rules/rows"
	"belay/internal/rules/task"
	"belay/internal/run"
)

// outputFile is where run --out writes the task's output as rows.
type outputFile struct {
	piped bool // to standard output
	file  resultsFile
	form  *rows.Output // nil until the command line has been accepted
}

// addOutputFile gives run its --out, whoever carries the task out.
func (a *app) addOutputFile(root *cobra.Command) {
	command := parentOf(root, "run", op.Tasks)
	out := command.Flags().String("out", "",
		"write the task's output as rows to a .csv, .jsonl or .xlsx `FILE`, or with - to standard output")
	carryOut := command.RunE
	command.RunE = func(command *cobra.Command, words []string) error {
		if command.Flags().Changed("out") {
			a.output = &outputFile{piped: *out == "-"}
			if err := a.output.prepare(*out, command, words); err != nil {
				return err
			}
		}
		return carryOut(command, words)
	}
}

// parseRun reads the arguments of run, and the task that they name.
func parseRun(flags *pflag.FlagSet, words []string) (op.Args, *task.Task, error) {
	spec, _ := op.Lookup("run")
	args, err := arguments(spec, flags, words)
	if err != nil {
		return nil, nil, err
	}
	parsed, err := run.Parse(args)
	return args, parsed, err
}

func (o *outputFile) prepare(path string, command *cobra.Command, words []string) error {
	args, t, err := parseRun(command.Flags(), words)
	if err != nil {
		return err
	}
	form, err := rows.NewOutput(path, t)
	if err == nil && !o.piped {
		o.file, err = newResultsFile(path, 0o600, args.String("task"))
	}
	if err == nil {
		o.form = form
	}
	return err
}

// report is where the result is printed, apart from the rows.
func (o *outputFile) report() io.Writer {
	if o.piped {
		return os.Stderr
	}
	return os.Stdout
}

// save writes the output of a run that is done. Any other leaves the file as it was.
func (o *outputFile) save(result op.Result) op.Result {
	if o.form == nil {
		return result
	}
	if result.Status != op.StatusOK || result.State != run.Done {
		result.Say("no rows were written, as the run is not done")
		return result
	}
	count, err := o.write(result.Value)
	switch {
	case err != nil:
		result.Fail(op.Failed("bad_file", "the run is done, but its rows were not written: %v", err).
			WithHint("Its output is kept: see belay status %s", result.Run))
	case o.piped:
		result.Say("wrote " + op.Count(count, "row"))
	default:
		path, _ := filepath.Abs(o.file.path)
		result.File = &op.File{Path: path}
		result.Say("wrote " + op.Count(count, "row") + " to " + path)
	}
	return result
}

func (o *outputFile) write(value any) (count int, err error) {
	output, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	data, count, err := o.form.Write(output)
	switch {
	case err != nil:
	case o.piped:
		_, err = os.Stdout.Write(data)
	default:
		err = o.file.write(data)
	}
	return count, err
}
