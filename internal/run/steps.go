package run

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"belay/internal/guard/ledger"
	"belay/internal/rules/task"
	"belay/internal/state/store"
)

// given is the history in the light of what the site shows.
func (l history) given(reading task.Reading) history {
	l.shown = reading
	return l
}

// passed reports whether w belongs to a step before the last that is taken to have happened.
// The site's page outweighs a bare reply, but not one that gave the record's id.
func (l history) passed(w store.Write) bool {
	steps := l.run.Task.Steps()
	i := slices.Index(steps, w.Step)
	if i < 0 || i == len(steps)-1 || !w.State.Stands() || ledger.Refused(w) {
		return false
	}
	if l.shown.Finding == task.Partly && i <= slices.Index(steps, l.shown.Step) {
		return true
	}
	done := l.run.Task.Done
	_, hasPattern := done.Partly[w.Step]
	contradicted := l.shown.Finding == task.Absent ||
		l.shown.Finding == task.Partly && (hasPattern || done.Helper != "")
	return slices.ContainsFunc(l.writes, func(row store.Write) bool {
		certain := row.State == store.Committed || len(row.Kept) > 0
		return row.Step == w.Step && ledger.Succeeded(row) && (certain || !contradicted)
	})
}

// shownWrite is the run's own write for the step that the site shows.
func (l history) shownWrite() (store.Write, bool) {
	for _, w := range slices.Backward(l.writes) {
		if w.Step == l.shown.Step && l.passed(w) {
			return w, true
		}
	}
	return store.Write{}, false
}

// nextStep is the first that is not taken to have happened, or "" if none has.
func (l history) nextStep() (done []string, next string) {
	for _, step := range l.run.Task.Steps() {
		if !slices.ContainsFunc(l.writes, func(w store.Write) bool { return w.Step == step && l.passed(w) }) {
			next = step
			break
		}
		done = append(done, step)
	}
	if len(done) == 0 {
		return nil, ""
	}
	return done, next
}

// describeSteps says how far a transaction has come, or is "" if it has not begun.
func (l history) describeSteps() string {
	done, next := l.nextStep()
	switch {
	case next == "":
		return ""
	case len(done) == 1:
		return fmt.Sprintf("the step %s has happened, and %s is next", done[0], next)
	}
	return fmt.Sprintf("the steps %s have happened, and %s is next", strings.Join(done, ", "), next)
}

// keepCaptures adds what done.partly has captured to the step's entry. What its reply gave stays.
func (rs *Runs) keepCaptures(ctx context.Context, r *Run, reading task.Reading) error {
	if reading.Finding != task.Partly || len(reading.Captures) == 0 {
		return nil
	}
	l, err := rs.historyOf(ctx, r)
	w, found := l.given(reading).shownWrite()
	if err != nil || !found {
		return err
	}
	known, kept := ledger.ProgressOf(l.writes).Kept, ledger.KeptBy(w)
	for name, value := range reading.Captures {
		if known[name] == nil && kept[name] == nil && value != "" {
			kept[name] = value
		}
	}
	data, err := json.Marshal(kept)
	if err != nil || len(kept) == 0 {
		return err
	}
	return rs.Store.Keep(ctx, w.ID, data)
}

// IsMidway reports whether the run's helper was at work, and stopped between two steps.
func (r *Run) IsMidway() bool {
	point := r.Checkpoint()
	return point.State == Open && point.ByHelper && point.NextStep != "" && r.Task.Helper != ""
}
