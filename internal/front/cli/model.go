package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/agent"
	"belay/internal/agent/model"
	"belay/internal/client/wire"
	"belay/internal/front/confine"
	"belay/internal/op"
	"belay/internal/rules/task"
)

// addDriving gives run its flags for a model or an agent, and lets wait go on with such a run.
func (a *app) addDriving(root *cobra.Command) {
	command := parentOf(root, "run", op.Tasks)
	wait := parentOf(root, "wait", op.Acting)
	d := &drive{Format: driveFormat}
	flags := command.Flags()
	flags.StringVar(&d.Model.Name, "model", "",
		"the `NAME` of a model, for what the helper cannot do (default: BELAY_MODEL)")
	flags.StringVar(&d.Model.Provider, "provider", "",
		"the `API` to speak, anthropic or openai, and where unless --endpoint says (default: BELAY_MODEL_PROVIDER)")
	flags.StringVar(&d.Model.Endpoint, "endpoint", "",
		"the `URL` of the API; with no provider, an OpenAI-compatible one (default: BELAY_MODEL_ENDPOINT)")
	flags.StringVar(&d.Model.Prices, "prices", "",
		"US dollars for a million tokens, as a `LIST` such as input=3,output=15 (default: BELAY_MODEL_PRICES)")
	flags.IntVar(&d.Context, "context", agent.DefaultContext, "shorten the conversation beyond this many `TOKENS`")
	flags.StringVar(&d.Agent, "agent", "", "a shell `COMMAND` that runs a coding agent, confined, in place of a model")
	flags.StringArrayVar(&d.Hosts, "agent-host", nil, "a `HOST` that the agent may reach, such as its model's API")
	flags.StringArrayVar(&d.Write, "agent-write", nil, "another `FOLDER` that the agent may write")
	flags.BoolVar(&d.Learn, "learn", false, "save a helper once the model or the agent has done the task")

	byHelper, plainWait := command.RunE, wait.RunE
	command.RunE = func(command *cobra.Command, words []string) error {
		if driven, err := d.resolve(flags.Changed); err != nil {
			return err
		} else if !driven {
			return byHelper(command, words)
		}
		args, parsed, err := parseRun(flags, words)
		if err != nil {
			return err
		}
		delete(args, "source")
		d.Call, d.Source = a.call("run", args), parsed.Source
		d.Call.Dir, d.Call.Workspace = confine.Resolve(d.Call.Dir), confine.Resolve(d.Call.Workspace)
		return a.carryOut(command.Context(), d)
	}
	wait.RunE = func(command *cobra.Command, words []string) error {
		given := command.Flags().Lookup("approval").Value.(*flagValue).given
		if len(given) != 1 || len(words) > 0 {
			return plainWait(command, words)
		}
		suspended, err := loadDrive(given[0])
		if err != nil {
			return err
		} else if suspended == nil || suspended.Call.Tenant != a.tenant {
			return plainWait(command, words)
		}
		suspended.Call.Timeout = time.Duration(a.timeout)
		return a.carryOut(command.Context(), suspended)
	}
}

// resolve checks the flags, fills in the environment's settings, and reports whether there is a model or an agent.
func (d *drive) resolve(given func(flag string) bool) (bool, error) {
	forModel := given("model") || given("provider") || given("endpoint") || given("prices") || given("context")
	switch {
	case given("agent") && (forModel || strings.TrimSpace(d.Agent) == ""):
		return false, op.Invalid("usage", "--agent takes a command, and the place of a model").
			WithHint("Give --agent COMMAND or --model NAME")
	case d.Agent == "" && len(d.Hosts)+len(d.Write) > 0:
		return false, op.Invalid("usage", "--agent-host and --agent-write mean something only beside --agent").
			WithHint("Add --agent COMMAND")
	case d.Context <= 0:
		return false, op.Invalid("usage", "--context must be more than 0").WithHint("Give a number of tokens")
	case d.Agent != "":
		for i, folder := range d.Write {
			d.Write[i], _ = filepath.Abs(folder) // wait may be run from another folder
		}
		return true, nil
	}
	m := &d.Model
	if !given("provider") && !given("endpoint") { // the two are one choice, and are never mixed from two places
		m.Provider, m.Endpoint = os.Getenv("BELAY_MODEL_PROVIDER"), os.Getenv("BELAY_MODEL_ENDPOINT")
	}
	usual := os.Getenv("BELAY_MODEL")
	if m.Name == "" || m.Name == usual || usual == "" { // another model has other prices
		m.Name, m.Prices = cmp.Or(m.Name, usual), cmp.Or(m.Prices, os.Getenv("BELAY_MODEL_PRICES"))
	}
	if m.Name == "" && d.Learn {
		return false, op.Invalid("no_model", "--learn saves what a model or an agent did, and neither is named").
			WithHint("Add --model NAME or --agent COMMAND, or use belay helper learn RUN")
	}
	return forModel || m.Name != "" && os.Getenv(wire.RelayVariable) == "", nil
}

