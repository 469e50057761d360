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
	// Refused is a pattern by which the page that a write led to says that the site did not act on it.
	Refused string `yaml:"refused"`
	// Within is how long the site may take to list a record. See Task.Within.
	Within time.Duration `yaml:"within"`
}

// Finding is what a page says about the task.
type Finding string

// The findings.
const (
	Found   Finding = "receipt"
	Absent  Finding = "absent"
	Neither Finding = "neither" // also a page that shows both
)

// Judge reads a page's text by a bound Done. The receipt is nil unless the finding is Found.
func (d *Done) Judge(pageText string) (finding Finding, receipt map[string]string) {
	receipt = captures(d.Text, pageText)
	switch absent := captures(d.Absent, pageText) != nil; {
	case receipt != nil && !absent:
		return Found, receipt
	case receipt == nil && absent:
		return Absent, nil
	}
	return Neither, nil
}

// OtherReceipts lists the receipts on a page that differ from its first.
func (d *Done) OtherReceipts(pageText string) (others []map[string]string) {
	const maxMatches = 20
	var seen []map[string]string
	for _, m := range matches(d.Text, pageText, maxMatches) {
		if !slices.ContainsFunc(seen, func(other map[string]string) bool { return maps.Equal(other, m.named) }) {
			seen = append(seen, m.named)
		}
	}
	if len(seen) < 2 {
		return nil
	}
	return seen[1:]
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
	case d.Helper != "" && d.At+d.Text+d.Absent != "":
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
	for _, field := range []struct {
		name    string
		pattern *string
	}{{"text", &d.Text}, {"absent", &d.Absent}, {"refused", &d.Refused}} {
		if *field.pattern == "" {
			continue
		}
		at := f.task.at("done", field.name)
		*field.pattern = f.pattern(at, *field.pattern)
		if captures(*field.pattern, "") != nil {
			f.fail(at.Errorf("done.%s matches an empty page, so it proves nothing", field.name).
				WithHint("Match words that the site shows only in that case"))
		}
	}
	if d.At == Landed || d.Helper != "" {
		return &d
	}
	at := f.task.at("done", "at")
	whole := absolute(d.At)
	d.At = f.url(at, d.At)
	if whole {
		return &d
	}
	base, err := url.Parse(start)
	if err == nil {
		base, err = base.Parse(d.At)
	}
	if err != nil {
		f.fail(at.Errorf("done.at is not a URL or a path from start"))
		return &d
	}
	d.At = base.String()
	from, _ := policy.ParseOrigin(start)
	if to, _ := policy.ParseOrigin(d.At); to != from {
		f.fail(at.Errorf("done.at leaves the origin of start").WithHint("Write it as a whole URL"))
	}
	return &d
}
