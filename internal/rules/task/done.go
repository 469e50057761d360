package task

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"belay/internal/rules/policy"
)

// Landed, as Done.At, is the page that the write led to.
const Landed = "landed"

// Done is how belay asks the site whether the task is done: by a page or by a helper.
type Done struct {
	At     string `yaml:"at"`     // once bound, a whole URL or Landed
	Text   string `yaml:"text"`   // a pattern; its named captures are the receipt
	Absent string `yaml:"absent"` // a pattern that proves that nothing was committed
	Helper string `yaml:"helper"`
	// Fields adds to the page's text a line "Label: value" for each field.
	Fields bool `yaml:"fields"`
	// Refused is a pattern by which the page that a write led to says that the site did not act on it.
	Refused string `yaml:"refused"`
	// Partly has, for a step, the pattern which shows that it and those before it have happened, and no later one.
	Partly map[string]string `yaml:"partly"`
	// Within is how long the site may take to list a record. See Task.Within.
	Within time.Duration `yaml:"within"`
}

// Finding is what a page says about the task.
type Finding string

// The findings.
const (
	Found   Finding = "receipt"
	Absent  Finding = "absent"
	Partly  Finding = "partly"
	Neither Finding = "neither" // also a page that shows both
)

// Judge reads a page's text by a bound Done. The receipt is nil unless the finding is Found.
func (d *Done) Judge(pageText string) (finding Finding, receipt map[string]string) {
	receipt, absent := d.match(pageText)
	switch {
	case receipt != nil && !absent:
		return Found, receipt
	case receipt == nil && absent:
		return Absent, nil
	}
	return Neither, nil
}

// Reading is what a page or a helper says about the task.
type Reading struct {
	Finding  Finding
	Step     string            // for Partly, the latest that has happened
	Captures map[string]string // the receipt, or what Partly keeps
}

// Read is Judge for a bound task, whose page may also show that only some steps have happened.
// A page that shows two such records, or one beside absent, says nothing.
func (t *Task) Read(pageText string) Reading {
	finding, receipt := t.Done.Judge(pageText)
	if finding == Found || captures(t.Done.Text, pageText) != nil {
		return Reading{Finding: finding, Captures: receipt}
	}
	for _, step := range slices.Backward(t.Steps()) {
		found := distinctCaptures(t.Done.Partly[step], pageText)
		switch {
		case len(found) == 0:
		case len(found) > 1 || finding == Absent:
			return Reading{Finding: Neither}
		default:
			return Reading{Finding: Partly, Step: step, Captures: found[0]}
		}
	}
	return Reading{Finding: finding}
}

// ShowsBoth reports whether a page has the receipt and also says that there is none.
func (d *Done) ShowsBoth(pageText string) bool {
	receipt, absent := d.match(pageText)
	return receipt != nil && absent
}

func (d *Done) match(pageText string) (receipt map[string]string, absent bool) {
	return captures(d.Text, pageText), captures(d.Absent, pageText) != nil
}

// OtherReceipts lists the receipts on a page that differ from its first.
func (d *Done) OtherReceipts(pageText string) []map[string]string {
	if all := distinctCaptures(d.Text, pageText); len(all) > 1 {
		return all[1:]
	}
	return nil
}

func distinctCaptures(pattern, text string) (seen []map[string]string) {
	const maxMatches = 20
	for _, m := range matches(pattern, text, maxMatches) {
		if !slices.ContainsFunc(seen, func(other map[string]string) bool { return maps.Equal(other, m.named) }) {
			seen = append(seen, m.named)
		}
	}
	return seen
}

// RefusalWords is the part of a text that Refused matches, or "".
func (d *Done) RefusalWords(text string) string {
	if found := matches(d.Refused, text, 1); len(found) > 0 {
		return found[0].whole
	}
	return ""
}

// Refusal is RefusalWords for a page that does not also show the receipt.
func (d *Done) Refusal(pageText string) string {
	if captures(d.Text, pageText) != nil {
		return ""
	}
	return d.RefusalWords(pageText)
}

// Within is how long after a write the site may still come to list it, under a policy whose recovery.wait is wait.
func (t *Task) Within(wait time.Duration, trusted bool) time.Duration {
	switch {
	case t.root.Get("done").Get("within") == nil:
		return wait
	case trusted:
		return t.Done.Within
	}
	return max(wait, t.Done.Within)
}

