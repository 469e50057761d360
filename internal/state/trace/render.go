package trace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/op"
)

// String is the step as a person reads it. All text from pages and agents is quoted.
func (s Step) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d %s %s", s.Seq, s.Time.Format(time.RFC3339), word(s.Verb))
	if s.Locator != "" {
		b.WriteString(" " + op.Quote(s.Locator))
	}
	for _, arg := range s.Args {
		fmt.Fprintf(&b, " %s=%s", word(arg.Name), op.Quote(arg.Value))
	}
	fmt.Fprintf(&b, ": %s (%d ms)", word(string(s.Status)), s.Millis)
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n  %s %s", label, op.Quote(text))
		}
	}
	line("why", s.Why)
	if s.Usage != nil {
		b.WriteString("\n  " + s.Usage.String())
	}
	line("at", s.URLBefore)
	if s.URLAfter != s.URLBefore {
		line("led to", s.URLAfter)
	}
	line("resolved", s.Resolved)
	if s.Element != s.Resolved {
		line("found", s.Element)
	}
	line("risk", s.Risk)
	for _, d := range s.Decisions {
		line(strings.TrimSpace("policy "+word(d.Verdict)+" "+word(d.Code)),
			strings.TrimSuffix(d.Subject+": "+d.Reason, ": "))
		line("cleared by", d.ClearedBy)
	}
	line("approval", s.Approval)
	line("decided by", s.Approver)
	for _, e := range s.Network {
		line(word(e.Method), e.URL)
		if e.Outcome != "" {
			b.WriteString(" " + word(e.Outcome))
		}
		if e.Status != 0 {
			fmt.Fprintf(&b, " %d", e.Status)
		}
		line("operation", e.Operation)
		line("its error", e.Error)
	}
	if s.MoreRequests > 0 {
		b.WriteString("\n  and " + op.Count(s.MoreRequests, "more request"))
	}
	line("saw", op.Clip(s.Seen, 300))
	if s.Error != nil {
		line("error "+word(s.Error.Code), s.Error.Message)
	}
	for _, a := range s.Artefacts {
		line(word(a.Kind), a.Hash)
		if a.Of != "" {
			b.WriteString(" of " + op.Quote(a.Of))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Receipt)) {
		line("receipt "+word(name), s.Receipt[name])
	}
	return b.String()
}

// word quotes what should be a plain name but is not, as an imported trace can hold anything.
func word(s string) string {
	if quoted := op.Quote(s); len(quoted) != len(s)+2 {
		return quoted
	}
	return s
}
