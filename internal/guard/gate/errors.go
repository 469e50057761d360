package gate

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
)

// requestLine names a request briefly, as "POST /requests". Parsing escapes
// whatever in the path could pass for other text.
func requestLine(method, rawURL string) string {
	path := "/"
	if u, err := url.Parse(rawURL); err != nil {
		path = op.Quote(op.Clip(rawURL, 120))
	} else if u.Path != "" {
		path = op.Clip(u.EscapedPath(), 120)
	}
	return op.Clip(method, 20) + " " + path
}

func (w *write) line() string { return requestLine(w.Method, w.gate.redact(w.URL)) }

func withoutFragment(rawURL string) string {
	before, _, _ := strings.Cut(rawURL, "#")
	return before
}

// fate completes the sentence "it was ...".
func fate(row store.Write) string {
	switch row.State {
	case store.Answered:
		if row.Status == 0 { // a control, which has no reply
			return "carried out"
		}
		return fmt.Sprintf("answered %d", row.Status)
	case store.Committed:
		return "committed"
	default:
		return "sent with no known outcome"
	}
}

// writeError is what a write's outcome means for its step: nil if it went well.
func writeError(row store.Write) *op.Error {
	line := requestLine(row.Method, row.URL)
	const doNotRepeat = "Do not repeat it. "
	switch {
	case row.State == store.Committed:
		return nil
	case row.State == store.Failed:
		return op.Failed("not_sent", "%s never left (%s)", line, row.Detail).
			WithHint("Nothing was changed, so it may be tried again")
	case row.State == store.Absent:
		return op.Failed("not_committed", "%s was sent, and the site has no record of it", line).
			WithHint("It may be tried again")
	case row.State == store.Answered && row.Status >= 400:
		return op.Failed("write_refused", "%s was answered %d", line, row.Status).
			WithHint("Read the page for the reason")
	case row.State == store.Answered:
		return nil
	case row.Status != 0:
		return op.Unknown("outcome_unknown", "%s was answered %d, and may have been committed", line, row.Status).
			WithHint(doNotRepeat+"%s", howToSettle(row))
	default:
		return op.Unknown("outcome_unknown", "%s was sent and no reply has come", line).
			WithHint(doNotRepeat+"%s", howToSettle(row))
	}
}

func howToSettle(row store.Write) string {
	if row.Run != "" {
		return "Ask the site with: belay resume " + row.Run
	}
	return "Look on the site for its effect; a person records what happened with: belay reconcile " + row.ID
}

func stillUnknown(line string, earlier store.Write) *op.Error {
	return op.Denied("write_unsettled", "%s was not sent: the outcome of an earlier one (%s) is unknown", line, earlier.ID).
		WithHint("%s", howToSettle(earlier))
}

func alreadySent(g *Gate, line string, earlier store.Write) *op.Error {
	err := op.Denied("already_sent", "%s may be sent only once, and %s was %s", line, earlier.ID, fate(earlier))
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
	return op.Denied("key_taken", "%s was not sent: run %s has already sent this task's write for the same key", line, run).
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
		return op.Denied("already_sent", "%s may be sent only once, and has been", line).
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

// waitingFor is the cause of a step that waits for an approval.
func waitingFor(a op.Approval) *op.Error {
	const mostFields, longest = 8, 60
	var shown []string
	for _, f := range a.Fields[:min(len(a.Fields), mostFields)] {
		shown = append(shown, token(op.Clip(f.Name, longest))+"="+token(op.Clip(f.Value, longest)))
	}
	if more := len(a.Fields) - mostFields; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	message := a.Summary + " is held until a person approves it"
	if len(shown) > 0 {
		message += " (" + strings.Join(shown, " ") + ")"
	}
	return op.Waiting("approval_needed", "%s", message).WithHint("belay wait --approval %s", a.ID)
}

// token quotes page text unless it is one plain word.
func token(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.[]@/"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return op.Quote(text)
}

func noSuchApproval(id string) *op.Error {
	return op.Invalid("no_approval", "there is no approval %s", op.Quote(id)).
		WithHint("A person can list them with: belay approvals")
}

func notPending(a store.Approval) *op.Error {
	switch a.State {
	case store.Expired:
		return expired(a.ID)
	case store.Withdrawn:
		return withdrawn(a)
	case store.Rejected:
		return op.Failed("already_decided", "%s was already rejected by %s", a.ID, op.Quote(a.By)).
			WithHint("The first decision stands")
	default:
		return op.Failed("already_decided", "%s was already approved by %s", a.ID, op.Quote(a.By)).
			WithHint("The first decision stands. See its outcome with: belay wait --approval %s", a.ID)
	}
}

func expired(id string) *op.Error {
	return op.Denied("approval_expired", "%s has expired, and nothing was sent", id).
		WithHint("Do the action again to ask anew")
}

func withdrawn(a store.Approval) *op.Error {
	return op.Failed("approval_withdrawn", "%s was withdrawn, and nothing was sent: %s", a.ID, a.Reason).
		WithHint("Look at the page again")
}

func rejected(a store.Approval) *op.Error {
	message := fmt.Sprintf("%s was rejected by %s, and nothing was sent", a.ID, op.Quote(a.By))
	if a.Reason != "" {
		message += ": " + op.Quote(a.Reason)
	}
	return op.Denied("rejected", "%s", message).WithHint("Do not ask for the same again")
}
