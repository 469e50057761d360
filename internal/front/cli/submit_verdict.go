package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"belay/internal/op"
	"belay/internal/run"
)

// maxTroubled is how many rows that did not end well are printed. The results file has them all.
const maxTroubled = 10

// statusOfRow is what a row in this state makes of submit's exit code.
func statusOfRow(state string) op.Status {
	switch state {
	case run.Done, op.RowSkipped, op.RowQueued, op.RowRunning, op.RowWaiting:
		return op.StatusOK
	case run.Rejected, run.SiteForbids:
		return op.StatusDenied
	case run.NeedsReconciliation:
		return op.StatusUnknown
	}
	return op.StatusFailed
}

// verdict is submit's result. cutShort is why it stopped following, if the batch had not ended.
func (f *follower) verdict(cutShort error) op.Result {
	b, result := f.batch, op.OK("")
	result.Value = b
	if f.saved.Version == b.Version && f.saved.ID != "" {
		result.Value = f.saved
	}
	result.Say(tally(b), pauseOf(b), b.Doubt())
	listed, earlier := 0, 0
	for _, row := range f.saved.Rows {
		if row.Earlier && row.State == run.Done {
			earlier++
		}
		if statusOfRow(row.State) == op.StatusOK && !row.InDoubt && row.Reason != op.DuplicateReason {
			continue
		}
		listed++
		if listed <= maxTroubled {
			which := fmt.Sprintf("  row %d %s", row.Row, strings.TrimSpace(row.ShownState()+" "+row.Run))
			result.Say(strings.TrimSuffix(which+": "+oneLine(row.Reason), ": "))
		}
	}
	if listed > maxTroubled {
		result.Say(fmt.Sprintf("  and %d more", listed-maxTroubled))
	}
	if earlier > 0 {
		result.Say(fmt.Sprintf("%d of them had been done before, and nothing was sent for those", earlier))
	}
	if b.Counts[op.RowSkipped] > 0 && b.InDoubt == 0 {
		result.Say("for the rows that were skipped, submit the file again without --limit")
	}
	if b.InDoubt > 0 {
		result.Say("the batch goes on. See how it ends with: belay batch status " + b.ID + " --rows")
	} else if !b.Ended {
		result.Say("the batch goes on. Submit the file again to follow it, or stop it with: belay batch cancel " + b.ID)
	}
	if f.saveErr == nil && f.results.path != "" {
		path, _ := filepath.Abs(f.results.path)
		result.File = &op.File{Path: path}
		result.Say("results: " + path)
	}
	if err := worstOf(b, cutShort); err != nil {
		result.Fail(err)
	}
	if f.saveErr != nil {
		unsaved := op.Failed("bad_file", "the results file is not up to date: %v", f.saveErr).
			WithHint("Submit the file again: that does only what is not done")
		if result.Status == op.StatusOK {
			result.Fail(unsaved)
		} else {
			result.Say(unsaved.Error())
		}
	}
	return result
}

// worstOf puts an unknown outcome first, then a batch that was left unfinished, then the worst of its rows.
func worstOf(b op.Batch, cutShort error) error {
	worst, counts := op.StatusOK, map[op.Status]int{}
	for state, count := range b.Counts {
		if count > 0 {
			worst = worst.Worse(statusOfRow(state))
			counts[statusOfRow(state)] += count
		}
	}
	some := op.Count(counts[worst], "row")
	gaveUp := errors.Is(cutShort, context.DeadlineExceeded) || errors.Is(cutShort, context.Canceled)
	switch {
	case worst == op.StatusUnknown:
		return op.Unknown(run.NeedsReconciliation, "the outcome of %s is not known", some).
			WithHint("Do not enter those by hand. Look for each on the site, and record what you find with belay reconcile RUN, or ask the site again with belay resume RUN")
	case b.Ended, cutShort == nil:
	case b.InDoubt > 0:
		return op.Unknown("rows_in_doubt", "the outcome of %s was not known yet", op.Count(b.InDoubt, "row")).
			WithHint("Do not enter those again. The queue goes on asking the site: see belay batch status %s --rows", b.ID)
	case !gaveUp:
		return op.Failed("batch_lost", "%s could not be followed to its end: %s", b.ID, op.AsError(cutShort).Message).
			WithHint("%s", op.AsError(cutShort).Hint)
	case b.Paused != "":
		return op.Waiting("batch_paused", "%s is paused until a person acts", b.ID)
	case b.Counts[op.RowWaiting] > 0:
		return op.Waiting("rows_waiting", "a person is needed for %s", op.Count(b.Counts[op.RowWaiting], "row")).
			WithHint(howToDecide)
	case errors.Is(cutShort, context.Canceled):
		return op.Failed("interrupted", "%s had not ended when the command was interrupted", b.ID)
	default:
		return op.Failed(op.CodeTimeout, "%s had not ended when time ran out", b.ID)
	}
	switch worst {
	case op.StatusFailed:
		return op.Failed("rows_failed", "%s did not get done",
			op.Count(counts[op.StatusFailed]+counts[op.StatusDenied], "row")).
			WithHint("Mend the cause and submit the file again: that does only what is not done")
	case op.StatusDenied:
		return op.Denied("rows_denied", "a person or the policy refused %s", some)
	}
	return nil
}

// oneLine keeps a reason, which may quote a page, from steering the terminal.
func oneLine(text string) string { return op.Printable(op.Clip(text, 300)) }
