// Package locator parses the targets that name an element: refs, and locators
// spelled as a snapshot prints them. It must never look at a page.
package locator

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"belay/internal/op"
)

// The ways in which a Step finds elements.
const (
	ByRef         = "ref"
	ByRole        = "role"
	ByLabel       = "label"
	ByField       = "field"
	ByText        = "text"
	ByPlaceholder = "placeholder"
	ByTestID      = "testid"
	ByCSS         = "css"
)

const (
	maxLength = 4096
	maxSteps  = 16
	forms     = `Use @e12, button "Save", row "Alice" > button "Delete", label=…, text=…, ` +
		`placeholder=…, testid=… or css=…`
)

// Step finds elements inside those that the step before it found.
type Step struct {
	By    string `json:"by"`
	Role  string `json:"role,omitempty"`
	Value string `json:"value"`           // the name, text, id or selector
	Named bool   `json:"named,omitempty"` // false for a role alone, which matches any name
	Exact bool   `json:"exact,omitempty"` // no partial match
	Ref   int    `json:"ref,omitempty"`
}

// Locator is a chain of steps, outermost first. Only the first may be a ref.
type Locator []Step

// Quote spells text as a locator's name, so that it stays text.
func Quote(text string) string { return op.Quote(text) }

// Parse reads a target.
func Parse(target string) (Locator, error) {
	if len(target) > maxLength || !utf8.ValidString(target) {
		return nil, op.Invalid("bad_target", "a target must be UTF-8 text of at most %d bytes", maxLength).
			WithHint(forms)
	}
	var steps Locator
	rest := strings.TrimSpace(target)
	for {
		step, after, problem := parseStep(rest)
		if problem == "" && step.By == ByRef && len(steps) > 0 {
			problem = "a ref can only come first"
		}
		after = strings.TrimSpace(after)
		next, chained := strings.CutPrefix(after, ">")
		if problem == "" && after != "" && !chained {
			problem = "it goes on with " + op.Quote(op.Clip(after, 40))
		}
		if problem == "" && len(steps) == maxSteps {
			problem = "it has more than " + strconv.Itoa(maxSteps) + " steps"
		}
		if problem != "" {
			return nil, op.Invalid("bad_target", "%s is not a target: %s", op.Quote(op.Clip(target, 120)), problem).
				WithHint(forms)
		}
		steps = append(steps, step)
		if !chained {
			return steps, nil
		}
		rest = strings.TrimSpace(next)
	}
}

func parseStep(s string) (step Step, rest, problem string) {
	if digits, ok := strings.CutPrefix(s, "@e"); ok {
		end := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
		ref, err := strconv.Atoi(digits[:end])
		if err != nil || ref == 0 {
			return step, "", "a ref is @e and a number"
		}
		return Step{By: ByRef, Ref: ref}, digits[end:], ""
	}
	word := leadingWord(s)
	rest = s[len(word):]
	if value, ok := strings.CutPrefix(rest, "="); ok && isPrefix(word) {
		return parsePrefixed(word, value)
	}
	if word == "" {
		return step, "", "a role or a form is missing"
	}
	if !slices.Contains(Roles(), word) {
		if strings.HasPrefix(strings.TrimSpace(rest), `"`) {
			return step, "", op.Quote(word) + " is not a role (the roles are " + strings.Join(Roles(), ", ") + ")"
		}
		return step, "", op.Quote(word) + " is not a role or a form"
	}
	step = Step{By: ByRole, Role: word}
	if word == ByText {
		step = Step{By: ByText}
	}
	rest = strings.TrimLeft(rest, " ")
	if !strings.HasPrefix(rest, `"`) && !strings.HasPrefix(rest, "'") {
		if step.By == ByText {
			return step, "", "text needs its words in quotes"
		}
		return step, rest, ""
	}
	return parseName(step, rest)
}

func parseName(step Step, s string) (_ Step, rest, problem string) {
	step.Named = true
	if step.Value, rest, problem = unquote(s); problem != "" {
		return step, "", problem
	}
	rest, step.Exact = strings.CutPrefix(rest, " exact")
	return step, rest, ""
}

// parsePrefixed reads the value of a form such as label=. Without quotes it runs
// to the next " > " that begins another step, so that a CSS selector keeps its own.
func parsePrefixed(by, s string) (step Step, rest, problem string) {
	step = Step{By: by, Named: true}
	if strings.HasPrefix(s, `"`) {
		return parseName(step, s)
	}
	end := len(s)
	for i := range len(s) {
		if after, ok := strings.CutPrefix(s[i:], " > "); ok && beginsStep(after, by == ByCSS) {
			end = i
			break
		}
	}
	if step.Value = strings.TrimSpace(s[:end]); step.Value == "" {
		return step, "", by + "= needs a value"
	}
	return step, s[end:], ""
}

// beginsStep reports whether s starts with a step. In CSS a role alone, such as button, is a tag.
func beginsStep(s string, inCSS bool) bool {
	word := leadingWord(s)
	rest := s[len(word):]
	if isPrefix(word) && strings.HasPrefix(rest, "=") {
		return true
	}
	alone := rest == "" || strings.HasPrefix(rest, " > ")
	return slices.Contains(Roles(), word) && (strings.HasPrefix(rest, ` "`) || alone && !inCSS)
}

func leadingWord(s string) string {
	end := strings.IndexFunc(s, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
	if end < 0 {
		return s
	}
	return s[:end]
}

func isPrefix(word string) bool {
	return slices.Contains([]string{ByLabel, ByField, ByText, ByPlaceholder, ByTestID, ByCSS}, word)
}

// unquote reads the quoted text at the start of s.
func unquote(s string) (text, rest, problem string) {
	quote := s[0]
	var b strings.Builder
	for rest = s[1:]; rest != ""; {
		if rest[0] == quote {
			return b.String(), rest[1:], ""
		}
		r, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil { // a backslash that escapes nothing is itself
			r, tail = rune(rest[0]), rest[1:]
		}
		b.WriteRune(r)
		rest = tail
	}
	return "", "", "its quote is never closed"
}

// String spells l so that Parse reads it back.
func (l Locator) String() string {
	parts := make([]string, len(l))
	for i, step := range l {
		switch {
		case step.By == ByRef:
			parts[i] = "@e" + strconv.Itoa(step.Ref)
		case step.By != ByRole:
			parts[i] = step.By + "=" + Quote(step.Value)
		case step.Named:
			parts[i] = step.Role + " " + Quote(step.Value)
		default:
			parts[i] = step.Role
		}
		if step.Exact {
			parts[i] += " exact"
		}
	}
	return strings.Join(parts, " > ")
}

// Roles lists the roles that a locator may name: ARIA's, and belay's own for
// what ARIA has no word for.
func Roles() []string {
	return []string{
		"alert", "alertdialog", "application", "article", "banner", "button", "canvas", "cell", "checkbox",
		"clickable", "columnheader", "combobox", "complementary", "contentinfo", "dialog", "figure", "form", "grid",
		"gridcell", "group", "heading", "iframe", "image", "img", "link", "list", "listbox", "listitem", "log",
		"main", "menu", "menubar", "menuitem", "menuitemcheckbox", "menuitemradio", "meter", "navigation", "option",
		"progressbar", "radio", "radiogroup", "region", "row", "rowheader", "scrollable", "search", "searchbox",
		"slider", "spinbutton", "status", "switch", "tab", "table", "tablist", "tabpanel", "text", "textbox",
		"toolbar", "tooltip", "tree", "treegrid", "treeitem",
	}
}
