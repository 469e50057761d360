package task

import (
	"net/url"
	"regexp"
	"strings"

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

// captures returns the named captures of the first match, or nil. A match may
// span lines and cells, as the text is also tried with each run of spaces as one.
func captures(pattern, text string) map[string]string {
	re, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return nil
	}
	match := re.FindStringSubmatch(text)
	if match == nil {
		match = re.FindStringSubmatch(strings.Join(strings.Fields(text), " "))
	}
	if composed := norm.NFC.String(
		pattern,
	); match == nil &&
		composed != pattern { // some editors save an accent as two characters
		return captures(composed, text)
	} else if match == nil {
		return nil
	}
	named := map[string]string{}
	for i, name := range re.SubexpNames() {
		if name != "" && named[name] == "" {
			named[name] = match[i]
		}
	}
	return named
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
	}
	return nil
}

func (f *filler) done(d Done, start string) *Done {
	if d.Helper != "" {
		return &d
	}
	for _, field := range []struct {
		name    string
		pattern *string
	}{{"text", &d.Text}, {"absent", &d.Absent}} {
		at := f.task.at("done", field.name)
		if *field.pattern = f.pattern(at, *field.pattern); captures(*field.pattern, "") != nil {
			f.fail(
				at.Errorf("done.%s matches an empty page, so it proves nothing", field.name).
					WithHint("Match words that the site shows only in that case"),
			)
		}
	}
	if d.At == Landed {
		return &d
	}
	at := f.task.at("done", "at")
	whole := absolute(d.At)
	if d.At = f.url(at, d.At); whole {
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
