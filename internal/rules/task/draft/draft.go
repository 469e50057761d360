// Package draft writes a task file from one example of the job. It must never take
// for proof a text that the example did not show, let a write through unapproved unless
// it was a sign-in, a read or the page's upkeep, or let what a page said be more than text.
package draft

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/rules/task"
)

const (
	// MaxValue is the longest value of a field that is worth remembering.
	MaxValue = 4000
	// Withheld stands for a longer one.
	Withheld = redact.Mask
)

// Example is a session in which someone did the job once.
type Example struct {
	Traffic
	Entries []Entry
	Page    Page // the one that the person looked at last
	Looks   []Look
	// Load gives a page as a run would get it, or else no text. With none, a page is taken as it was seen.
	Load func(address string) Look

	Secrets  []string // the names of those that were typed
	Accounts []string
}

// Traffic is what a session reached and sent.
type Traffic struct {
	First, Last string   // the addresses of pages
	Origins     []string // of pages, frames and calls
	Assets      []string // of images, scripts and styles
	Writes      []Write
	Replies     []Reply
	Selects     []Select
	Partial     bool // there were more writes
}

// drafter is a task file being written.
type drafter struct {
	Example
	allow  []string
	inputs []input
	lines  []string

	listedIDs   []listing
	transaction *transaction // nil for a plain form
	receipt     receipt
}

type input struct{ name, example string }

func (d *drafter) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func blank(what string) string { return "'" + task.Blank + ": " + what + ">'" }

// Task drafts a task. It is valid once any blanks are filled in, and is refused until then.
func Task(name string, e Example) (string, error) {
	if !regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]{0,79}$`).MatchString(name) {
		return "", op.Invalid(op.CodeBadName, "%s is not a name for a task", op.Quote(op.Clip(name, 80))).
			WithHint("Use letters, digits, - and _")
	}
	allow := append([]string{policy.OriginOf(e.First)}, e.Origins...)
	for _, w := range e.Writes {
		if !w.Tracking {
			allow = append(allow, policy.OriginOf(w.URL))
		}
	}
	d := &drafter{Example: e, allow: distinct(allow)}
	groups := d.groups()
	d.transaction = d.findTransaction(groups)
	goal := ""
	if d.transaction != nil {
		goal = op.Quote(d.transaction.goal())
		d.receipt = d.findReceipt()
	}
	d.rules(groups)
	rules := d.lines
	d.lines = nil
	d.add("# Drafted from one example. Fill in any blank, and loosen or tighten each rule.")
	d.add("version: %d\nname: %s", task.Version, op.Quote(name))
	d.add("goal: %s", cmp.Or(goal, blank("what to do, in a sentence"+d.mention(", with "))))
	d.add("start: %s", op.Quote(address(e.First)))
	d.list("allow", d.allow)
	d.list("assets",
		slices.DeleteFunc(slices.Clone(e.Assets), func(origin string) bool { return slices.Contains(d.allow, origin) }))
	if len(e.Accounts) > 0 {
		d.add("account: %s", accountList(e.Accounts))
	}
	d.declareInputs()
	d.list("secrets", e.Secrets)
	d.lines = append(d.lines, rules...)
	d.done()
	return strings.Join(d.lines, "\n"), nil
}

// mention names the inputs after a lead, if there are any.
func (d *drafter) mention(lead string) (text string) {
	for _, in := range d.inputs {
		text, lead = text+lead+"{{"+in.name+"}}", " "
	}
	return text
}

func (d *drafter) list(name string, items []string) {
	if items = distinct(items); len(items) > 0 {
		d.add("%s: %s", name, flow(items))
	}
}

func (d *drafter) declareInputs() {
	if d.transaction != nil {
		d.declareTransaction()
	}
	if len(d.inputs) == 0 {
		return
	}
	d.add("inputs:  # what was typed, and then sent")
	for _, in := range d.inputs {
		kind := "string"
		if regexp.MustCompile(`^[1-9]\d{0,3}$`).MatchString(in.example) { // more digits are more often an identifier
			kind = "integer"
		}
		d.add("  %s: {type: %s}  # it was %s", op.Quote(in.name), kind, op.Quote(op.Clip(in.example, 60)))
	}
	d.add("key: %s  # one name and key commit once, ever",
		blank("what makes two runs the same job"+d.mention(", from ")))
}

// address is a page's URL with no template in it, and without the parts that held a secret.
func address(raw string) string {
	if parsed, err := url.Parse(raw); err == nil && parsed.User != nil {
		parsed.User = nil
		raw = parsed.String()
	}
	if i := strings.IndexAny(raw, "?#"); i >= 0 && isMasked(raw[i:]) {
		raw = raw[:i]
	}
	return strings.ReplaceAll(raw, "{", "%7B")
}

func isMasked(text string) bool {
	return text == "[masked]" || strings.Contains(text, strings.TrimSuffix(redact.Mask, "]"))
}

func distinct(items []string) (kept []string) {
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func flow(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = op.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func accountList(accounts []string) string {
	if len(accounts) == 1 {
		return op.Quote(accounts[0])
	}
	return flow(accounts)
}
