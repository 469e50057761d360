package cli

import (
	"github.com/spf13/pflag"

	"belay/internal/client/wire"
	"belay/internal/front/confine"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

// bindingFlags are the flags of a command that stands between an agent and the daemon.
type bindingFlags struct {
	terms    wire.Binding
	taskFile string
	flags    *pflag.FlagSet
}

func (f *bindingFlags) addTo(flags *pflag.FlagSet) {
	f.flags = flags
	flags.StringVar(&f.taskFile, "task", "",
		"the only task `FILE` that the agent may start; it opens nothing outside it")
	flags.StringArrayVar(&f.terms.Allow, "allow", nil, "confine every session of the agent to this `ORIGIN`")
	flags.StringArrayVar(&f.terms.Assets, "assets", nil,
		"beside --allow, an `ORIGIN` that may serve only images, scripts and styles")
	flags.BoolVar(&f.terms.ReadOnly, "read-only", false, "deny what would wait for approval")
	flags.StringVar(&f.terms.Name, "name", "",
		"a `NAME` that keeps this agent's sessions apart from those of another with the same limits")
}

// binding checks the flags, and binds to the tenant and the folders of call.
func (f *bindingFlags) binding(call op.Call) (*wire.Binding, error) {
	terms := f.terms
	terms.Tenant, terms.Dir, terms.Workspace = call.Tenant, confine.Resolve(call.Dir), confine.Resolve(call.Workspace)
	for _, origins := range [][]string{terms.Allow, terms.Assets} {
		if _, err := policy.ParsePatterns(origins...); err != nil {
			return nil, err
		}
	}
	if len(terms.Assets) > 0 && len(terms.Allow) == 0 {
		return nil, op.Invalid("usage", "--assets means something only beside --allow").
			WithHint("Name the site with --allow")
	}
	if f.flags.Changed("task") { // an empty name must not mean no task
		source, err := readInput(op.Param{}, f.taskFile, false)
		if err != nil {
			return nil, op.Invalid("bad_file", "the task cannot be read: %v", err).WithHint("Check the path")
		}
		parsed, err := task.Parse(f.taskFile, source)
		if err != nil {
			return nil, err
		}
		terms.Task = parsed.Hash
	}
	return &terms, nil
}
