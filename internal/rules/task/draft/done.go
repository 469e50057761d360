package draft

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
)

// anyName stands in a pattern for a text of some line.
const anyName = ".+?"

// Page is the one that the person looked at last.
type Page struct{ URL, Text string }

// receipt is a transaction's done. Its text is "" if the page proves nothing.
type receipt struct{ at, text string }

// findReceipt may add to what the steps keep. A pattern is drafted only if it or its address
// names the record, since any other would be met by someone else's.
func (t *transaction) findReceipt(page Page) receipt {
	at, isOwn := t.ownAddress(address(page.URL))
	landed := !isOwn && t.steps[len(t.steps)-1].Location != ""
	if landed {
		at = task.Landed
	}
	lines, rows := t.passages(page.Text)
	for i, line := range slices.Concat(lines, rows) {
		isRow := i >= len(lines)
		isPlain := len(line) <= 300 && !isMasked(line) && utf8.ValidString(line) && !strings.HasPrefix(line, task.Blank)
		if !isPlain || len(t.steps) > 1 && !t.saysDone(line) {
			continue
		}
		pattern, hasKey, hasID := t.pattern(line)
		if hasKey && len(t.steps) > 1 && strings.Contains(pattern, anyName) { // it could reach another row's state
			continue
		}
		isStatus := hasWord(line, "status", "state") && len(strings.Fields(line)) <= 3 && t.saysDone(line)
		// A search may repeat the key whether or not it found anything, so that needs more of the record beside it.
		isRecord := hasKey && (landed || strings.Count(pattern, "{{") > 1)
		if isRecord || (isOwn || landed || hasKey) && hasID && !isRow || (isOwn || landed) && isStatus {
			return receipt{at, pattern}
		}
	}
	return receipt{at: at}
}

// passages lists a page's lines, and the rest of a row that has the key in a cell, one cell longer each time.
func (t *transaction) passages(text string) (lines, rows []string) {
	const maxCells = 16
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	if t.key() == nil || !slices.Contains(lines, t.key().example) {
		return lines, nil
	}
	row := lines[slices.Index(lines, t.key().example):]
	for cells := 2; cells <= min(len(row), maxCells); cells++ {
		rows = append(rows, strings.Join(row[:cells], " "))
	}
	return lines, rows
}

// ownAddress puts the key, or else a kept value, where an address has it.
func (t *transaction) ownAddress(at string) (_ string, isOwn bool) {
	if key := t.key(); key != nil { // as in a search's JSON
		before, after, found := strings.Cut(at, "%22"+url.PathEscape(key.example)+"%22")
		if found {
			return before + "%22{{" + key.input + "}}%22" + after, true
		}
	}
	origin := strings.Index(at, "//") + len("//")
	parts := regexp.MustCompile(`[/=]([^/?&=#;]+)`).FindAllStringSubmatchIndex(at[min(origin, len(at)):], -1)
	for _, part := range slices.Backward(parts) {
		from, to := origin+part[2], origin+part[3]
		value, _ := url.QueryUnescape(at[from:to]) // what does not decode is no value of ours
		if key := t.key(); key != nil && key.example == value {
			return at[:from] + "{{" + key.input + "}}" + at[to:], true
		}
		if s, n := t.origin(value); n != nil {
			return at[:from] + "{{kept." + t.keep(s, n).name + "}}" + at[to:], true
		}
	}
	return at, false
}

// saysDone reports whether a line could not as well have been there before the last step.
func (t *transaction) saysDone(line string) bool {
	const states = "confirmed processing approved posted submitted released completed paid booked placed"
	isPast := func(word string, s *step) bool {
		return strings.HasPrefix(word, strings.TrimSuffix(s.name, "e")) && strings.HasSuffix(word, "ed")
	}
	last := len(t.steps) - 1
	return slices.ContainsFunc(fields.Words(line), func(word string) bool {
		ofEarlier := slices.ContainsFunc(t.steps[:last], func(s *step) bool { return isPast(word, s) })
		return isPast(word, t.steps[last]) || slices.Contains(strings.Fields(states), word) && !ofEarlier
	})
}

// pattern matches a line as it would read for other inputs.
func (t *transaction) pattern(line string) (pattern string, hasKey, hasID bool) {
	stands := map[string]string{}
	for _, s := range t.steps {
		for _, b := range s.bound {
			if b.inLine && !b.isNumber() {
				stands[b.example] = anyName
			} else if !b.isNumber() {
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
			stand, hasKey = wholeWord(text, stand), true
		} else if id != nil && !hasID {
			stand, hasID = `(?P<number>\S+)`, true
		}
		pattern, end = pattern+regexp.QuoteMeta(line[end:at[0]])+stand, at[1]
	}
	return pattern + regexp.QuoteMeta(line[end:]), hasKey, hasID
}

// wholeWord keeps the key A-1 from being found in A-17.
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
		d.add("  at: %s  # the page that was looked at last", op.Quote(d.receipt.at))
	case slices.ContainsFunc(d.Writes, func(w Write) bool { return kindOf(w) == effect }):
		d.add("  at: landed  # the page that the write led to. " +
			"A page that looks the record up is better: it can be asked after a lost reply")
	default:
		d.add("  at: %s", op.Quote(address(cmp.Or(d.Last, d.First))))
	}
	if d.receipt.text == "" {
		d.add("  text: %s", blank(`a pattern that the page shows only once it is done, such as Order (?P<number>\d+)`))
	} else {
		d.add("  text: %s  # it must not show before the last step", op.Quote(d.receipt.text))
	}
	d.add("  # absent: what that page shows when nothing was committed")
	if d.transaction != nil && len(d.transaction.steps) > 1 {
		d.add("  # partly: {%s: what it shows after that step alone}", d.transaction.steps[0].name)
	}
}
