package helper

import (
	"regexp"
	"slices"

	"belay/internal/op"
	"belay/internal/state/trace"
)

// withTheirWrites gives an action that waited the write that left once it was approved, if that was a step.
func withTheirWrites(steps []trace.Step) []trace.Step {
	steps = slices.Clone(steps)
	last := -1 // the latest action
	for i, s := range steps {
		if spec, _ := op.Lookup(s.Verb); spec.Group == op.Acting && s.Verb != "wait" {
			last = i
			continue
		}
		for _, x := range s.Network {
			if x.Step != "" && last >= 0 {
				steps[last].Network = append(slices.Clip(steps[last].Network), x)
			}
		}
	}
	return steps
}

// block is the actions that lead to one step of a transaction. Those outside any have no name.
type block struct {
	name    string
	actions []trace.Step
}

// blocks ends one at each action that sent a step. One that sent several is skipped only once the last has happened.
func (l *lesson) blocks(actions []trace.Step) (blocks []block) {
	names, from := l.task.Steps(), 0
	ends := map[int]string{}
	for _, name := range names {
		succeeded := func(x trace.Exchange) bool { return x.Step == name && x.Error == "" && x.Status/100 != 4 }
		end := slices.IndexFunc(actions, func(s trace.Step) bool { return slices.ContainsFunc(s.Network, succeeded) })
		if end < 0 {
			l.warn("no action of this run sent the step %s, so the helper has no block for it", name)
		}
		ends[end] = name
	}
	for i := range actions {
		if ends[i] != "" || i == len(actions)-1 {
			blocks, from = append(blocks, block{ends[i], actions[from : i+1]}), i+1
		}
	}
	return blocks
}

// body spells all the actions. The sign-in stays outside the blocks, as a run that goes on needs it too.
func (l *lesson) body(actions []trace.Step) (body []string, err error) {
	from, to := signIn(actions)
	if from >= 0 && !slices.ContainsFunc(actions[:to+1], sentStep) {
		body, err = l.signingIn(actions[:from], actions[from:to+1])
		actions = actions[to+1:]
	}
	if err != nil {
		return nil, err
	}
	for i, b := range l.blocks(actions) {
		if i == 1 {
			l.variables = append(membersOf("kept", "kept", l.kept), l.variables...)
		}
		lines, err := l.looped(b.actions)
		if err != nil {
			return nil, err
		}
		if b.name != "" && i > 0 {
			lines = l.goingOn(b, lines)
		}
		if b.name != "" {
			l.imports["step"] = true
			lines = enclosed("step("+literal(b.name)+", () => {", lines, "});")
		}
		body = append(body, lines...)
	}
	return body, nil
}

func sentStep(s trace.Step) bool {
	return slices.ContainsFunc(s.Network, func(x trace.Exchange) bool { return x.Step != "" })
}

func (l *lesson) signingIn(before, signIn []trace.Step) ([]string, error) {
	body, err := l.statements(before)
	if err != nil {
		return nil, err
	}
	lines, err := l.statements(signIn)
	body = append(body, "// A session that is signed in is not asked.")
	return append(body, enclosed("if ("+l.signInTest(signIn)+") {", lines, "}")...), err
}

// goingOn has a later block find its record, since the blocks before it are skipped when a run goes on.
func (l *lesson) goingOn(b block, lines []string) []string {
	usesKept := regexp.MustCompile(`[( ]kept[.\[]\S`).MatchString
	if slices.ContainsFunc(lines, usesKept) {
		return lines
	}
	page := l.aside(membersOf("kept", "kept", l.kept)).text(b.actions[0].URLBefore, true)
	if !usesKept(page) || b.actions[0].Verb == "open" {
		l.warn("the block %s relies on the page that the one before left. "+
			"For a run to go on from there after a stop, make it open the record by kept", b.name)
		return lines
	}
	l.imports["kept"], l.imports["location"], l.imports["open"] = true, true, true
	return append([]string{"if (location.href !== " + page + ") open(" + page + ");"}, lines...)
}

// aside is a lesson with other variables, in which a spelling can be tried without a trace of it staying.
func (l *lesson) aside(variables []variable) *lesson {
	return &lesson{task: l.task, variables: variables, used: map[string]bool{}, imports: map[string]bool{}}
}

func (l *lesson) statements(actions []trace.Step) (lines []string, err error) {
	for _, s := range actions {
		line, err := l.statement(s)
		if err != nil {
			return nil, err
		}
		lines = append(lines, line)
	}
	return lines, nil
}

func enclosed(first string, lines []string, last string) []string {
	all := []string{first}
	for _, line := range lines {
		all = append(all, "  "+line)
	}
	return append(all, last)
}
