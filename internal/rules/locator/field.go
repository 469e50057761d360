package locator

import (
	"strings"
	"unicode/utf8"
)

// CutField splits one of form's LABEL=VALUE arguments. The label ends at the first = that is not in quotes or
// brackets, nor part of a form such as css=. It reports whether there is a label and an =.
func CutField(text string) (label, value string, ok bool) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if _, rest, problem := unquote(text[i:]); problem == "" && strings.Contains(rest, "=") &&
				(i == 0 || text[i-1] == ' ' || text[i-1] == '=') {
				i = len(text) - len(rest) - 1
			}
		case '[':
			if end := strings.IndexByte(text[i:], ']'); end > 0 && strings.Contains(text[:i], "css=") {
				i += end
			}
		case '=':
			before := text[:i]
			if at := strings.LastIndex(before, " > "); at >= 0 {
				before = before[at+len(" > "):]
			}
			if !isPrefix(before) || !strings.Contains(text[i+1:], "=") {
				return text[:i], text[i+1:], strings.TrimSpace(text[:i]) != ""
			}
		}
	}
	return "", "", false
}

// JoinField spells a label and a value so that CutField reads them back.
func JoinField(label, value string) string {
	if read, _, _ := CutField(label + "=" + value); read != label {
		label = Field(label).String()
	}
	return label + "=" + value
}

// Field is the target that one of form's labels names. Words alone are a field's label, even if they are a role too.
func Field(label string) Locator {
	label = strings.TrimSpace(label)
	steps, err := Parse(label)
	if err == nil && (len(steps) > 1 || steps[0].Named || steps[0].By == ByRef) {
		return steps
	}
	if strings.HasPrefix(label, `"`) && utf8.ValidString(label) {
		if text, rest, problem := unquote(label); problem == "" && rest == "" {
			label = text
		}
	}
	return Locator{{By: ByField, Value: label, Named: true}}
}
