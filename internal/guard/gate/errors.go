package gate

import (
	"errors"
	"strings"

	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

func (w *write) line() string {
	return ledger.Named(ledger.RequestLine(w.Method, w.gate.redact(w.URL)), w.gate.redactAll(w.labels()))
}

func withoutFragment(rawURL string) string {
	before, _, _ := strings.Cut(rawURL, "#")
	return before
}

func stillUnknown(line string, earlier store.Write) *op.Error {
	return op.Denied(op.CodeWriteUnsettled, "%s was not sent: the outcome of an earlier one (%s) is unknown", line,
		earlier.ID).
		WithHint("%s", ledger.HowToSettle(earlier))
}

func alreadySent(g *Gate, line string, earlier store.Write) *op.Error {
	err := op.Denied(op.CodeAlreadySent, "%s may be sent only once, and %s was %s", line, earlier.ID,
		ledger.Fate(earlier))
	if earlier.Run != "" && earlier.Run != g.owner.Run {
		return err.WithHint("Ask the site with: belay resume %s", earlier.Run)
	}
	return err.WithHint("Do not repeat it. Look for its result on the site; in a task, run: belay finish")
}

func readOnly(line string) *op.Error {
	return op.Denied(string(policy.ReasonReadOnly), "the session is read-only, and %s needs approval", line).
		WithHint("It needs a session opened without --read-only")
}

func keyTaken(line string, run string) *op.Error {
	return op.Denied(op.CodeKeyTaken, "%s was not sent: run %s has already sent this task's write for the same key", line, run).
		WithHint("Get its receipt with: belay resume %s", run)
}

func ledgerUnavailable(line string, cause error) *op.Error {
	e := op.AsError(cause)
	return op.Failed("ledger_unavailable", "%s was not sent, because it could not be recorded: %s", line, e.Message).
		WithHint("%s", e.Hint)
}

func claimError(g *Gate, line string, err error) *op.Error {
	if taken, ok := errors.AsType[*store.KeyTakenError](err); ok {
		return keyTaken(line, taken.Run)
	}
	switch {
	case errors.Is(err, store.ErrRepeated), errors.Is(err, store.ErrRunDone):
		return op.Denied(op.CodeAlreadySent, "%s may be sent only once, and has been", line).
			WithHint("Do not repeat it. Look for its result on the site")
	case errors.Is(err, store.ErrNotGranted):
		return op.Denied("approval_lapsed", "%s was not sent: its approval is used or has expired", line).
			WithHint("Do the action again to ask anew")
	case errors.Is(err, store.ErrRunEnded):
		return op.Denied("run_ended", "%s was not sent: run %s is not open", line, g.owner.Run).
			WithHint("See belay status %s", g.owner.Run)
	case errors.Is(err, store.ErrStaleAttempt):
		return op.Denied("run_moved", "%s was not sent: run %s has been resumed elsewhere", line, g.owner.Run).
			WithHint("Close this session")
	}
	return ledgerUnavailable(line, err)
}
