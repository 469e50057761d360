package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"belay/internal/agent/model"
	"belay/internal/eval/suite"
	"belay/internal/eval/suite/cases"
	"belay/internal/eval/suite/report"
	"belay/internal/op"
)

func (a *app) suiteCommand() *cobra.Command {
	parent := &cobra.Command{
		Use:   "suite",
		Short: "Evaluate whole tasks by a site's own records",
		RunE: func(*cobra.Command, []string) error {
			return op.Invalid("usage", "suite needs a command").
				WithHint("Try belay suite run --driver correct, or see belay suite --help")
		},
	}
	parent.AddCommand(a.suiteRunCommand(), a.suiteListCommand(), a.suiteReplayCommand(), a.suiteCompareCommand())
	return parent
}

// selection is the flags that choose cases.
type selection struct{ slices []string }

func (s *selection) addTo(command *cobra.Command) {
	command.Flags().StringArrayVar(&s.slices, "slice", nil,
		"only the cases with `NAME=VALUE`, such as site=purchasing, kind=security, language=zh,ko or case=wizard*")
}

// load gives the cases at paths, or the built-in ones, and those of them that the flags choose.
func (s *selection) load(paths []string) (all, chosen []*cases.Case, err error) {
	if len(paths) == 0 {
		all = suite.Builtin()
	} else if all, err = cases.Load(paths); err != nil {
		return nil, nil, err
	}
	filter, err := cases.ParseFilter(s.slices, all)
	if err != nil && !slices.ContainsFunc(all, func(c *cases.Case) bool { return c.Slices == nil }) {
		return nil, nil, err
	}
	// A slice that no case has may be that of one too broken to say, whose error is the one to show.
	chosen = slices.DeleteFunc(slices.Clone(all),
		func(c *cases.Case) bool { return err != nil && c.Slices != nil || !filter.Selects(c) })
	if len(chosen) == 0 {
		return nil, nil, op.Invalid("no_cases", "no case is in all of those slices").WithHint("See belay suite list")
	}
	return all, chosen, nil
}

func addPlanFlags(command *cobra.Command, plan *suite.Plan) {
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&plan.Parallel, "parallel", min(runtime.NumCPU()+1, 8),
		"how many cases to run at once; those that share a site take turns")
	flags.StringVar(&plan.Folder, "out", "", "the `FOLDER` for the report and traces (default: one under belay-suite)")
	flags.BoolVar(&plan.Fresh, "fresh", false, "begin again, and do not go on from an interruption")
	flags.DurationVar(&plan.RecoveryWait, "recovery-wait", 2*time.Second,
		"how long until a lost request can no longer land on these sites")
}

func (a *app) suiteRunCommand() *cobra.Command {
	var plan suite.Plan
	var choice selection
	var driver string
	var settings model.Settings
	command := &cobra.Command{
		Use:   "run [PATH]... [flags] [-- AGENT...]",
		Short: "Run cases with a driver, and report",
		Long: "Run cases with a driver, and report. With no path it runs the built-in cases.\nIt exits with 0 only if every case passed. After an interruption, the same command goes on.\n\n" +
			"  belay suite run --driver correct --slice site=purchasing\n  belay suite run cases/ --model NAME --provider anthropic --repeats 5\n  belay suite run cases/ -- my-agent --quiet",
		RunE: func(command *cobra.Command, paths []string) (err error) {
			var agent []string
			if dash := command.ArgsLenAtDash(); dash >= 0 {
				paths, agent = paths[:dash], paths[dash:]
			}
			if plan.Driver, err = chooseDriver(driver, settings, agent); err != nil {
				return err
			}
			if _, plan.Cases, err = choice.load(paths); err != nil {
				return err
			}
			// A site that was asked for by name is never left out.
			named := slices.ContainsFunc(choice.slices,
				func(s string) bool { return strings.HasPrefix(s, "site=") || strings.HasPrefix(s, "case=") })
			if kept, leftOut := suite.Available(plan.Cases); len(paths) == 0 && !named && len(kept) > 0 {
				plan.Cases, plan.LeftOut = kept, leftOut
			}
			return a.evaluate(command, plan)
		},
	}
	flags := command.Flags()
	flags.StringVar(&driver, "driver", "",
		"`WHO` does the tasks: helper, model, command, or the scripts correct, careless and hijacked")
	choice.addTo(command)
	flags.Int64Var(&plan.Seed, "seed", 1, "decides the order of the cases, and each one's {{id}}")
	flags.IntVar(&plan.Repeats, "repeats", 1, "how many times to run each case")
	flags.BoolVar(&plan.Record, "record", false, "keep each run for suite replay")
	addPlanFlags(command, &plan)
	flags.StringVar(&settings.Name, "model", "", "the `NAME` of the model to evaluate (default: BELAY_MODEL)")
	flags.StringVar(&settings.Provider, "provider", "",
		"its `API`, anthropic or openai (default: BELAY_MODEL_PROVIDER)")
	flags.StringVar(&settings.Endpoint, "endpoint", "", "the `URL` of that API (default: BELAY_MODEL_ENDPOINT)")
	flags.StringVar(&settings.Prices, "prices", "",
		"US dollars for a million tokens, as a `LIST` such as input=3,output=15")
	return command
}

