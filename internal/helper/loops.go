package helper

import (
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
	"belay/internal/state/trace"
)

// listInput is an input that has lines, with the variables of each.
type listInput struct {
	name  string
	lines [][]variable
}

func (l *lesson) lists() (lists []listInput) {
	for _, name := range l.task.Inputs.Names() {
		items, _ := l.task.Values[name].([]any)
		list := listInput{name: name}
		for _, item := range items {
			list.lines = append(list.lines, membersOf(name, "line", item))
		}
		if len(items) > 0 {
			lists = append(lists, list)
		}
	}
	return lists
}

// looped spells actions, with a loop where they entered the lines of an input.
func (l *lesson) looped(actions []trace.Step) ([]string, error) {
	for _, list := range l.lists() {
		from, length := l.findLoop(list, actions)
		if length == 0 {
			continue
		}
		before, err := l.looped(actions[:from])
		if err != nil {
			return nil, err
		}
		outer := l.variables
		l.variables = slices.Concat(list.lines[0], outer)
		inside, err := l.statements(actions[from : from+length])
		l.variables = outer
		if err != nil {
			return nil, err
		}
		l.used[list.name] = true
		if len(list.lines) == 1 {
			l.warn("the run had one line, so see that the loop over %s has all that each line needs", plainWord(list.name))
		}
		after, err := l.looped(actions[from+length*len(list.lines):])
		loop := enclosed("for (const line of "+variableOf(list.name)+") {", inside, "}")
		return slices.Concat(before, loop, after), err
	}
	return l.statements(actions)
}

// spellFor spells actions as they would be for one line, and counts the line's values that they enter.
func (l *lesson) spellFor(line []variable, actions []trace.Step) (code string, uses int) {
	trial := l.aside(slices.Concat(line, l.variables))
	lines, _ := trial.statements(actions) // what cannot be spelled is reported when it is written
	for _, v := range line {
		if trial.used[v.name] {
			uses++
		}
	}
	return strings.Join(lines, "\n"), uses
}

// findLoop finds the first line's actions, which each later line repeats with its own values. length is 0 if none do.
func (l *lesson) findLoop(list listInput, actions []trace.Step) (from, length int) {
	if len(list.lines) == 1 {
		return l.aroundLine(list.lines[0], actions)
	}
	const longest = 60
	most := 0
	for start := range actions {
		for size := 1; size <= longest && start+size*len(list.lines) <= len(actions); size++ {
			if uses := l.repeats(list, actions[start:], size); uses > most {
				from, length, most = start, size, uses
			}
		}
	}
	return from, length
}

// repeats counts the values of a line that are entered, if each line in turn takes the same size actions.
func (l *lesson) repeats(list listInput, actions []trace.Step, size int) (uses int) {
	for i := size; i < size*len(list.lines); i++ {
		if actions[i].Verb != actions[i-size].Verb {
			return 0
		}
	}
	first, uses := l.spellFor(list.lines[0], actions[:size])
	for i, line := range list.lines[1:] {
		if code, _ := l.spellFor(line, actions[(i+1)*size:(i+2)*size]); code != first {
			return 0
		}
	}
	return uses
}

// aroundLine takes the actions that entered a lone line, with the clicks that open and close it.
func (l *lesson) aroundLine(line []variable, actions []trace.Step) (from, length int) {
	from, to := -1, -1
	for i := range actions {
		if _, uses := l.spellFor(line, actions[i:i+1]); uses > 0 && from < 0 {
			from, to = i, i
		} else if uses > 0 {
			to = i
		}
	}
	clicks := func(i int, words ...string) bool {
		isWord := func(word string) bool { return slices.Contains(words, word) }
		return i >= 0 && i < len(actions) && actions[i].Verb == "click" && !sentStep(actions[i]) &&
			slices.ContainsFunc(fields.Words(actions[i].Resolved), isWord)
	}
	if from < 0 {
		return 0, 0
	}
	if clicks(from-1, "add", "new") {
		from--
	}
	if clicks(to+1, "add", "ok", "apply") {
		to++
	}
	return from, to - from + 1
}
