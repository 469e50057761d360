package helper

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
)

const (
	recapTimeout = 5 * time.Second
	notesBudget  = 1500
)

// isOwn reports whether a script's value is more than the outcome of its last action.
func (e *execution) isOwn(value json.RawMessage) bool {
	return value != nil && !sameJSON(value, mustJSON(e.last, ""))
}

// lookBack puts one account of a script that has ended in place of a line for each step: what was sent, and how
// the page differs from what the caller last read. A script that gives a value has said what it wants of the page.
func (e *execution) lookBack(ctx context.Context, value json.RawMessage, err error) {
	if e.call.Op != "script" || e.isQuiet() && err == nil || len(e.steps) == 0 || op.HasCode(err, op.CodeHung) ||
		e.steps[len(e.steps)-1].Op == "close" {
		return
	}
	call := e.call.With("snapshot", op.Args{})
	call.Recap, call.Timeout = true, recapTimeout
	seen := e.collect(call, e.host.Do(ctx, call))
	if seen.Status != op.StatusOK { // the last step has said why the page cannot be read
		return
	}
	page := seen.Text
	if err == nil && e.isOwn(value) && len(seen.Writes) == 0 {
		page, _ = seen.Value.(string)
	}
	notes := slices.DeleteFunc(slices.Compact(e.notes), func(note string) bool { return strings.Contains(page, note) })
	e.recap = append(lastWithin(notes, notesBudget), page)

	if count := len(e.stepLines); count > 1 {
		last := e.stepLines[count-1]
		e.lines = slices.DeleteFunc(e.lines, func(line string) bool { return slices.Contains(e.stepLines, line) })
		e.say("did " + op.Count(count, "step") + ", the last: " + last)
	}
}