// CheckWithin refuses a done.within that only a trusted task may have.
func (t *Task) CheckWithin(wait time.Duration, trusted bool) error {
	if t.Within(wait, true) == t.Within(wait, trusted) {
		return nil
	}
	return t.at("done", "within").
		Errorf("done.within is %s, and only a trusted task may set it below the policy's recovery.wait of %s",
			t.Done.Within, wait).
		WithHint("Raise it or leave it out, or have the operator run belay task trust")
}

type match struct {
	whole string
	named map[string]string
}

// captures returns the named captures of the first match, or nil.
func captures(pattern, text string) map[string]string {
	if found := matches(pattern, text, 1); len(found) > 0 {
		return found[0].named
	}
	return nil
}

// matches finds up to limit matches. One may span lines and cells, as the text is also
// tried with each run of spaces as one.
func matches(pattern, text string, limit int) (found []match) {
	re, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return nil
	}
	all := re.FindAllStringSubmatch(text, limit)
	if all == nil {
		all = re.FindAllStringSubmatch(strings.Join(strings.Fields(text), " "), limit)
	}
	composed := norm.NFC.String(pattern) // some editors save an accent as two characters
	if all == nil && composed != pattern {
		return matches(composed, text, limit)
	}
	for _, groups := range all {
		m := match{whole: groups[0], named: map[string]string{}}
		for i, name := range re.SubexpNames() {
			if name != "" && m.named[name] == "" {
				m.named[name] = groups[i]
			}
		}
		found = append(found, m)
	}
	return found
}

func (t *Task) checkDone() error {
	d, at := t.Done, t.at("done")
	switch {
	case d == nil:
		for i, rule := range t.Writes {
			if rule.Once.On {
				return items(t.at("writes"))[i].Errorf("a once write needs done, to ask the site whether it happened").
					WithHint("Add done: {at: PAGE, text: PATTERN}")
			}
		}
	case d.Helper != "" && (d.At+d.Text+d.Absent != "" || len(d.Partly) > 0 || d.Fields):
		return at.Errorf("done has both a helper and a page").WithHint("Keep helper, or keep at, text and absent")
	case d.Helper == "" && (d.At == "" || d.Text == ""):
		return at.Errorf("done needs at and text, or a helper").
			WithHint("at is the page to load, and text is the pattern that proves the task done")
	case d.Refused == "" && at.Get("refused") != nil:
		return at.Get("refused").Errorf("done.refused is empty").
			WithHint("Match words that the site shows only when it refuses")
	case d.Refused != "" && d.Refused == d.Text:
		return at.Get("refused").Errorf("done.refused is the same as done.text").
			WithHint("Match words that the site shows only when it refuses")
	}
	return nil
}

func (f *filler) done(d Done, start string) *Done {
	d.Text, d.Absent = f.donePattern(d.Text, "text"), f.donePattern(d.Absent, "absent")
	d.Refused, d.Partly = f.donePattern(d.Refused, "refused"), maps.Clone(d.Partly)
	for step, pattern := range d.Partly {
		d.Partly[step] = f.donePattern(pattern, "partly", step)
	}
	if d.At == Landed || d.Helper != "" {
		return &d
	}
	at := f.task.at("done", "at")
	whole := absolute(d.At)
	withKept := f.withKept()
	d.At = withKept.url(at, d.At)
	f.fail(withKept.err)
	if whole {
		return &d
	}
	// The fragment stays as written: url would undo its escapes if it had one character that needs another.
	path, fragment, hasFragment := strings.Cut(d.At, "#")
	start, _, _ = strings.Cut(start, "#")
	base, err := url.Parse(start)
	if err == nil {
		base, err = base.Parse(path)
	}
	if err != nil {
		f.fail(at.Errorf("done.at is not a URL or a path from start"))
		return &d
	}
	d.At = base.String()
	if hasFragment {
		d.At += "#" + fragment
	}
	from, _ := policy.ParseOrigin(start)
	if to, _ := policy.ParseOrigin(d.At); to != from {
		f.fail(at.Errorf("done.at leaves the origin of start").WithHint("Write it as a whole URL"))
	}
	return &d
}

func (f *filler) donePattern(template string, path ...string) string {
	if template == "" {
		return ""
	}
	path = append([]string{"done"}, path...)
	at := f.task.at(path...)
	pattern := f.pattern(at, template)
	if captures(pattern, "") != nil {
		f.fail(at.Errorf("%s matches an empty page, so it proves nothing", strings.Join(path, ".")).
			WithHint("Match words that the site shows only in that case"))
	}
	return pattern
}
