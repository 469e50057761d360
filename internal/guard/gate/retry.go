package gate

import (
	"regexp"
	"slices"
	"sync"

	"belay/internal/guard/ledger"
	"belay/internal/rules/policy/fields"
)

// retried finds a guarded write of the same action that stands, and that w looks like another try at.
// The likeness is a guess, so it only ever has a person look.
func (w *write) retried() *inflightWrite {
	g := w.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastStep == nil {
		return nil
	}
	for _, f := range g.lastStep.guardedWrites {
		stands := f.row.State.Stands() && !ledger.Refused(f.row)
		if stands && f.target == w.target && differOnlyInStamps(f.Fields.Leaves(), w.Fields.Leaves()) {
			return f
		}
	}
	return nil
}

// differOnlyInStamps reports whether two requests are the same but for what a page adds to each try.
func differOnlyInStamps(a, b []fields.Field) bool {
	content := func(all []fields.Field) []fields.Field {
		return slices.DeleteFunc(slices.Clone(all), isStamp)
	}
	return slices.EqualFunc(content(a), content(b), func(x, y fields.Field) bool {
		return x.Path == y.Path && x.Value == y.Value
	})
}

// stampValue matches a random number or string, or a time to the second or finer.
var stampValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(0?\.\d{8,}|\d{13}|[0-9a-fA-F-]{32,}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z?)$`)
})

func isStamp(f fields.Field) bool {
	const stamps = "nonce rid request idempotency correlation trace attempt retry try timestamp ts csrf xsrf token"
	return f.Path == "id" || hasWord(f.Name(), stamps) || stampValue().MatchString(f.Value)
}
