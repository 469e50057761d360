package cli

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"belay/internal/op"
	"belay/internal/rules/task"
)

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
