// Package skill is what an agent reads to learn belay: SKILL.md, its topics, and
// the reference. It must never name a command or a flag that this build lacks.
package skill

import (
	"embed"
	"fmt"
	"path"
	"slices"
	"strings"

	"belay/internal/op"
)

//go:embed SKILL.md topics
var pages embed.FS

// Topics lists what Read knows beyond SKILL.md.
func Topics() (names []string) {
	entries, _ := pages.ReadDir("topics") // it is embedded
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".md"))
	}
	return append(names, "reference")
}

// Read gives a topic, a command's part of the reference, or for "" SKILL.md.
// Its reference has only what agents may run.
func Read(topic string) (string, error) {
	file := "SKILL.md"
	switch spec, isCommand := op.Lookup(topic); {
	case topic == "reference":
		return strings.TrimSpace(reference(op.Looking, op.Acting, op.Tasks, op.Helpers)), nil
	case slices.Contains(Topics(), topic):
		file = path.Join("topics", topic+".md")
	case isCommand && !slices.ContainsFunc(op.Primitives(), func(s op.Spec) bool { return s.Name == topic }):
		return strings.TrimSpace(describe(spec, nil)), nil
	case topic != "":
		return "", op.Invalid("no_topic", "there is no topic %s", op.Quote(op.Clip(topic, 80))).
			WithHint("Name a command, or one of: %s", strings.Join(Topics(), ", "))
	}
	text, err := pages.ReadFile(file)
	return strings.TrimSpace(string(text)), err
}

// Stub is the skill as it is installed. It only sends the agent to the binary, so it cannot go stale.
func Stub() string {
	whole, _ := Read("")
	front, _, _ := strings.Cut(whole, "\n---\n")
	return front + "\n---\n\nRun `belay skill` now, and follow what it prints. It is the guide for the belay that is installed.\n"
}

// Reference describes every operation of the table, as Markdown.
func Reference() string {
	return reference(op.Looking, op.Acting, op.Tasks, op.Helpers, op.Operator, op.Running)
}

func reference(groups ...op.Group) string {
	back, _ := op.Lookup("back") // an action with nothing of its own
	var b strings.Builder
	b.WriteString(
		"# Command reference\n\nEvery command takes `--json`, `--session NAME`, `--tenant NAME` and `--timeout DURATION`. " +
			"`belay --help` also lists the commands that serve and set up.\n\n```text\n" + op.TargetHelp + "\n```\n\nEvery action takes these:\n\n" +
			table(back.Params),
	)
	for _, group := range groups {
		b.WriteString("\n## " + string(group) + "\n")
		for _, spec := range op.Table() {
			if spec.Group == group {
				spec.Help = strings.TrimRight(strings.TrimSuffix(spec.Help, op.TargetHelp), "\n")
				b.WriteString(describe(spec, back.Params))
			}
		}
	}
	return b.String()
}

// describe is an operation's section, less the flags that every action shares.
func describe(spec op.Spec, shared []op.Param) string {
	params := slices.DeleteFunc(slices.Clone(spec.Params), func(p op.Param) bool {
		return p.Type == op.Bytes && p.From != op.FromStdin ||
			slices.ContainsFunc(shared, func(s op.Param) bool { return s.Name == p.Name && s.About == p.About })
	})
	text := fmt.Sprintf("\n### `belay %s`\n\n%s. Its time limit is %gs.\n", spec.Usage(), spec.About,
		spec.Limit(op.Call{}).Seconds())
	if spec.Help != "" {
		text += "\n```text\n" + spec.Help + "\n```\n"
	}
	if len(params) > 0 {
		text += "\n" + table(params)
	}
	return text
}

func table(params []op.Param) string {
	rows := "| Argument | Meaning |\n|---|---|\n"
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, p := range params {
		label, about := p.Label(), p.About
		if !p.Positional {
			label = strings.TrimSpace(label + " " + p.Value)
			if len(p.Choices) > 0 {
				about += ": " + strings.Join(p.Choices, ", ")
			}
		}
		if p.Type == op.List || p.Type == op.Pairs {
			label += "..."
		}
		label = "`" + label + "`"
		if p.From == op.FromStdin {
			label = "standard input"
		}
		rows += "| " + cell(label) + " | " + cell(about) + " |\n"
	}
	return rows
}
