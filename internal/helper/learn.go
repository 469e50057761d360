package helper

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"belay/internal/helper/sandbox"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/rules/task"
	"belay/internal/state/trace"
)

// lesson turns the steps of one run into TypeScript.
type lesson struct {
	task      *task.Bound
	kept      map[string]any
	variables []variable      // those that the statement being written can see
	at        trace.Step      // the action being written
	used      map[string]bool // the variables that some step has, by name
	imports   map[string]bool
	warnings  []string
}

// Learn carries out helper learn, for a run that is done. kept is what its steps kept.
func (r *Runner) Learn(call op.Call, t *task.Bound, steps []trace.Step, kept map[string]any) op.Result {
	name := cmp.Or(call.Args.String("name"), t.Helper, t.Name)
	l := &lesson{task: t, kept: kept, used: map[string]bool{}, imports: map[string]bool{"helper": true}}
	l.variables = inputVariables(t)
	source, err := l.write(replayable(withTheirWrites(steps)))
	if err != nil {
		return op.Failure(err)
	}
	result := workspace{call.Workspace, r.home}.add(name, source)
	if result.Status != op.StatusOK {
		return result
	}
	for _, warning := range l.warnings {
		result.Say("look over: " + warning)
	}
	if t.Helper != name {
		result.Say("next: add helper: " + name + " to the task, and then belay run TASK --input K=V")
	}
	result.Say("prove it with: belay helper prove " + name + " --task TASK")
	return result
}

// isSentWrite leaves out reads, and the browser's note of a request that was held or refused.
func isSentWrite(x trace.Exchange) bool {
	return policy.IsWrite(x.Method) && (x.Status != 0 || x.Outcome == "unknown")
}

// replayable are the actions that took effect, after the opening of the task's start page.
func replayable(steps []trace.Step) (kept []trace.Step) {
	sent, started := map[string]bool{}, false
	for _, s := range steps {
		if s.Status == op.StatusOK && s.Approval != "" || slices.ContainsFunc(s.Network, isSentWrite) {
			sent[s.Approval] = true
		}
	}
	for _, s := range steps {
		spec, _ := op.Lookup(s.Verb)
		// A form's fields are steps of their own.
		isLook := s.Verb == "form" || spec.Group != op.Acting && s.Verb != "js" ||
			spec.Has(op.ShowsAllTabs|op.EndsSession) ||
			s.Verb == "wait" && argument(s, "approval") != ""
		happened := s.Status == op.StatusOK || s.Status == op.StatusUnknown ||
			s.Status == op.StatusWaiting && sent[s.Approval] ||
			s.Error != nil && s.Error.Code == op.CodeExpectation
		switch last := len(kept) - 1; {
		case s.Verb == "finish" && s.Status == op.StatusOK:
			return kept
		case s.Verb == "open" && !started:
			started = true
		case isLook || !happened || s.Error != nil && s.Error.Code == op.CodePageHeld:
		case last >= 0 && kept[last].Status == op.StatusWaiting && kept[last].Verb == s.Verb &&
			kept[last].Resolved == s.Resolved:
			// Approving a control makes the same call again.
		case last >= 0 && s.Verb == "fill" && kept[last].Verb == "fill" && kept[last].Resolved == s.Resolved:
			kept[last] = s // a correction
		default:
			kept = append(kept, s)
		}
	}
	return kept
}

func argument(s trace.Step, name string) string {
	if i := slices.IndexFunc(s.Args, func(f op.Field) bool { return f.Name == name }); i >= 0 {
		return s.Args[i].Value
	}
	return ""
}

func (l *lesson) write(steps []trace.Step) (string, error) {
	if len(steps) == 0 {
		return "", op.Invalid("nothing_to_learn", "the run took no action").
			WithHint("Write a read helper with belay helper new NAME --kind read")
	}
	body, err := l.body(l.completed(steps))
	if err != nil {
		return "", err
	}
	var schemas, parameters []string
	for _, input := range l.task.Inputs {
		schemas = append(schemas, fmt.Sprintf("    %s: %s,\n", keyOf(input.Name), input.JSON))
		if !l.used[input.Name] {
			l.warnings = append(l.warnings,
				"no step typed or chose the input "+plainWord(input.Name)+", so the helper does not use it")
		} else if variable := variableOf(input.Name); variable == input.Name {
			parameters = append(parameters, variable)
		} else {
			parameters = append(parameters, keyOf(input.Name)+": "+variable)
		}
	}
	if l.task.Output != nil {
		l.warnings = append(l.warnings, "the task has an output: make run return it")
	}
	pattern := ""
	if len(parameters) > 0 {
		pattern = "{ " + strings.Join(parameters, ", ") + " }"
	}
	return fmt.Sprintf(`import { %s } from "belay";

export default helper({
  about: %s,
  kind: "commit",
  sites: %s,%s
  input: {
%s  },
  examples: [%s],
  run(%s) {
    %s
  },
});
`, strings.Join(slices.Sorted(maps.Keys(l.imports)), ", "), literal("Do the task "+l.task.Name+"."),
		mustJSON(l.sites(steps), ""), timeoutFor(steps),
		strings.Join(schemas, ""), mustJSON(l.task.Values, ""), pattern, strings.Join(body, "\n    ")), nil
}

