package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/rules/task"
)

// maxInput bounds a file or standard input that is sent to the daemon.
const maxInput = 4 << 20

// addOperation makes an operation of the table a command.
func (a *app) addOperation(root *cobra.Command, spec op.Spec) {
	command := &cobra.Command{
		Use:   spec.Usage(),
		Short: spec.About,
		Long:  strings.TrimSpace(spec.About + ".\n\n" + spec.Help),
	}
	command.Flags().SortFlags = false
	for _, p := range spec.Params {
		if !p.Positional && p.Type != op.Bytes {
			addFlag(command.Flags(), p)
		}
	}
	command.RunE = func(command *cobra.Command, words []string) error {
		args, err := arguments(spec, command.Flags(), words)
		if err == nil {
			a.print(a.perform(command.Context(), spec, args))
		}
		return err
	}
	if group, _, nested := strings.Cut(spec.Name, " "); nested {
		command.Use = strings.TrimPrefix(command.Use, group+" ")
		parent := parentOf(root, group, spec.Group)
		parent.AddCommand(command)
		if parent.Long == "" { // it is not an operation itself
			parent.Short = strings.TrimPrefix(parent.Short+", "+command.Name(), ", ")
		}
		return
	}
	command.GroupID = string(spec.Group)
	root.AddCommand(command)
}

// parentOf finds or adds the command that others, such as "secret set", are under.
func parentOf(root *cobra.Command, name string, group op.Group) *cobra.Command {
	for _, command := range root.Commands() {
		if command.Name() == name {
			return command
		}
	}
	parent := &cobra.Command{Use: name, GroupID: string(group), RunE: func(command *cobra.Command, _ []string) error {
		return fmt.Errorf("%s needs one of: %s", name, command.Short)
	}}
	root.AddCommand(parent)
	return parent
}

func addFlag(flags *pflag.FlagSet, p op.Param) {
	about := p.About
	if len(p.Choices) > 0 {
		about += ": " + strings.Join(p.Choices, ", ")
	}
	if p.Type == op.Switch {
		flags.Bool(p.Flag(), false, about)
		return
	}
	flags.Var(&flagValue{label: p.Value}, p.Flag(), about)
}

// flagValue keeps each value that a flag was given. The table's own check gives them their type.
type flagValue struct {
	label string
	given []string
}

func (v *flagValue) Set(text string) error { v.given = append(v.given, text); return nil }
func (v *flagValue) String() string        { return "" }
func (v *flagValue) Type() string          { return v.label }

// arguments turns a command line into an operation's checked arguments.
func arguments(spec op.Spec, flags *pflag.FlagSet, words []string) (args op.Args, err error) {
	args = op.Args{}
	for _, p := range spec.Params {
		var given []string
		switch flag := flags.Lookup(p.Flag()); {
		case p.Positional && (p.Type == op.List || p.Type == op.Pairs):
			given, words = words, nil
		case p.Positional && len(words) > 0:
			given, words = words[:1], words[1:]
		case p.Positional || p.Type == op.Bytes || !flag.Changed:
		case p.Type == op.Switch:
			args[p.Name] = flag.Value.String() == "true"
		default:
			given = flag.Value.(*flagValue).given
		}
		switch {
		case len(given) == 0:
		case p.Type == op.Pairs:
			if args[p.Name], err = task.Pairs(given); err != nil {
				return nil, err
			}
		case p.Type == op.List:
			args[p.Name] = given
		case len(given) > 1:
			return nil, op.Invalid("usage", "%s was given twice", p.Label()).WithHint("Give it once")
		default:
			args[p.Name] = given[0]
		}
	}
	if len(words) > 0 {
		return nil, op.Invalid("usage", "%s does not take %s", spec.Name, op.Quote(words[0])).
			WithHint(`Usage: belay %s. Quote a locator whole, as in 'button "Save"'`, spec.Usage())
	}
	if err := readInputs(spec, args); err != nil {
		return nil, err
	}
	return spec.Check(args)
}

// readInputs reads the files that a call names. The daemon reads none for a caller, who might not be allowed to.
func readInputs(spec op.Spec, args op.Args) error {
	for _, p := range spec.Params {
		if p.Type != op.Bytes || p.From != op.FromStdin && !args.Has(p.From) {
			continue
		}
		data, err := readInput(p, args.String(p.From), spec.Group == op.Operator)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			return op.Invalid("bad_file", "%s cannot be read: %v", op.Quote(pathErr.Path), pathErr.Err).
				WithHint("Check the path")
		} else if err != nil {
			return err
		}
		if limit := cmp.Or(p.Limit, maxInput); len(data) > limit {
			return op.Invalid("bad_file", "%s is larger than %d MB", p.About, limit>>20)
		}
		args[p.Name] = base64.StdEncoding.EncodeToString(data)
	}
	return nil
}

func readInput(p op.Param, path string, secret bool) ([]byte, error) {
	source := os.Stdin
	if p.From != op.FromStdin && (p.From != "rows" || path != op.FromStdin) {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	} else if secret && isTerminal(source) {
		fmt.Fprint(os.Stderr, "Type "+p.About+" (it is not shown): ")
		defer fmt.Fprintln(os.Stderr)
		return term.ReadPassword(int(source.Fd()))
	}
	return io.ReadAll(io.LimitReader(source, int64(cmp.Or(p.Limit, maxInput))+1))
}

// perform has the daemon carry out an operation.
func (a *app) perform(ctx context.Context, spec op.Spec, args op.Args) op.Result {
	// A secret may be piped in by a person, whose terminal is then only on standard error.
	piped := spec.Group == op.Operator &&
		slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.From == op.FromStdin })
	daemon, err := client(isTerminal(os.Stdin) || piped && isTerminal(os.Stderr))
	if err != nil {
		return op.Failure(err)
	}
	call := a.call(spec.Name, args)
	if !strings.HasPrefix(spec.Name, "daemon ") {
		return a.askAtHolds(ctx, daemon, spec.Name, saveFiles(saveFile(daemon.Do(ctx, call))))
	}
	reply, err := daemon.Try(ctx, call)
	if errors.Is(err, wire.ErrNoDaemon) || reply.Restart {
		return op.OK("not running")
	} else if err != nil {
		return op.Failure(err)
	}
	return reply.Result
}

// protectText lets text that begins with a dash, such as -5, be typed into a
// field: whatever is not one of the command's flags is moved behind "--".
func protectText(root *cobra.Command, args []string) []string {
	command, rest, err := root.Find(args)
	if err != nil || !slices.Contains([]string{"fill", "type", "select", "press", "dialog", "js"}, command.Name()) ||
		slices.Contains(rest, "--") {
		return args
	}
	command.InitDefaultHelpFlag()
	var flags, words []string
	for i := 0; i < len(rest); i++ {
		name, _, joined := strings.Cut(strings.TrimPrefix(rest[i], "--"), "=")
		flag := command.Flag(name)
		isTypo := strings.HasPrefix(rest[i], "--") && len(words) != 1
		if !isTypo && (!strings.HasPrefix(rest[i], "--") || flag == nil) && (rest[i] != "-h" || len(words) > 0) {
			words = append(words, rest[i])
			continue
		}
		flags = append(flags, rest[i])
		if flag != nil && flag.NoOptDefVal == "" && !joined {
			i++
			if i == len(rest) {
				return args // cobra words the missing value
			}
			flags = append(flags, rest[i])
		}
	}
	return slices.Concat([]string{command.Name()}, flags, []string{"--"}, words)
}
