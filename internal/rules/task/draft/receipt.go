package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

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
