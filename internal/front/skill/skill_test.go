package skill

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"belay/internal/op"
	"belay/internal/rules/task"
)

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestTheSkillIsSmallAndListsItsTopics(t *testing.T) {
	text, _ := Read("")
	if len(text) >= 5000 || !strings.HasPrefix(text, "---\nname: belay\ndescription: ") ||
		!strings.HasPrefix(text, Stub()[:100]) {
		t.Errorf("SKILL.md has %d bytes, or lacks its front matter", len(text))
	}
	for _, topic := range Topics() {
		if !strings.Contains(text, "`"+topic+"`") {
			t.Errorf("it does not list %s", topic)
		}
	}
}

func TestEveryCommandAndFlagThatItNamesExists(t *testing.T) {
	command, flags := regexp.MustCompile("(?m)(?:^(?:\\$ )?|`)belay ([^`#\n]+)"), regexp.MustCompile(`--[a-z-]+`)
	for _, topic := range append(slices.DeleteFunc(Topics(), func(name string) bool { return name == "reference" }),
		"") {
		text, _ := Read(topic)
		uses := command.FindAllStringSubmatch(text, -1)
		if len(uses) == 0 ||
			len(flags.FindAllString(command.ReplaceAllString(strings.ReplaceAll(text, "---", ""), ""), -1)) > 0 {
			t.Errorf("%q has no command, or a flag apart from its command", topic)
		}
		for _, use := range uses {
			words := append(strings.Fields(use[1]), "")
			spec, known := op.Lookup(words[0] + " " + words[1])
			if !known {
				spec, known = op.Lookup(words[0])
			}
			if words[0] == "skill" {
				_, err := Read(strings.TrimPrefix(words[1], "TOPIC"))
				known = err == nil
			}
			if !known && words[0] != "doctor" || spec.Group == op.Operator {
				t.Errorf("%q names belay %s", topic, use[1])
			}
			for _, name := range flags.FindAllString(use[1], -1) {
				if name != "--timeout" && name != "--session" &&
					!slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.Label() == name }) {
					t.Errorf("%q gives %s the flag %s", topic, spec.Name, name)
				}
			}
		}
	}
}

func TestItsTaskIsValid(t *testing.T) {
	text, _ := Read("tasks")
	_, text, _ = strings.Cut(text, "```yaml\n")
	text, _, _ = strings.Cut(text, "```")
	if _, err := task.Parse("task.yaml", []byte(text)); err != nil {
		t.Error(err)
	}
}

func TestTheReferencePageIsCurrent(t *testing.T) {
	const path = "../../../docs/reference.md"
	want := "<!-- Made from the operation table by: go test ./internal/front/skill -update -->\n" + Reference()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, _ := os.ReadFile(path); string(page) != want {
		t.Error("docs/reference.md is out of date. Run go test ./internal/front/skill -update")
	}
}

func TestAnAgentsReferenceLeavesOutTheOperatorsCommands(t *testing.T) {
	text, _ := Read("reference")
	for _, spec := range op.Table() {
		isAgents := spec.Group != op.Operator && spec.Group != op.Running
		if listed := strings.Contains(text, "### `belay "+spec.Usage()+"`"); listed != isAgents {
			t.Errorf("%s is listed: %v", spec.Name, listed)
		}
	}
}
