package task

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/yamlfile"
)

// Steps names the steps of the task's transaction, in order. A task with none is not one.
func (t *Task) Steps() (names []string) {
	for _, rule := range policy.Steps(t.Writes) {
		names = append(names, rule.Step)
	}
	return names
}

func (t *Task) checkSteps() error {
	var earlier []policy.Rule
	for _, rule := range policy.Steps(t.Writes) {
		if err := checkStep(rule, earlier); err != nil {
			return err
		}
		earlier = append(earlier, rule)
	}
	if len(earlier) > 0 && t.Key == "" {
		return t.at("writes").Errorf("steps go once for the task's key, and it has none").
			WithHint(`Add key: "{{ref}}", with the input that identifies the record`)
	}
	if err := t.checkPartly(); err != nil {
		return err
	}
	return t.checkReferences()
}

func checkStep(rule policy.Rule, earlier []policy.Rule) error {
	at := &yamlfile.Node{File: rule.File, Line: rule.Line}
	if op.Token(rule.Step) != rule.Step || len(rule.Step) > 64 {
		return at.Errorf("%s is not a name for a step", op.Quote(op.Clip(rule.Step, 80))).
			WithHint("Use one word, such as create")
	}
	covered := rule.ApprovedWith == ""
	for _, other := range earlier {
		switch {
		case other.Step == rule.Step:
			return at.Errorf("there is a step %s already, at line %d", rule.Step, other.Line)
		case other.String() == rule.String():
			return at.Errorf("the step %s matches the same requests as %s, so it could never be reached", rule.Step,
				other.Step).WithHint("Tell them apart with when")
		}
		covered = covered || other.Step == rule.ApprovedWith && other.Then == policy.Approve && other.ApprovedWith == ""
	}
	if !covered {
		return at.Errorf("approved_with names %s, which is not an earlier step that a person approves",
			op.Quote(rule.ApprovedWith)).WithHint("Name one that has then: approve, and no approved_with of its own")
	}
	return nil
}

func (t *Task) checkPartly() error {
	partly, steps := t.root.Get("done").Get("partly"), t.Steps()
	if partly == nil {
		return nil
	}
	for _, entry := range partly.Entries {
		i := slices.Index(steps, entry.Key.Text)
		switch {
		case len(steps) == 0:
			return entry.Key.Errorf("done.partly names steps, and the task has none").
				WithHint("Add step: NAME to its rules")
		case i < 0:
			return entry.Key.Unknown("step", steps)
		case i == len(steps)-1:
			return entry.Key.Errorf("%s is the last step, which done.text speaks of", entry.Key.Text).
				WithHint("Remove it from partly")
		}
	}
	return nil
}

// keptNames are those that a keep or a capture of done.partly can fill.
func (t *Task) keptNames() (names []string) {
	for _, rule := range t.Writes {
		for _, keep := range rule.Keep {
			names = append(names, keep.Name)
		}
	}
	if t.Done == nil {
		return names
	}
	for _, pattern := range t.Done.Partly {
		for _, capture := range regexp.MustCompile(`\(\?P?<(\w+)>`).FindAllStringSubmatch(pattern, -1) {
			names = append(names, capture[1])
		}
	}
	return names
}

// checkReferences refuses an input.NAME or a kept.NAME that could never be there.
func (t *Task) checkReferences() error {
	known := map[string][]string{"input": t.Inputs.Names(), "kept": t.keptNames()}
	if t.Done != nil && t.Done.Helper != "" { // it may return any
		delete(known, "kept")
	}
	for _, rule := range t.Writes {
		for _, e := range rule.Expressions() {
			for variable, names := range known {
				if err := e.CheckMembers(variable, names); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// keptMark stands in done.at for a kept value until that is known. No input can spell it.
func (t *Task) keptMark(name string) string { return "kept-" + t.Hash[:16] + "-" + name + "-" }

// DoneAt is the address of a bound task's done, with the values that its run has kept.
// It is "" while one that it needs is missing, or would change the path that it is put in.
func (t *Task) DoneAt(kept map[string]any) string {
	at := t.Done.At
	for name, value := range kept {
		text := fmt.Sprint(value)
		_, isNumber := value.(json.Number)
		if _, isText := value.(string); (isText || isNumber) && strings.Trim(text, ".") != "" {
			at = strings.ReplaceAll(at, t.keptMark(name), strings.ReplaceAll(url.QueryEscape(text), "+", "%20"))
		}
	}
	if strings.Contains(at, strings.TrimSuffix(t.keptMark(""), "-")) {
		return ""
	}
	return at
}

// withKept is a filler that also knows {{kept.NAME}}.
func (f *filler) withKept() *filler {
	texts := maps.Clone(f.texts)
	for _, name := range f.task.keptNames() {
		texts["kept."+name] = f.task.keptMark(name)
	}
	return &filler{task: f.task, texts: texts, size: f.size}
}
