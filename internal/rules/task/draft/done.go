package draft

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/rules/task"
)

const (
	// anyName stands in a pattern for a text of some line.
	anyName = ".+?"
	// numberCapture stands for the number that the site gave the record.
	numberCapture = `(?P<number>\S+)`
)

// maxCandidates is how many pages are tried for a done. Each is loaded again.
const maxCandidates = 3

// receipt is a transaction's done. Its text is "" if the page proves nothing.
type receipt struct {
	at, text string
	fields   bool
	partly   []string // for each step but the last, or for none

	absent       string
	absentIsSure bool
}

// findReceipt tries the pages that were seen since the last step, the latest first. It may add to what the steps keep.
func (d *drafter) findReceipt() receipt {
	t := d.transaction
	last := Look{Page: Page{cmp.Or(d.Page.URL, d.Last, d.First), d.Page.Text}}
	var tried []string
	for _, page := range append([]Look{last}, d.looksAfter(len(t.steps)-1)...) {
		page.URL = withoutAnchor(page.URL)
		at := t.ownAddress(address(page.URL))
		if slices.Contains(tried, page.URL) || len(tried) == maxCandidates || len(tried) > 0 && !at.isOwn {
			continue
		}
		tried = append(tried, page.URL)
		if r := d.receiptFrom(page, at); r.text != "" {
			r.at = t.spell(at)
			return r
		}
	}
	return receipt{at: t.spell(t.ownAddress(address(withoutAnchor(last.URL))))}
}

// withoutAnchor drops a place in a page, such as #comment-7, which another record's page does not have.
func withoutAnchor(address string) string {
	return regexp.MustCompile(`#[A-Za-z][A-Za-z_-]*\d+$`).ReplaceAllString(address, "")
}

// receiptFrom reads a page as a run would get it: a tab or a message that the person saw may not be in its address.
func (d *drafter) receiptFrom(page Look, at doneAddress) receipt {
	if d.Load != nil && !at.landed {
		if loaded := d.Load(address(page.URL)); loaded.Text != "" {
			page.Text, page.Fields = loaded.Text, loaded.Fields
		}
	}
	r := d.textReceipt(page, at)
	if r.text == "" && at.isOwn {
		r = d.formReceipt(page, at.kept != nil)
	}
	if r.text == "" && at.isOwn {
		r = d.changeReceipt(page)
	}
	if r.text != "" {
		r.absent = d.absent(page, at.template)
		r.absentIsSure = d.listsEveryState(r, page)
	}
	return r
}

func isPlain(line string) bool {
	return len(line) <= 300 && !isMasked(line) && utf8.ValidString(line) && !strings.HasPrefix(line, task.Blank)
}

// textReceipt drafts a pattern only if it or its address names the record, since any other would be met by
// someone else's.
func (d *drafter) textReceipt(page Look, at doneAddress) receipt {
	t := d.transaction
	lines, rows := t.passages(page.Text)
	for i, line := range slices.Concat(lines, rows) {
		isRow, state := i >= len(lines), t.doneWord(line)
		if !isPlain(line) || len(t.steps) > 1 && state == "" {
			continue
		}
		pattern, hasKey, hasID := t.pattern(line)
		if hasKey && len(t.steps) > 1 && strings.Contains(pattern, anyName) { // it could reach another row's state
			continue
		}
		isStatus := hasWord(line, "status", "state") && len(strings.Fields(line)) <= 3 && state != ""
		// A search may repeat the key whether or not it found anything, so that needs more of the record beside it.
		isRecord := hasKey && (at.landed || strings.Count(pattern, "{{") > 1)
		isItsPage := at.isOwn || at.landed
		if isRecord || (isItsPage || hasKey) && hasID && !isRow || isItsPage && isStatus {
			return receipt{text: pattern, partly: d.partly(pattern, state)}
		}
	}
	return receipt{}
}

// passages lists a page's lines, and the rest of a row that has the key in a cell, one cell longer each time.
func (t *transaction) passages(text string) (lines, rows []string) {
	const maxCells = 16
	lines = linesIn(text)
	if t.key() == nil || !slices.Contains(lines, t.key().example) {
		return lines, nil
	}
	row := lines[slices.Index(lines, t.key().example):]
	for cells := 2; cells <= min(len(row), maxCells); cells++ {
		rows = append(rows, strings.Join(row[:cells], " "))
	}
	return lines, rows
}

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

