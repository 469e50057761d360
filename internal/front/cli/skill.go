package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"belay/internal/front/skill"
	"belay/internal/op"
)

func (a *app) skillCommand() *cobra.Command {
	return &cobra.Command{
		Use: "skill [TOPIC]", Short: "Teach an agent to use belay",
		Long: "Print SKILL.md, which teaches an agent to use belay, or one of the topics that it lists.",
		RunE: func(_ *cobra.Command, words []string) error {
			text, err := skill.Read(strings.Join(words, " "))
			if err == nil {
				a.print(op.OK(text))
			}
			return err
		},
	}
}
