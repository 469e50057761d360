package console

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"belay/internal/op"
)

// ofTerminal matches a flag, or a command that the page has a control or a screen for.
var ofTerminal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|\s)--[a-z]|\bbelay (alerts|approvals|batch|close|daemon|finish|freezes|reconcile|` +
		`resume|sessions|start|status|trace|wait)\b`)
})

// forPage gives an error without the sentences of its hint that are for someone at a terminal.
func forPage(err *op.Error) *op.Error {
	if err == nil {
		return nil
	}
	plain := *err
	plain.Hint = withoutCommands(err.Hint)
	return &plain
}

func withoutCommands(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, ". "), ofTerminal().MatchString), ". ")
}
