package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belay/internal/client/wire"
	"belay/internal/op"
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
