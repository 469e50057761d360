package helper

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
	"belay/internal/state/trace"
)

// variable is a value of a run that a learned helper takes from its input, a line or kept.
type variable struct {
	name   string // quantity, lines.quantity or kept.id
	code   string
	text   string // as it would be typed
	isText bool
}

func newVariable(name, code string, value any) variable {
	_, isText := value.(string)
	return variable{name: name, code: code, text: fmt.Sprint(value), isText: isText}
}

func inputVariables(t *task.Bound) (all []variable) {
	for _, name := range t.Inputs.Names() {
		if value, given := t.Values[name]; given {
			all = append(all, newVariable(name, variableOf(name), value))
		}
	}
	return all
}

// membersOf gives a variable for each member of an object, or one for any other value.
func membersOf(name, code string, value any) (all []variable) {
	object, isObject := value.(map[string]any)
	if !isObject {
		return []variable{newVariable(name+".", code, value)}
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		access := "[" + literal(key) + "]"
		if regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(key) {
			access = "." + key
		}
		all = append(all, newVariable(name+"."+key, code+access, object[key]))
	}
	return all
}

func (l *lesson) use(v variable) {
	l.used[v.name] = true
	if strings.HasPrefix(v.code, "kept.") || strings.HasPrefix(v.code, "kept[") {
		l.imports["kept"] = true
	}
}

func (l *lesson) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(l.warnings, warning) {
		l.warnings = append(l.warnings, warning)
	}
}

// variablesAre lists those that have a value, counting one that the trace has clipped, and 110.50 for 110.5.
// If the field's label names some of them, it lists only those.
func (l *lesson) variablesAre(text string) (found []variable) {
	start, clipped := strings.CutSuffix(text, "…")
	label := fields.Words(l.at.Resolved)
	var labelled []variable
	for _, v := range l.variables {
		same := v.text == text || !v.isText && fields.Same(text, v.text)
		isItsStart := clipped && len(text) > 3000 && strings.HasPrefix(v.text, start)
		if text == "" || !same && !isItsStart {
			continue
		}
		found = append(found, v)
		words := fields.Words(v.name[strings.LastIndex(v.name, ".")+1:])
		if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(label, word) }) {
			labelled = append(labelled, v)
		}
	}
	if len(labelled) > 0 {
		return labelled
	}
	return found
}

// entered is text for what is typed or chosen. It points out a value that every run would repeat.
func (l *lesson) entered(text string) string {
	code := l.text(text, false)
	isDate := regexp.MustCompile(`\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}`).MatchString(text)
	switch {
	case code != literal(text) || text == "":
	case isDate:
		l.warn("step %d enters the fixed date %s: make it an input", l.at.Seq, op.Quote(op.Clip(text, 60)))
	case len(l.task.Steps()) > 0:
		l.warn("step %d enters the fixed value %s", l.at.Seq, op.Quote(op.Clip(text, 60)))
	}
	return code
}

// text spells text as an expression, with a variable wherever one's value stands as whole words.
func (l *lesson) text(text string, inURL bool) string {
	if found := l.variablesAre(text); len(found) > 0 && !inURL {
		return l.oneOf(found)
	}
	// A short value, such as 2, turns up by chance. In a URL it is believed only as a whole segment or parameter.
	edge, least, spell := `[^\p{L}\p{N}_-]`, 3, "%s"
	if inURL {
		edge, least, spell = `[/?&=#;]`, 1, "encodeURIComponent(%s)"
	}
	longestFirst := slices.Clone(l.variables)
	slices.SortStableFunc(longestFirst, func(a, b variable) int { return len(b.text) - len(a.text) })
	for _, v := range longestFirst {
		if len(v.text) < least || len(v.text) > len(text) {
			continue
		}
		forms := []string{regexp.QuoteMeta(v.text)}
		if inURL {
			forms = append(forms, regexp.QuoteMeta(url.QueryEscape(v.text)), regexp.QuoteMeta(url.PathEscape(v.text)))
		}
		whole, err := regexp.Compile(`(?:^|` + edge + `)(` + strings.Join(forms, "|") + `)(?:$|` + edge + `)`)
		if err != nil {
			continue
		}
		if at := whole.FindStringSubmatchIndex(text); at != nil {
			l.use(v)
			parts := []string{l.text(text[:at[2]], inURL), fmt.Sprintf(spell, v.code), l.text(text[at[3]:], inURL)}
			return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == `""` }), " + ")
		}
	}
	return literal(text)
}

// oneOf spells the first unused of some variables that have the same value.
func (l *lesson) oneOf(found []variable) string {
	v := found[max(slices.IndexFunc(found, func(v variable) bool { return !l.used[v.name] }), 0)]
	l.use(v)
	if len(found) > 1 {
		var names []string
		for _, other := range found {
			names = append(names, other.name)
		}
		l.warn("the inputs %s had the same value, and were taken in that order", strings.Join(names, " and "))
	}
	if v.isText {
		return v.code
	}
	return "String(" + v.code + ")"
}

// completed has a search for part of an input's value, whose result was then clicked, type all of it.
func (l *lesson) completed(steps []trace.Step) []trace.Step {
	known := slices.Clone(l.variables)
	for _, list := range l.lists() {
		for _, line := range list.lines {
			known = append(known, line...)
		}
	}
	steps = slices.Clone(steps)
	for i, s := range steps[:len(steps)-1] {
		typed, next := strings.ToLower(argument(s, "text")), steps[i+1]
		isInput := func(v variable) bool { return strings.ToLower(v.text) == typed }
		at := slices.IndexFunc(known, func(v variable) bool {
			return v.isText && strings.Contains(strings.ToLower(v.text), typed) &&
				strings.Contains(next.Resolved, op.Quote(v.text))
		})
		if typed != "" && next.Verb == "click" && at >= 0 && !slices.ContainsFunc(known, isInput) {
			others := slices.DeleteFunc(slices.Clone(s.Args), func(f op.Field) bool { return f.Name == "text" })
			steps[i].Args = append(others, op.Field{Name: "text", Value: known[at].text})
		}
	}
	return steps
}