// timeoutFor is a helper's own time limit, if the usual minute leaves too little for a slow day or more lines.
func timeoutFor(steps []trace.Step) string {
	const margin = 10
	var took time.Duration
	for _, s := range steps {
		took += time.Duration(s.Millis) * time.Millisecond
	}
	if margin*took <= time.Minute {
		return ""
	}
	return fmt.Sprintf("\n  timeout: \"%dm\",", (margin*took)/time.Minute+1)
}

func (l *lesson) sites(steps []trace.Step) (sites []string) {
	addresses := []string{l.task.Start}
	for _, s := range steps {
		addresses = append(addresses, s.URLBefore, s.URLAfter)
	}
	for _, address := range addresses {
		if origin, err := policy.ParseOrigin(address); err == nil && !slices.Contains(sites, origin.String()) {
			sites = append(sites, origin.String())
		}
	}
	return sites
}

// signIn finds the steps on the page where the first secret was typed, up to the one that left it.
// from is -1 if there are none.
func signIn(steps []trace.Step) (from, to int) {
	typed := slices.IndexFunc(steps, func(s trace.Step) bool { return argument(s, "secret") != "" })
	if typed < 0 {
		return -1, -1
	}
	page := steps[typed].URLBefore
	for from = typed; from > 0 && steps[from-1].URLBefore == page; {
		from--
	}
	for to = typed; to < len(steps)-1 && steps[to].URLAfter == page; {
		to++
	}
	if to == len(steps)-1 { // the secret is part of the task itself
		return -1, -1
	}
	return from, to
}

// signInTest goes by the page's path or, where the application has that same path, by the first control.
func (l *lesson) signInTest(steps []trace.Step) string {
	page, err := url.Parse(steps[0].URLBefore)
	if err != nil {
		return "true"
	}
	control, _, _ := strings.Cut(steps[0].Element, " @")
	if next, err := url.Parse(steps[len(steps)-1].URLAfter); err == nil && next.Path == page.Path && control != "" {
		l.imports["snapshot"] = true
		return "snapshot().includes(" + literal(control) + ")"
	}
	l.imports["location"] = true
	return "location.pathname === " + l.text(page.EscapedPath(), true)
}

// statement spells one step as a call.
func (l *lesson) statement(s trace.Step) (string, error) {
	spec, _ := op.Lookup(s.Verb)
	if s.Verb == "js" || s.Verb == "mouse" || s.Verb == "keyboard" {
		return "", op.Invalid("not_learnable", "step %d used %s, which cannot be replayed by locator", s.Seq, s.Verb).
			WithHint("Write this helper with belay helper new NAME --kind commit")
	}
	l.at = s
	var positional, options []string
	gap, resolved := false, s.Resolved // the trace resolves a step's first target
	for _, p := range spec.Params {
		value := argument(s, p.Name)
		given := slices.ContainsFunc(s.Args, func(f op.Field) bool { return f.Name == p.Name })
		switch {
		case p.Name == "target":
			value, given = s.Locator, s.Locator != ""
		case p.Name == "risk":
			value, given = s.Risk, l.declaresRisk(s)
		case strings.HasPrefix(p.Name, "expect_") &&
			(s.Status != op.StatusOK || len(s.Network) > 0 && p.Name != "expect_response"):
			given = false // what follows a write, such as a new record's number, differs each time
		}
		if !given || p.Type == op.Bytes {
			gap = gap || p.Positional
			continue
		}
		if strings.Contains(value, redact.Mask[:len(redact.Mask)-1]) {
			return "", op.Invalid("not_learnable", "step %d has a secret that the trace does not keep", s.Seq).
				WithHint("Store it with belay secret set, and do the run again with fill --secret")
		}
		if _, err := locator.Parse(value); err == nil && sandbox.IsTarget(p) && resolved != "" {
			value, resolved = resolved, ""
		}
		code, err := l.value(s, p, value)
		if err != nil {
			return "", err
		}
		if p.Positional && !gap {
			positional = append(positional, code)
		} else {
			options = append(options, sandbox.OptionName(p)+": "+code)
		}
	}
	if len(options) > 0 {
		positional = append(positional, "{ "+strings.Join(options, ", ")+" }")
	}
	l.imports[s.Verb] = true
	return s.Verb + "(" + strings.Join(positional, ", ") + ");", nil
}