// carryOut begins or continues a drive, and prints how it ends.
func (a *app) carryOut(ctx context.Context, d *drive) error {
	person, err := client(isTerminal(os.Stdin))
	if err != nil {
		return err
	}
	job, err := a.jobOf(d, person)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(ctx)
	defer stop()
	release, err := claim(person.Home, job)
	if err != nil {
		return err
	}
	defer release()
	var result op.Result
	var next *agent.Suspended
	if d.At.Approval == "" {
		result, next = agent.Run(ctx, job)
	} else {
		result, next = agent.Continue(ctx, job, d.At)
		_ = os.Remove(drivePath(person.Home, d.At.Approval)) // a stale one leads only to the run's outcome
	}
	if next != nil {
		d.At = *next
		if d.save(person.Home) != nil {
			result.Say(
				"warning: the run could not be kept for wait. After the approval, end it with belay resume " + next.Run,
			)
		}
	}
	a.print(result)
	return nil
}

func (a *app) jobOf(d *drive, person wire.Client) (job agent.Job, err error) {
	if person.Via != "" {
		return job, op.Denied("bound", "a confined agent cannot hand its task to a model or another agent").
			WithHint("Use belay start, and do it yourself")
	}
	parsed, err := task.Parse(d.Call.Args.String("task"), []byte(d.Source))
	if err != nil {
		return job, err
	}
	job = agent.Job{
		Base:    d.Call,
		Home:    string(person.Home),
		Path:    d.Call.Args.String("task"),
		Context: d.Context,
		Learn:   d.Learn,
	}
	if job.Task, err = parsed.Bind(d.Call.Args.Values("input")); err != nil {
		return job, err
	}
	if d.Agent != "" {
		job.Base.Dir = job.Base.Workspace // the daemon must write for the agent only where the agent could
	}
	bound := person
	bound.Binding = &wire.Binding{
		Task:      parsed.Hash,
		Inputs:    job.Task.InputsHash,
		Tenant:    d.Call.Tenant,
		Dir:       job.Base.Dir,
		Workspace: job.Base.Workspace,
	}
	switch isOperator := os.Getenv("BELAY_TOKEN") != "" || isTerminal(os.Stdin); {
	case d.At.Approval == "":
		d.Operator = isOperator
	case !d.Operator:
		bound.Token = nil
	case !isOperator:
		return job, op.Denied(op.CodeOperatorOnly,
			"the operator started run %s, and only the operator may go on with it",
			d.At.Run).
			WithHint("Run this at a terminal, or with the operator's token in BELAY_TOKEN")
	}
	job.Do = bound.Do
	job.Progress = func(line string) { fmt.Fprintln(os.Stderr, line) }
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		job.Decide = a.decider(person)
	}
	if d.Agent != "" {
		config := confine.Config{
			Command: []string{"/bin/sh", "-c", d.Agent},
			Daemon:  bound,
			Hosts:   d.Hosts,
			Write:   d.Write,
			Stdout:  os.Stderr,
			Stderr:  os.Stderr,
		}
		job.Outside = func(ctx context.Context, prompt string) error {
			return runOutside(ctx, config, d.Call.Session, prompt)
		}
		return job, nil
	}
	if job.Model, err = model.New(d.Model, os.Getenv); err != nil {
		return job, err
	}
	sleep := job.Model.Sleep
	job.Model.Sleep = func(ctx context.Context, pause time.Duration, why string) error {
		job.Progress(fmt.Sprintf("%s; trying again in %s", why, pause.Round(time.Second)))
		return sleep(ctx, pause, why)
	}
	return job, nil
}

// runOutside runs an agent under confine, with its prompt on standard input.
func runOutside(ctx context.Context, config confine.Config, session, prompt string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	go func() {
		_, _ = writer.WriteString(prompt) // it need not be read
		writer.Close()
	}()
	config.Stdin = reader
	err = errors.Join(
		os.MkdirAll(config.Daemon.Binding.Workspace, 0o777),
		os.Setenv("BELAY_SESSION", session),
		os.Setenv("BELAY_PROMPT", op.Clip(strings.ReplaceAll(prompt, "\x00", ""), 100_000)),
		os.Unsetenv(model.KeyVariable),
	)
	if err != nil {
		return err
	}
	outcome, err := confine.Run(ctx, config)
	if err != nil || outcome.Exit == 0 {
		return err
	}
	failure := op.Failed("agent_failed", "the agent exited with %d before the task was done", outcome.Exit)
	if len(outcome.Blocked) > 0 {
		return failure.WithHint("It was kept from %s. If it needs that, add --agent-host",
			op.Quote(strings.Join(outcome.Blocked, " ")))
	}
	return failure
}