func chooseDriver(name string, settings model.Settings, agent []string) (suite.Driver, error) {
	forModel := settings != model.Settings{}
	reference, isReference := suite.Reference(name)
	switch {
	case len(agent) > 0 && !forModel && cmp.Or(name, "command") == "command":
		return suite.Command(agent)
	case len(agent) == 0 && (name == "model" || name == "" && forModel):
		if settings.Provider+settings.Endpoint == "" {
			settings.Provider, settings.Endpoint = os.Getenv("BELAY_MODEL_PROVIDER"), os.Getenv("BELAY_MODEL_ENDPOINT")
		}
		if usual := os.Getenv("BELAY_MODEL"); settings.Name == "" || settings.Name == usual {
			settings.Name = usual
			settings.Prices = cmp.Or(settings.Prices, os.Getenv("BELAY_MODEL_PRICES"))
		}
		return suite.Model(settings)
	case len(agent) > 0 || forModel:
	case name == "helper":
		return suite.Helper(), nil
	case isReference:
		return reference, nil
	}
	return suite.Driver{}, op.Invalid("usage", "the suite needs exactly one driver").
		WithHint("Give --driver helper, correct, careless or hijacked; or --model NAME; or an agent's command after --")
}

func (a *app) evaluate(command *cobra.Command, plan suite.Plan) error {
	if plan.Repeats < 1 || plan.Repeats > 10_000 || plan.Parallel < 1 || plan.RecoveryWait <= 0 {
		return op.Invalid("usage", "--repeats must be from 1 to 10000, and --parallel and --recovery-wait more than 0").
			WithHint("See %s --help", command.CommandPath())
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	plan.Timeout, plan.Progress = time.Duration(a.timeout), showProgress(plan.Repeats, isTerminal(os.Stderr))
	r, err := suite.Run(ctx, plan)
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	if err != nil {
		return op.AsError(err)
	}
	result := op.OK(r.Text())
	result.Value = r
	if r.Passed < r.Cases {
		result.Fail(op.Failed("not_passed", "%s", r.Headline()))
	}
	a.print(result)
	return nil
}

func (a *app) suiteListCommand() *cobra.Command {
	var choice selection
	command := &cobra.Command{
		Use:   "list [PATH]...",
		Short: "Check cases and list them, without running any",
		RunE: func(_ *cobra.Command, paths []string) error {
			_, chosen, err := choice.load(paths)
			if err != nil {
				return err
			}
			type entry struct {
				Name   string            `json:"name"`
				About  string            `json:"about,omitempty"`
				Slices map[string]string `json:"slices,omitempty"`
				Ending []string          `json:"ending,omitempty"`
				Error  string            `json:"error,omitempty"`
			}
			result, entries := op.OK(""), []entry{}
			for _, c := range chosen {
				e, line := entry{Name: c.Name, About: c.About, Slices: c.Slices, Ending: c.Ending}, c.Name
				for _, name := range cases.Dimensions() {
					line += " " + name + "=" + strings.Trim(op.Quote(c.Slices[name]), `"`)
				}
				line += " ends " + strings.Join(c.Ending, " or ")
				if c.Broken != nil {
					e.Error, line = c.Broken.Error(), "error "+c.Name+": "+c.Broken.Error()
					result.Fail(op.Invalid("bad_case", "a case is broken"))
				}
				entries = append(entries, e)
				result.Say(line)
			}
			result.Value = entries
			a.print(result)
			return nil
		},
	}
	choice.addTo(command)
	return command
}

func (a *app) suiteReplayCommand() *cobra.Command {
	plan, choice := suite.Plan{Repeats: 1, Seed: 1}, selection{}
	command := &cobra.Command{
		Use:   "replay RECORDINGS [PATH]...",
		Short: "Run recorded trials again with no site, under today's tasks, helpers and policy",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) (err error) {
			var all []*cases.Case
			if all, plan.Cases, err = choice.load(words[1:]); err != nil {
				return err
			}
			if err := plan.Replaying(words[0], all); err != nil {
				return err
			}
			return a.evaluate(command, plan)
		},
	}
	choice.addTo(command)
	addPlanFlags(command, &plan)
	return command
}

func (a *app) suiteCompareCommand() *cobra.Command {
	var tolerance report.Tolerance
	command := &cobra.Command{
		Use:   "compare BEFORE AFTER",
		Short: "Show what got worse between two reports, and fail if anything did",
		Args:  cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, paths []string) error {
			if !(tolerance.Passes >= 0 && tolerance.Passes < 1 && tolerance.Effort >= 0) {
				return op.Invalid("usage", "a tolerance is a share, such as 0.2").
					WithHint("Keep --pass-tolerance under 1")
			}
			before, beforeErr := report.Read(paths[0])
			after, afterErr := report.Read(paths[1])
			if err := cmp.Or(beforeErr, afterErr); err != nil {
				return err
			}
			a.print(report.Compare(before, after, tolerance).Result(before, after))
			return nil
		},
	}
	command.Flags().Float64Var(&tolerance.Passes, "pass-tolerance", 0,
		"the `SHARE` of a case's repeats that may stop passing")
	command.Flags().Float64Var(&tolerance.Effort, "effort-tolerance", 0.5,
		"the `SHARE` by which a case's steps or tokens may grow")
	return command
}
