package cli

import (
	"bufio"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"belay/internal/front/install"
	"belay/internal/op"
)

func (a *app) installCommand() *cobra.Command {
	var wanted install.Request
	var yes, dryRun bool
	command := &cobra.Command{
		Use:   "install [claude|codex|cursor|vscode|gemini]...",
		Short: "Set up the skill or the MCP entry for a coding agent",
		Long: "Set up the skill or the MCP entry for Claude Code, Codex, Cursor, VS Code or Gemini CLI.\n" +
			"By default, for each that you have. It shows what it will add, and asks.\n" +
			"It never changes or removes what is there.",
		RunE: func(_ *cobra.Command, words []string) error {
			wanted.Agents = words
			changes, err := install.Plan(wanted)
			if err != nil {
				return op.AsError(err)
			}
			a.print(a.install(changes, yes, dryRun))
			return nil
		},
	}
	flags := command.Flags()
	flags.BoolVar(&wanted.MCP, "mcp", false, "add the MCP entry, in place of the skill")
	flags.BoolVar(&wanted.Project, "project", false, "for the project in this folder, in place of all your projects")
	flags.BoolVar(&wanted.OutsideSandbox, "outside-sandbox", false,
		"have Codex or Claude Code run belay's commands outside its sandbox")
	flags.BoolVar(&yes, "yes", false, "do not ask")
	flags.BoolVar(&dryRun, "dry-run", false, "only show what it would add")
	return command
}

func (a *app) install(changes []install.Change, yes, dryRun bool) op.Result {
	result := op.Result{Status: op.StatusOK, Changed: new(false), Value: changes}
	for _, change := range changes {
		result.Say(change.String())
	}
	switch {
	case dryRun || !slices.ContainsFunc(changes, install.Change.Needed):
		result.Say("nothing was changed")
		return result
	case yes:
	case isTerminal(os.Stdin) && isTerminal(os.Stderr):
		fmt.Fprint(os.Stderr, result.Text+"\nAdd this? [y/N] ")
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is no
		result.Text = ""
		if decisionOf(answer) != "approve" {
			result.Fail(op.Denied("declined", "nothing was changed"))
			return result
		}
	default:
		result.Fail(
			op.Waiting("unconfirmed", "nothing was changed yet").
				WithHint("To add what follows, run it again with --yes"),
		)
		return result
	}
	for _, change := range changes {
		if !change.Needed() {
			continue
		}
		if err := change.Apply(); err != nil {
			result.Fail(err)
			break
		}
		result.Changed = new(true)
		result.Say("wrote " + op.Quote(change.Path))
	}
	return result
}
