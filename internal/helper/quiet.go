package helper

import (
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/op"
)

func (e *execution) isQuiet() bool { return e.call.Args.Bool("quiet") }

// sayNotes passes on what a quiet step said after its status line: a dialog, an alert or a write.
func (e *execution) sayNotes(text, at string) {
	if _, notes, found := strings.Cut(text, "\n"); found && strings.HasPrefix(text, "ok") {
		e.say(at + " " + notes)
	}
}

// concludeQuietly is the result of a quiet script that has gone well: one status line, its steps' notes and its value.
func (e *execution) concludeQuietly(result op.Result, value json.RawMessage) op.Result {
	status := "ok " + op.Count(len(e.steps), "action")
	if page := e.last.Page; page != nil {
		status += ", now on page " + op.Quote(op.Clip(page.Title, 80))
	}
	if e.isOwn(value) {
		result.Say(showJSON(value, op.Budget))
	}
	e.lines = slices.Insert(lastWithin(e.lines, op.Budget/3), 0, status)
	return e.report(result)
}
