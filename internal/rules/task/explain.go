package task

import (
	"cmp"
	"fmt"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
)

// Explain says in plain words what the task permits, for a person deciding whether to trust it.
func (t *Task) Explain() string {
	var b strings.Builder
	// An agent may have written the file, so none of its text can start a line of its own.
	say := func(when bool, format string, args ...any) {
		if when {
			b.WriteString(strings.Map(func(r rune) rune {
				if op.Unprintable(r) {
					return '\ufffd'
				}
				return r
			}, fmt.Sprintf(format, args...)) + "\n")
		}
	}
	say(true, "Task %s: %s", t.Name, op.Quote(strings.TrimSpace(t.Goal)))
	say(true, "It starts at %s and may reach only %s.", t.Start, t.Allow)
	say(len(t.Assets) > 0, "It may load images, scripts and styles from %s.", t.Assets)
	for _, input := range t.Inputs {
		say(true, "It takes %s: %s", input.Name, input.JSON)
	}
	say(t.Key != "", "It commits at most once, ever, for the key %s.", op.Quote(t.Key))
	say(t.Actions != nil, "It may act only with: %s.", cmp.Or(strings.Join(t.Actions, ", "), "nothing"))
	say(len(t.Secrets) == 0, "It may type no secret.")
	say(len(t.Secrets) > 0, "It may type these secrets: %s.", strings.Join(t.Secrets, ", "))
	say(len(t.Accounts) > 0, "It uses the saved login %s.", strings.Join(t.Accounts, " and "))
	if l := t.Login; l != nil {
		say(l.Helper != "", "When %s is not on the page, the helper %s signs in again.", l.SignedIn, l.Helper)
		say(l.Helper == "", "When %s is not on the page, a person is asked to sign in.", l.SignedIn)
		say(len(l.Origins) > 0, "While signing in, it may also reach %s.", l.Origins)
	}
	say(t.InPage, "If trusted, it may run the agent's own script in the page.")
	say(len(t.Writes) == 0, "Every write waits for a person's approval.")
	say(len(t.Writes) > 0, "Writes, by the first rule that matches:")
	for _, rule := range t.Writes {
		say(true, "  %s", explainRule(rule))
		for _, line := range explainExpressions(rule) {
			say(true, "    %s", line)
		}
	}
	say(len(t.Writes) > 0, "  Any other write waits for a person's approval.")
	say(len(t.Steps()) > 0, "The steps go in this order, each once: %s.", strings.Join(t.Steps(), ", "))
	for _, source := range t.Names {
		say(true, "Each %s is named by %s, beside its %s, in the site's replies to %s.", source.Kind, source.Name,
			source.ID,
			policy.Rule{Request: source.Request, Operation: source.Operation})
	}
	if d := t.Done; d != nil {
		page := d.At
		if page == Landed {
			page = "the page that the write led to"
		}
		say(d.Helper != "", "It is done when the helper %s finds a receipt.", d.Helper)
		say(d.Helper == "", "It is done when %s shows '%s'.", page, d.Text)
		say(d.Fields, "The values of that page's fields count as its text.")
		say(d.Absent != "", "Nothing was committed if that page shows '%s'.", d.Absent)
		for _, step := range t.Steps() {
			say(d.Partly[step] != "", "It goes on after the step %s if that page shows '%s'.", step, d.Partly[step])
		}
		say(d.Refused != "", "A write may go again at once if the page that it led to shows '%s'.", d.Refused)
		say(t.root.Get("done").Get("within") != nil,
			"The site may take %s to list a record. Only a trusted task may set that below recovery.wait.", d.Within)
		say(d.Helper == "" && d.Absent == "", "It has no absent, so a lost reply with no receipt needs a person.")
	}
	if t.Output != nil {
		say(true, "It must deliver an output that fits %s.", t.Output.JSON)
	}
	if d := t.Downloads; d != nil {
		say(true, "It must deliver at least %s (%s) to %s, with no approval.", op.Count(d.Min, "file"),
			cmp.Or(strings.Join(d.Types, ", "), "any type"), cmp.Or(d.To, "the default folder"))
	}
	say(t.Helper != "", "The helper %s can run it with no model.", t.Helper)
	say(t.Limits.Steps > 0, "It stops after %s.", op.Count(t.Limits.Steps, "step"))
	say(t.Limits.Time > 0, "It stops after %s.", t.Limits.Time)
	say(t.Limits.Cost > 0, "It stops after spending $%g.", t.Limits.Cost)
	return b.String()
}

func explainRule(rule policy.Rule) string {
	text := rule.String()
	if rule.Step != "" {
		text = "Step " + rule.Step + ": " + text
	}
	switch rule.Then {
	case policy.Read:
		text += " passes as a read, with no approval"
	case policy.Allow:
		text += " is sent with no approval"
	case policy.Approve:
		if rule.ApprovedWith != "" {
			text += " goes under the approval of " + rule.ApprovedWith + ", until that expires"
			break
		}
		text += " waits for a person's approval"
	default:
		return text + " is denied."
	}
	if len(rule.Once.Per) > 0 {
		text += ", once for each " + strings.Join(rule.Once.Per, " and ")
	} else if rule.Once.On {
		text += ", once"
	}
	if len(rule.Require) > 0 {
		text += ". It is denied unless " + rule.Require.String()
	}
	if len(rule.Ignore) > 0 {
		text += ". These may change after approval: " + strings.Join(rule.Ignore, ", ")
	}
	return text + "."
}

func explainExpressions(rule policy.Rule) (lines []string) {
	for _, let := range rule.Let {
		lines = append(lines, "Here "+let.Name+" is "+let.Expr.String())
	}
	for i := range rule.Check {
		lines = append(lines, "It is denied unless "+rule.Check[i].String())
	}
	for _, show := range rule.Show {
		lines = append(lines, "The approver reads "+show.Expr.String()+" as "+op.Quote(show.Name))
	}
	for _, keep := range rule.Keep {
		lines = append(lines, "It keeps "+keep.Expr.String()+" as kept."+keep.Name)
	}
	if rule.ApprovedWith != "" {
		lines = append(lines, "If the policy itself holds it, only a trusted task spares it a second approval.")
	}
	return lines
}
