package draft

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"belay/internal/rules/task"
)

// doneAddress is a page's address as it will be for other records.
type doneAddress struct {
	template string
	isOwn    bool // it names the record
	landed   bool // it does not, and the last step led to a page
	kept     *kept
}

// keptSlot stands in a template for a value that is not kept until the address is chosen.
const keptSlot = "{{kept}}"

// ownAddress puts the key, or else a kept value, where an address has it.
func (t *transaction) ownAddress(at string) doneAddress {
	if key := t.key(); key != nil { // as in a search's JSON, where it may have wildcards around it
		spelled := regexp.QuoteMeta(url.PathEscape(key.example))
		quoted := regexp.MustCompile(`%22(?:%25|\*)?(` + spelled + `)(?:%25|\*)?%22`)
		if found := quoted.FindStringSubmatchIndex(at); found != nil {
			return doneAddress{template: at[:found[2]] + "{{" + key.input + "}}" + at[found[3]:], isOwn: true}
		}
	}
	origin := strings.Index(at, "//") + len("//")
	parts := regexp.MustCompile(`[/=]([^/?&=#;]+)`).FindAllStringSubmatchIndex(at[min(origin, len(at)):], -1)
	var byID doneAddress
	for _, part := range slices.Backward(parts) {
		from, to := origin+part[2], origin+part[3]
		value, _ := url.QueryUnescape(at[from:to]) // what does not decode is no value of ours
		if key := t.key(); key != nil && key.example == value {
			return doneAddress{template: at[:from] + "{{" + key.input + "}}" + at[to:], isOwn: true}
		}
		isPaging := regexp.MustCompile(`(?i)[?&;](page|p|limit|offset|size)=$`).MatchString(at[:from])
		if s, n := t.origin(value); n != nil && !byID.isOwn && !isPaging {
			byID = doneAddress{template: at[:from] + keptSlot + at[to:], isOwn: true, kept: &kept{node: n, by: s}}
		}
	}
	return cmp.Or(byID, doneAddress{template: at, landed: t.steps[len(t.steps)-1].Location != ""})
}

// spell is the address as done.at. It has a step keep what that needs.
func (t *transaction) spell(at doneAddress) string {
	switch {
	case at.landed:
		return task.Landed
	case at.kept != nil:
		return strings.Replace(at.template, keptSlot, "{{kept."+t.keep(at.kept.by, at.kept.node).name+"}}", 1)
	}
	return at.template
}

// withoutAnchor drops a place in a page, such as #comment-7, which another record's page does not have.
func withoutAnchor(address string) string {
	return regexp.MustCompile(`#[A-Za-z][A-Za-z_-]*\d+$`).ReplaceAllString(address, "")
}