// declaresRisk reports whether a call repeats the risk that the trace gives it. A declared risk holds
// every write of its action, so it is left out where that could ask a person more than the run did.
func (l *lesson) declaresRisk(s trace.Step) bool {
	isDeclared := func(d trace.Decision) bool { return d.Code == string(policy.ReasonDeclared) }
	passed := func(d trace.Decision) bool {
		method, _, _ := strings.Cut(d.Subject, " ")
		return policy.IsWrite(method) && (d.Verdict == string(policy.Read) || d.Verdict == string(policy.Allow))
	}
	if slices.ContainsFunc(s.Decisions, isDeclared) {
		return true
	}
	return s.Risk != "" && s.Status == op.StatusWaiting && len(l.task.Steps()) == 0 &&
		!slices.ContainsFunc(s.Decisions, passed)
}

func (l *lesson) value(s trace.Step, p op.Param, value string) (string, error) {
	steps, err := locator.Parse(value)
	switch {
	case sandbox.IsTarget(p) && err == nil && steps[0].By == locator.ByRef:
		return "", op.Invalid("not_learnable", "step %d names %s only by a ref", s.Seq, p.Label()).
			WithHint("Do the run again with a locator there")
	case sandbox.IsTarget(p) && err == nil:
		return l.target(steps), nil
	case p.Type == op.Switch || p.Type == op.Number:
		if _, err := strconv.Atoi(value); err == nil || value == "true" || value == "false" {
			return value, nil
		}
	case p.Type == op.List:
		var items []string
		_ = json.Unmarshal([]byte(value), &items) // the trace wrote it
		for i, item := range items {
			items[i] = l.entered(item)
		}
		if len(items) == 1 {
			return items[0], nil
		}
		return "[" + strings.Join(items, ", ") + "]", nil
	case len(p.Choices) > 0 ||
		slices.Contains([]string{"secret", "key", "which", "at", "to", "modifiers", "viewport", "scale"}, p.Name):
	case strings.HasSuffix(value, "…") && len(value) > 3000 && len(l.variablesAre(value)) == 0:
		return "", op.Invalid("not_learnable", "step %d has more text than the trace keeps", s.Seq).
			WithHint("Make that text an input of the task")
	case p.Name == "text":
		return l.entered(value), nil
	default:
		return l.text(value, strings.HasSuffix(p.Name, "url") || p.Name == "subject"), nil
	}
	return literal(value), nil
}

// target spells a locator as an object, so that an input in it stays text.
func (l *lesson) target(steps locator.Locator) string {
	last := steps[len(steps)-1]
	fields := []string{last.By + ": " + literal(last.Value)}
	if last.By == locator.ByRole {
		fields[0] = "role: " + literal(last.Role)
		if last.Named {
			fields = append(fields, "name: "+l.text(l.lastingName(last), false))
		}
	} else if last.By != locator.ByCSS {
		fields[0] = last.By + ": " + l.text(last.Value, false)
	}
	if last.Exact {
		fields = append(fields, "exact: true")
	}
	if len(steps) > 1 {
		fields = append(fields, "in: "+l.target(steps[:len(steps)-1]))
	}
	return "{ " + strings.Join(fields, ", ") + " }"
}

// lastingName leaves out of a row's name, which belay gave it for a ref, the cells that will differ
// next time: all but the key, or else those from a counter such as 2 / 3 on.
func (l *lesson) lastingName(step locator.Step) string {
	if step.Role != "row" || !strings.HasPrefix(l.at.Locator, "@") {
		return step.Value
	}
	cells := strings.Split(step.Value, " | ")
	if l.task.Key != "" && slices.Contains(cells, l.task.Key) {
		return l.task.Key
	}
	isCounter := regexp.MustCompile(`^(\S+ ?(/|of) ?\d+|\(\d+\))$`).MatchString
	if counter := slices.IndexFunc(cells, isCounter); counter > 0 {
		return strings.Join(cells[:counter], " | ")
	}
	return step.Value
}

// literal is text as a JavaScript string. What a page said can never become code.
func literal(text string) string { return showJSON(mustJSON(text, ""), 1<<30) }

func keyOf(input string) string {
	if variableOf(input) == input {
		return input
	}
	return literal(input)
}

// variableOf is an identifier for an input, which hides no function and is no keyword.
func variableOf(input string) string {
	const keywords = `arguments await break case catch class const continue debugger default delete do else
		enum eval export extends false finally for function if implements import in instanceof interface let new
		null package private protected public return static super switch this throw true try typeof undefined var
		void while with yield String encodeURIComponent line`
	if regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(input) && !slices.Contains(strings.Fields(keywords), input) &&
		!slices.Contains(sandbox.Exports(), input) {
		return input
	}
	return "$" + regexp.MustCompile(`\W`).
		ReplaceAllStringFunc(input, func(odd string) string { return fmt.Sprintf("$%x", odd) })
}
