package redact

// draft is a value that is still being typed.
type draft struct {
	name, value string
	finder      Redactor
}

// Draft makes value a secret until the next Draft, and for good if it is met in any text before then.
// A code may be sent at any digit, yet its every start must not stay hidden: 1004 would be, by 100482.
func (r *Redactor) Draft(name, value string) {
	next := &draft{name: name, value: value}
	if !next.finder.Add(name, value) {
		next = nil
	}
	r.draft.Store(next)
}

func (r *Redactor) keepDraftIfIn(text string) {
	if d := r.draft.Load(); d != nil && len(d.finder.matches(text)) > 0 {
		r.Add(d.name, d.value)
	}
}
