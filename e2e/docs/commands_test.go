//go:build unix

package docs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"belay/internal/front/cli"
	"belay/internal/op"
)

// placeholder is a word that the reader replaces, as in belay COMMAND.
var placeholder = regexp.MustCompile(`^([A-Z…\[$]|\.\.\.)`)

func TestCommandsWithinSentencesExist(t *testing.T) {
	for _, p := range readPages(t) {
		for _, span := range p.spans {
			if words := strings.Fields(span); len(words) > 1 {
				if _, err := checkCommand(words, false); err != nil {
					t.Errorf("%s: %s: %v", p.path, span, err)
				}
			}
		}
	}
}

// checkShell checks each command of a script that it knows, and requires one.
func checkShell(script string) error {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return err
	}
	var anyKnown bool
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, script[word.Pos().Offset():word.End().Offset()])
			}
			known, fault := checkCommand(words, true)
			anyKnown = anyKnown || known
			if fault != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", strings.Join(words, " "), fault))
			}
		}
		return true
	})
	if !anyKnown {
		return errUnchecked
	}
	return err
}

// checkCommand holds a command of belay, make or go against this repository. Only a whole one must have its arguments.
func checkCommand(words []string, whole bool) (known bool, err error) {
	switch program := words[0]; {
	case program == "sudo" && len(words) > 1:
		return checkCommand(words[1:], whole)
	case program == "belay", program == "bin/belay":
		return true, checkBelay(words[1:], whole)
	case program == "make" && len(words) > 1:
		makefile, _ := os.ReadFile(filepath.Join(root, "Makefile"))
		if !strings.Contains(string(makefile), "\n"+words[1]+":") {
			return true, errors.New("the Makefile has no such target")
		}
		return true, nil
	case program == "go", strings.HasPrefix(program, "scripts/"):
		for _, word := range words {
			if strings.HasPrefix(word, "./") || strings.HasPrefix(word, "scripts/") {
				_, missing := os.Stat(filepath.Join(root, strings.TrimSuffix(word, "...")))
				known, err = true, errors.Join(err, missing)
			}
		}
	}
	return known, err
}

func checkBelay(words []string, whole bool) error {
	tree := cli.Tree()
	tree.InitDefaultHelpCmd()
	tree.InitDefaultCompletionCmd()
	tree.InitDefaultVersionFlag()
	if len(words) == 0 || placeholder.MatchString(words[0]) {
		return nil
	}
	command, rest, err := tree.Find(words)
	if err != nil {
		return err
	}
	command.InitDefaultHelpFlag()
	if !whole { // a sentence may name a flag without its value
		rest = slices.DeleteFunc(rest, func(word string) bool {
			name, isFlag := strings.CutPrefix(word, "--")
			return isFlag && command.Flag(name) != nil
		})
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	given := command.Flags().Args()
	spec, isOperation := op.Lookup(strings.TrimPrefix(command.CommandPath(), "belay "))
	if !isOperation && command.HasSubCommands() && len(given) > 0 && !placeholder.MatchString(given[0]) &&
		command.Args == nil {
		return fmt.Errorf("%s has no command %s", command.CommandPath(), given[0])
	}
	switch {
	case !whole, slices.Contains(words, "--help"):
		return nil
	case isOperation:
		return checkCount(spec, len(given))
	}
	return command.ValidateArgs(given)
}

func checkCount(spec op.Spec, given int) error {
	for _, p := range spec.Params {
		switch {
		case !p.Positional:
		case given == 0 && p.Required:
			return fmt.Errorf("it lacks %s", p.Label())
		case p.Type == op.List, p.Type == op.Pairs:
			given = 0
		case given > 0:
			given--
		}
	}
	if given > 0 {
		return errors.New("it has too many arguments")
	}
	return nil
}