// doneWord is the word of a line that could not as well have been there before the last step, or "".
func (t *transaction) doneWord(line string) string {
	const states = "confirmed processing approved posted submitted released completed paid booked placed"
	isPast := func(word string, s *step) bool {
		return strings.HasPrefix(word, strings.TrimSuffix(s.name, "e")) && strings.HasSuffix(word, "ed")
	}
	last := len(t.steps) - 1
	for _, written := range regexp.MustCompile(`\pL+`).FindAllString(line, -1) {
		word := strings.ToLower(written)
		ofEarlier := slices.ContainsFunc(t.steps[:last], func(s *step) bool { return isPast(word, s) })
		if isPast(word, t.steps[last]) || slices.Contains(strings.Fields(states), word) && !ofEarlier {
			return written
		}
	}
	return ""
}

// pattern matches a line as it would read for other inputs.
func (t *transaction) pattern(line string) (pattern string, hasKey, hasID bool) {
	stands := map[string]string{}
	for _, s := range t.steps {
		for _, b := range s.bound {
			if b.inLine && !b.isNumber() {
				stands[b.example] = anyName
			} else if !b.isNumber() && b.dateAs == "" { // a page spells a date its own way
				stands[b.example] = "{{" + b.input + "}}"
			}
		}
	}
	var choices []string
	for text := range stands {
		if text != "" && utf8.ValidString(text) {
			choices = append(choices, regexp.QuoteMeta(text))
		}
	}
	slices.SortFunc(choices, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	varying := regexp.MustCompile(strings.Join(append(choices, `[\w-]*\d(?:[\w.,:/-]*\w)?`), "|"))
	end := 0
	for _, at := range varying.FindAllStringIndex(line, -1) {
		text := line[at[0]:at[1]]
		_, id := t.origin(text)
		stand := cmp.Or(stands[text], `\S+`)
		if key := t.key(); key != nil && key.example == text {
			stand, hasKey = wholeKey(key, stand), true
		} else if id != nil && !hasID {
			stand, hasID = numberCapture, true
		}
		pattern, end = pattern+regexp.QuoteMeta(line[end:at[0]])+stand, at[1]
	}
	return pattern + regexp.QuoteMeta(line[end:]), hasKey, hasID
}

// wholeKey keeps the key A-1 from being found in A-17. A title may as well end in a sign, which has no edge.
func wholeKey(key *binding, pattern string) string {
	if strings.Contains(key.example, " ") {
		return pattern
	}
	return wholeWord(key.example, pattern)
}

func wholeWord(example, pattern string) string {
	if regexp.MustCompile(`^\w(.*\w)?$`).MatchString(example) {
		return `\b` + pattern + `\b`
	}
	return pattern
}

func (d *drafter) done() {
	d.add("done:  # belay loads this itself, to ask the site")
	switch {
	case d.receipt.at != "":
		if strings.Contains(d.receipt.at, "{{kept.") {
			d.add("  # An address with the key would be better: it can be asked after the reply with the id is lost.")
		}
		d.add("  at: %s", op.Quote(d.receipt.at))
	case slices.ContainsFunc(d.Writes, func(w Write) bool { return kindOf(w) == effect }):
		d.add("  at: landed  # the page that the write led to. " +
			"A page that looks the record up is better: it can be asked after a lost reply")
	default:
		d.add("  at: %s", op.Quote(address(cmp.Or(d.Last, d.First))))
	}
	if d.receipt.fields {
		d.add("  fields: true  # the patterns also see each field, as a line Label: value")
	}
	if d.receipt.text == "" {
		d.add("  text: %s", blank(`a pattern that the page shows only once it is done, such as Order (?P<number>\d+)`))
	} else {
		d.add("  text: %s  # it must not show before the last step", op.Quote(d.receipt.text))
	}
	d.absentLine()
	d.partlyLines()
}

func (d *drafter) absentLine() {
	switch r := d.receipt; {
	case strings.Contains(r.at, "{{kept."): // there is no such page until there is a record
	case r.absent == "":
		d.add("  # absent: what that page shows when nothing was committed")
	case r.absentIsSure:
		d.add("  absent: %s  # it showed this for a key that has no record", op.Quote(r.absent))
	default:
		d.add("  # absent: %s  # use this if that page also lists a record after %s alone", op.Quote(r.absent),
			d.transaction.steps[0].name)
	}
}

func (d *drafter) partlyLines() {
	if len(d.receipt.partly) > 0 {
		d.add("  partly:  # as the record read after each step")
	} else if d.transaction != nil && len(d.transaction.steps) > 1 {
		d.add("  # partly: {%s: what it shows after that step alone}", d.transaction.steps[0].name)
	}
	for i, pattern := range d.receipt.partly {
		d.add("    %s: %s", d.transaction.steps[i].name, op.Quote(pattern))
	}
}
