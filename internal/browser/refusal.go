package browser

import (
	"strings"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// maxChoices is how many options an error lists.
const maxChoices = 30

// refusal is the page script's reason for not doing something.
type refusal struct {
	Code           string
	Subject, Other *snapshot.Line
	Choices        []snapshot.Line
	Texts          []string
	Detail         string
}

// passing marks an obstacle that may clear by itself, such as a fading overlay.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func (r *refusal) explain(w *world) error {
	subject, other := "the element", ""
	if r.Subject != nil {
		subject = w.element(*r.Subject).Label()
	}
	if r.Other != nil {
		other = w.element(*r.Other).InRow()
	}
	switch r.Code {
	case "stale":
		if other != "" {
			return op.Failed(op.CodeStaleRef, "the ref is stale: its element is now %s", other).
				WithHint("Nothing was done. Check that this is what you mean")
		}
		return errStale()
	case "hidden":
		return op.Failed(op.CodeHidden, "%s is hidden", subject).WithHint("Open or hover over what holds it first")
	case "disabled":
		return r.marked(op.Failed(op.CodeDisabled, "%s is disabled", subject).WithHint("See what the page still needs"))
	case "aria_disabled":
		return r.marked(op.Failed(op.CodeDisabled, "%s is disabled", subject).
			WithHint("See what the page still needs. Only ARIA says so, and --force goes ahead anyway"))
	case "inert":
		return op.Failed(op.CodeDisabled, "%s is inert: the page has shut that part off", subject).
			WithHint("Use a part that is live")
	case "readonly":
		return op.Failed("readonly", "%s is readonly, and still holds %s", subject, op.Quote(r.Subject.Held())).
			WithHint("If it opens a picker, click it")
	case "covered":
		return r.covered(w, subject)
	case "unreachable":
		return op.Failed("unreachable", "%s takes no pointer, or cannot be scrolled into view", subject).
			WithHint("Take a screenshot, or try press Enter --on it")
	case "outside":
		return op.Invalid("bad_argument", "the point is outside %s, which is %s", subject, r.Detail).
			WithHint("Count from its top left corner")
	case "unfocused":
		return op.Failed("unfocused", "%s would not take the keyboard", subject).
			WithHint("Close any dialog, or click it first")
	case "not_a_field":
		return op.Failed(op.CodeNotAField, "%s takes no text", subject).
			WithHint("Use select for a list, check for a checkbox, or click it and look again")
	case "not_a_toggle":
		return op.Failed(op.CodeNotAToggle, "%s is not a checkbox, radio button or switch",
			subject).WithHint("Use click")
	case "bad_value":
		return r.badValue(subject)
	case "one_option":
		return op.Invalid("bad_argument", "%s takes one option", subject).
			WithHint("Put quotes around an option that has spaces")
	case "no_option":
		return errNoOption(subject, r.Detail, r.Texts)
	case "many_options":
		return errManyOptions(subject, r.Detail, r.Texts)
	case "bad_selector":
		return op.Invalid("bad_target", "%s is not a CSS selector", op.Quote(r.Detail)).
			WithHint("Mend it, or use a ref from belay snapshot")
	case "too_deep":
		return op.Failed("too_deep", "the page is nested too deeply to read").
			WithHint("Name a part of it, or take a screenshot")
	default:
		return op.Failed(r.Code, "%s", r.Detail)
	}
}

func errStale() error {
	return op.Failed(op.CodeStaleRef, "the ref is stale: its element has left the page").
		WithHint("Use a ref from the latest result, or a locator")
}

func (r *refusal) covered(w *world, subject string) error {
	if r.Other.Role == "text" {
		r.Other.Role = "layer"
	}
	err := op.Failed(op.CodeCovered, "%s covers %s", r.Other.Label(), subject).
		WithHint("Close it first (press Escape, or click beside it), or wait for it to go")
	if len(r.Choices) > 0 {
		err = err.WithHint("Close it first: %s", strings.Join(w.handles(r.Choices), ", "))
	}
	return r.marked(err)
}

// marked makes err a passing one, if the page expects the obstacle to clear.
func (r *refusal) marked(err error) error {
	if r.Detail == "passing" {
		return passing{err}
	}
	return err
}

func (r *refusal) badValue(subject string) error {
	form := map[string]string{
		"date": "2026-12-31", "time": "13:45", "month": "2026-12", "week": "2026-W52",
		"datetime-local": "2026-12-31T13:45", "color": "#ff8800",
		"range": "a number", "number": "a number, such as 1234.5",
	}[r.Detail]
	for i, limit := range r.Texts {
		if limit != "" {
			form += ", " + []string{"from", "up to", "in steps of"}[i] + " " + op.Quote(limit)
		}
	}
	return op.Failed("bad_value", "%s cannot hold that value, and was left as it is", subject).
		WithHint("Write it as %s", form)
}

func errNoOption(subject, wanted string, choices []string) error {
	err := op.Failed(op.CodeNoOption, "%s has no option %s", subject, op.Quote(wanted))
	if len(choices) == 0 {
		return err.WithHint("It showed no options: click it and look")
	}
	more := ""
	if len(choices) > maxChoices {
		choices, more = choices[:maxChoices], " and more"
	}
	return err.WithHint("It has %s%s", snapshot.QuoteAll(choices), more)
}

func errManyOptions(subject, wanted string, choices []string) error {
	return op.Failed(op.CodeAmbiguous, "%s matches %d options of %s: %s",
		op.Quote(wanted), len(choices), subject, snapshot.QuoteAll(choices)).
		WithHint("Give the whole name")
}
