package task

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/rules/yamlfile"
)

// filler puts inputs into templates, each escaped for its place. It keeps the first error.
type filler struct {
	task  *Task
	texts map[string]string
	size  int // of the inputs put in so far
	err   error
}

// maxFilled bounds the bytes of inputs that a task's templates take in all.
// Each counts as leastFilled or more, since escaping it reads the text before it.
const maxFilled, leastFilled = 1 << 20, 512

func (f *filler) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// slot is one {{name}}, with the template's text on each side.
type slot struct{ name, value, before, after string }

// expand makes one pass, so braces in an input are never read as a template.
func (f *filler) expand(at *yamlfile.Node, template string, escape func(slot) string) string {
	var b strings.Builder
	for rest := template; ; {
		head, tail, found := strings.Cut(rest, "{{")
		b.WriteString(head)
		if !found {
			return b.String()
		}
		name, after, closed := strings.Cut(tail, "}}")
		name = strings.TrimSpace(name)
		value, known := f.texts[name]
		f.size += max(len(value), leastFilled)
		switch {
		case f.size > maxFilled:
			f.fail(
				at.Errorf("the task grows by more than %d MB once its inputs are put in", maxFilled>>20).
					WithHint("Use a long input in fewer places"),
			)
			return ""
		case !closed:
			f.fail(at.Errorf("{{ has no closing }}"))
			return ""
		case !known && len(f.texts) == 0:
			f.fail(at.Errorf("unknown input %s", op.Quote(name)).WithHint("Declare it under inputs"))
			return ""
		case !known:
			f.fail((&yamlfile.Node{File: at.File, Line: at.Line, Text: name}).Unknown("input", f.task.Inputs.Names()))
			return ""
		}
		b.WriteString(escape(slot{name, value, template[:len(template)-len(tail)-2], after}))
		rest = after
	}
}

func (f *filler) text(at *yamlfile.Node, template string) string {
	return f.expand(at, template, func(s slot) string { return s.value })
}

func (f *filler) badSegment(at *yamlfile.Node, s slot) {
	f.fail(
		op.Invalid("bad_input", "%s line %d: the input %s is %s, which would change the path that it is put in", at.File, at.Line, s.name, op.Quote(s.value)).
			WithHint("Give it a plain name"),
	)
}

func (f *filler) url(at *yamlfile.Node, template string) string {
	return f.expand(at, template, func(s slot) string {
		// No escaping hides a dot segment from a browser.
		if !strings.ContainsAny(s.before, "?#") && len(s.value) <= 2 && strings.Trim(s.value, ".") == "" {
			f.badSegment(at, s)
		}
		return strings.ReplaceAll(url.QueryEscape(s.value), "+", "%20")
	})
}

func (f *filler) folder(at *yamlfile.Node, template string) string {
	return f.expand(at, template, func(s slot) string {
		if s.value == "" || s.value[0] == '.' || s.value[0] == '~' || strings.ContainsAny(s.value, "/\\:\x00") {
			f.badSegment(at, s)
		}
		return s.value
	})
}

// pattern quotes each input. Where the pattern leaves an input's edge open, that
// edge must be a word's, so that INV-1 is not found in INV-10.
func (f *filler) pattern(at *yamlfile.Node, template string) string {
	filled := f.expand(at, template, func(s slot) string {
		quoted := regexp.QuoteMeta(s.value)
		if s.value == "" {
			return "(?:)"
		}
		if openBefore(s.before) && wordByte(s.value[0]) {
			quoted = `\b` + quoted
		}
		after := strings.TrimLeft(s.after, ")")
		open := after == "" ||
			slices.ContainsFunc([]string{".*", ".+", `[\s\S]`, "[^", "|"},
				func(p string) bool { return strings.HasPrefix(after, p) })
		if open && wordByte(s.value[len(s.value)-1]) {
			quoted += `\b`
		}
		return "(?:" + quoted + ")"
	})
	if _, err := policy.CheckPattern(filled); err != nil {
		f.fail(at.Errorf("%v", err).WithHint(`This is an RE2 pattern: put \ before a literal ( ) [ ] . * + ? or $`))
		return ""
	}
	return filled
}

func openBefore(before string) bool {
	if i := strings.LastIndex(before, "(?P<"); i >= 0 && strings.Index(before[i:], ">") == len(before)-i-1 {
		before = before[:i]
	}
	before = strings.TrimRight(before, "(?")
	return before == "" ||
		slices.ContainsFunc([]string{".*", ".+", "]*", "|"},
			func(p string) bool { return strings.HasSuffix(before, p) })
}

func wordByte(c byte) bool { return c == '_' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// locator parses the template first and puts inputs into its steps afterwards,
// so that no input is ever read as locator syntax.
func (f *filler) locator(at *yamlfile.Node, template string) string {
	if template == "" {
		return ""
	}
	var asText, asCSS []string
	marked := f.expand(at, template, func(s slot) string {
		mark := fmt.Sprintf("input%s%dx", f.task.Hash[:16], len(asText))
		var escaped strings.Builder
		for _, r := range s.value {
			fmt.Fprintf(&escaped, `\%06x`, r)
		}
		if strings.HasPrefix(s.after, " ") {
			escaped.WriteByte(' ') // an escape swallows one space after it
		}
		asText, asCSS = append(asText, mark, s.value), append(asCSS, mark, escaped.String())
		return mark
	})
	steps, err := locator.Parse(marked)
	if err != nil || steps[0].By == locator.ByRef {
		f.fail(
			at.Errorf("%s is not a locator", op.Quote(template)).
				WithHint(`Write a role and a name in double quotes, such as button "Delete"`),
		)
		return template
	}
	for i, step := range steps {
		pairs := asText
		if step.By == locator.ByCSS {
			pairs = asCSS
		}
		steps[i].Value = strings.NewReplacer(pairs...).Replace(step.Value)
	}
	return steps.String()
}

func (f *filler) conditions(at *yamlfile.Node, list policy.Conditions) policy.Conditions {
	list = slices.Clone(list)
	for i := range list {
		c := &list[i]
		n := at.Get(c.Field)
		if strings.Contains(c.Field, "{{") {
			f.fail(n.Errorf("an input cannot choose a field's name"))
		}
		fill := func(template *string, with func(*yamlfile.Node, string) string) *string {
			if template == nil {
				return nil
			}
			return new(with(n, *template))
		}
		c.Min, c.Max, c.Pattern = fill(c.Min, f.text), fill(c.Max, f.text), fill(c.Pattern, f.pattern)
		c.OneOf = slices.Clone(c.OneOf)
		for j := range c.OneOf {
			c.OneOf[j] = f.text(n, c.OneOf[j])
		}
	}
	return list
}
