//go:build unix

package docs

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"belay/internal/eval/suite/cases"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
)

var errUnchecked = errors.New("nothing runs or checks it. If nothing can, put <!-- unchecked: REASON --> before it")

// The fields that complete part of a file.
var (
	leastPolicy = []string{"version: 1"}
	leastTask   = []string{
		"version: 1",
		"name: a",
		"goal: a",
		"start: https://erp.example",
		"done: {at: /, text: Done}",
	}
	leastCase = []string{
		"version: 1", "name: a", "site: {builtin: purchasing}", "complete: [{output: true, equals: 1}]",
		"task: {version: 1, name: a, goal: a, start: '{{site}}', output: {type: number}}",
	}
)

func TestEveryBlockIsRunOrChecked(t *testing.T) {
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			if p.path == "docs/reference.md" { // internal/front/skill compares it with what the commands' help prints
				b.excused = true
			}
			if err := checkBlock(b); err != nil {
				t.Errorf("%s: %v", b.place, err)
			}
		}
	}
}

func TestAWrongBlockIsFound(t *testing.T) {
	for _, source := range []string{
		"```\nbelay open a\n```", "    belay open a", "<!-- unchecked: -->\n```text\na\n```", "```console\nok\n```", "```sh\nls\n```",
		"```sh\nbelay opn a\n```", "```sh\nbelay open a --fast\n```", "```sh\nbelay open\n```", "```sh\nbelay finish a b\n```",
		"```sh\nbelay batch halt b1\n```", "```sh\nA=$(belay token make a)\n```", "```sh\nbelay open 'a\n```",
		"```sh\nmake nothing\n```", "```sh\ngo test ./nowhere\n```", "```json\n{a}\n```",
		"```yaml\nqueue: {slot: 1}\n```", "```yaml\nwrites: [{request: POST /, then: maybe}]\n```", "```yaml\nversion: 1\ngoal: a\n```",
	} {
		if checkBlock(parsePage("a.md", []byte(source)).blocks[0]) == nil {
			t.Errorf("this passed:\n%s", source)
		}
	}
}

func checkBlock(b block) error {
	switch {
	case b.excused:
		return nil
	case b.language == "console" && strings.HasPrefix(b.text, "$ "): // TestWalkThroughs runs it
		return nil
	case b.language == "sh":
		return checkShell(b.text)
	case b.language == "yaml":
		return checkYAML(b.text)
	case b.language == "json":
		return json.Unmarshal([]byte(b.text), new(any))
	}
	return errUnchecked
}

// checkYAML accepts a policy, a task or a case, or with no version part of one. Each parser refuses the others' fields.
func checkYAML(text string) error {
	_, asPolicy := policy.Parse("policy", completed(text, leastPolicy))
	_, asTask := task.Parse("task", completed(text, leastTask))
	asCase := cases.Parse("case", "testdata", completed(text, leastCase))[0].Broken
	if asPolicy == nil || asTask == nil || asCase == nil {
		return nil
	}
	return errors.Join(asPolicy, asTask, asCase)
}

func completed(text string, fields []string) []byte {
	has := func(name string) bool { return regexp.MustCompile(`(?m)^` + name + `:`).MatchString(text) }
	if whole := has("version"); !whole {
		for _, field := range fields {
			if name, _, _ := strings.Cut(field, ":"); !has(name) {
				text += field + "\n"
			}
		}
	}
	return []byte(text)
}
