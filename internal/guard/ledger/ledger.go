// Package ledger says what a row of the ledger means: whether there is evidence against its write,
// and how a result words its outcome. It is pure. It must never invite a repeat of a write that may still land.
package ledger

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"belay/internal/op"
	"belay/internal/state/store"
)

// Refused reports whether the site's own reply shows that it did not act on a write, which may then go again.
func Refused(row store.Write) bool {
	return row.State == store.Answered &&
		(row.Refused || row.Status >= http.StatusBadRequest && row.Status < http.StatusInternalServerError)
}

// Overlap reports whether two writes to one target may do the same thing. One with no named operation may do anything.
func Overlap(a, b []string) bool {
	return len(a) == 0 || len(b) == 0 || slices.ContainsFunc(a, func(name string) bool {
		return slices.ContainsFunc(b, func(other string) bool { return strings.EqualFold(name, other) })
	})
}

// Names lists operations briefly, each as one token.
func Names(operations []string) string {
	const maxNames = 3
	var shown []string
	for _, name := range operations[:min(len(operations), maxNames)] {
		name = op.Clip(name, 120)
		if !plainName().MatchString(name) {
			name = op.Quote(name)
		}
		shown = append(shown, name)
	}
	if more := len(operations) - maxNames; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}

// plainName matches what cannot pass for other text: one word, perhaps after a method.
var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([A-Z|]+ )?[\w.$/:|()'=-]+$`) })

// Named adds the names of operations, if there are any, to a line about their request.
func Named(line string, operations []string) string {
	if len(operations) == 0 {
		return line
	}
	return line + " (" + Names(operations) + ")"
}

// Unsettled reports whether a write has left, and no reply says what became of it.
func Unsettled(row store.Write) bool { return row.State == store.Unknown || row.State == store.Claimed }

// RequestLine names a request briefly, as "POST /requests".
// Parsing escapes whatever in the path could pass for other text.
func RequestLine(method, rawURL string) string {
	path := "/"
	if u, err := url.Parse(rawURL); err != nil {
		path = op.Quote(op.Clip(rawURL, 120))
	} else if u.Path != "" {
		path = op.Clip(u.EscapedPath(), 120)
	}
	return op.Clip(method, 20) + " " + path
}

// Line names a row's request.
func Line(row store.Write) string { return Named(RequestLine(row.Method, row.URL), row.Operations) }

// Shown is a row as a result lists it.
func Shown(row store.Write) op.Write {
	state := row.State
	if state == store.Claimed {
		state = store.Unknown
	}
	return op.Write{
		ID:        row.ID,
		Method:    row.Method,
		URL:       row.URL,
		Outcome:   string(state),
		Status:    row.Status,
		Approval:  row.Approval,
		Operation: Names(row.Operations),
		Error:     row.Error,
		Step:      row.Step,
	}
}

// Fate completes the sentence "it was ...".
func Fate(row store.Write) string {
	switch {
	case row.State == store.Committed:
		return "committed"
	case row.State == store.Failed:
		return "never sent"
	case row.State == store.Absent:
		return "sent and not committed"
	case row.State == store.Answered && row.Status == 0: // a control, which has no reply
		return "carried out"
	case row.Error != "":
		return fmt.Sprintf("answered %d with the error %s", row.Status, op.Quote(row.Error))
	case row.Status != 0:
		return fmt.Sprintf("answered %d", row.Status)
	}
	return "sent with no reply"
}

// Err is what a write's outcome means for its step: nil if it went well.
func Err(row store.Write) *op.Error {
	line := Line(row)
	switch {
	case row.State == store.Committed:
		return nil
	case row.State == store.Failed:
		return op.Failed(op.CodeNotSent, "%s never left (%s)", line, row.Detail).
			WithHint("Nothing was changed, so it may be tried again")
	case row.State == store.Absent:
		return op.Failed("not_committed", "%s was sent, and the site has no record of it", line).
			WithHint("It may be tried again")
	case row.State == store.Answered && row.Status >= http.StatusBadRequest:
		return op.Failed("write_refused", "%s was answered %d", line, row.Status).
			WithHint("Read the page for the reason")
	case row.State == store.Answered && row.Refused:
		return op.Failed("write_refused", "%s was %s", line, Fate(row)).
			WithHint("Nothing was changed. Correct it and try again")
	case row.State == store.Answered && row.Error != "":
		return op.Failed("write_error", "%s was %s", line, Fate(row)).
			WithHint("Some of it may have been done. Look on the site before you repeat it")
	case row.State == store.Answered:
		return nil
	case row.Status != 0:
		return op.Unknown("outcome_unknown", "%s was answered %d, and may have been committed", line, row.Status).
			WithHint("Do not repeat it. %s", HowToSettle(row))
	default:
		return op.Unknown("outcome_unknown", "%s was sent and no reply has come", line).
			WithHint("Do not repeat it. %s", HowToSettle(row))
	}
}

// HowToSettle is the next step for a write in doubt.
func HowToSettle(row store.Write) string {
	if row.Run != "" {
		return "Ask the site with: belay resume " + row.Run
	}
	return "Look on the site for its effect; a person records what happened with: belay reconcile " + row.ID
}
