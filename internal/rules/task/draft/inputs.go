package draft

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"belay/internal/rules/policy/fields"
)

// How says how a text was entered.
type How int

// The ways to enter a text.
const (
	Typed   How = iota
	Chosen      // in a select, or among what typing offered
	Clicked     // it is only the name of a control
)

// Entry is a text that was entered, with the label of its field.
type Entry struct {
	Text, Label string
	How         How
}

// slot is one value of a write, or the same value of each of its lines.
type slot struct {
	code   string // from line, for a value of each line
	nodes  []*node
	inLine bool
}

func (s *slot) name() string { return s.nodes[0].name() }

// binding says that a slot holds what was entered in some field.
type binding struct {
	*slot
	label   string
	example string
	score   int
	source  *source // if the slot holds the id of what was entered
	dateAs  string  // if it holds a date that was typed otherwise: that date's parts, in the order typed
	divider string  // of those parts

	input string
	kind  string // of the names
}

const (
	// lineVariable stands for one line in an expression.
	lineVariable = "line"
	// byName is the least score of a binding whose field and label have a word in common.
	byName = 10
)

func isQuantity(name string) bool { return hasWord(name, "quantity", "qty", "hours", "units") }
func isPrice(name string) bool    { return hasWord(name, "price", "rate", "cost") }
func isAmount(name string) bool   { return hasWord(name, "total", "subtotal", "amount", "sum") }

func (b *binding) says(is func(string) bool) bool { return is(b.name()) || is(b.label) }

// isNumber tells a number from an identifier made of digits.
func (b *binding) isNumber() bool {
	first := b.nodes[0]
	if b.source != nil || b.dateAs != "" || slices.ContainsFunc(b.nodes, func(n *node) bool { return !n.isNumber() }) {
		return false
	}
	return first.Kind == fields.Literal || first.isWrapped() || strings.Contains(first.Text, ".") ||
		b.says(isQuantity) || b.says(isPrice) || b.says(isAmount)
}

// linesOf finds the list of objects that holds the most of what was typed, or nil.
// A list of one is as often a wrapper, and so needs a quantity. Flat fields need two
// columns, or address1 and address2 would be lines.
func (d *drafter) linesOf(body *node) (lines *node) {
	most := 0
	for _, list := range append(body.walk(), d.flatLists(body)...) {
		if !list.isRecords() {
			continue
		}
		typed, listed, counted := 0, 0, false
		for _, s := range lineSlots(list) {
			if slices.ContainsFunc(d.Entries, func(e Entry) bool { return holds(s.nodes[0], e) }) {
				typed++
				counted = counted || isQuantity(s.name())
			} else if slices.ContainsFunc(d.listedIDs, func(l listing) bool { return l.id == s.nodes[0].Text }) {
				listed++
			}
		}
		isLines := (counted || len(list.parts) > 1) && (list.table == nil || typed+listed > 1)
		if cells := typed * len(list.parts); isLines && cells > most {
			lines, most = list, cells
		}
	}
	if lines != nil && lines.table != nil {
		body.adopt(lines)
	}
	return lines
}

func isSlot(n *node) bool {
	_, date := n.date("")
	return n.isValue() || date != nil
}

// lineSlots lists the values that every line has, outside any list of its own.
func lineSlots(lines *node) (slots []*slot) {
	first := lines.parts[0]
	for _, n := range first.walk() {
		if !isSlot(n) || slices.ContainsFunc(listsAbove(n), func(list *node) bool { return list.within(first) }) {
			continue
		}
		path := n.code[len(first.code):]
		s := &slot{code: lineVariable + path, inLine: true}
		for _, line := range lines.parts {
			if same := line.find(line.code + path); same != nil {
				s.nodes = append(s.nodes, same)
			}
		}
		if len(s.nodes) == len(lines.parts) {
			slots = append(slots, s)
		}
	}
	return slots
}

func listsAbove(n *node) (lists []*node) {
	for above := n.parent; above != nil; above = above.parent {
		if above.Kind == fields.List {
			lists = append(lists, above)
		}
	}
	slices.Reverse(lists)
	return lists
}

func holds(n *node, e Entry) bool {
	return e.How != Clicked && n.isValue() && fields.Same(n.Text, e.Text)
}

// likeness is 0 for names with no word in common, and otherwise higher the more alike they are.
func likeness(name, other string) int {
	singular := func(text string) (words []string) {
		for _, word := range fields.Words(text) {
			if word != "id" {
				words = append(words, strings.TrimSuffix(word, "s"))
			}
		}
		return distinct(words)
	}
	words, others := singular(name), singular(other)
	shared := 0
	for _, word := range words {
		abbreviates := func(long string) bool { return len(word) >= 3 && strings.HasPrefix(long, word) }
		if slices.Contains(others, word) || slices.ContainsFunc(others, abbreviates) {
			shared++
		}
	}
	if shared == 0 {
		return 0
	}
	return byName + byName*shared/max(len(words), len(others))
}

// readings lists each way in which a slot could hold what was entered.
func (d *drafter) readings(s *slot, sent Write) (all []*binding) {
	consider := func(b *binding, matches func(*node) bool) {
		if b.score == 0 && s.nodes[0].isAmongIDs() {
			return
		}
		if b.score > 0 || !slices.ContainsFunc(s.nodes, func(n *node) bool { return !matches(n) }) {
			all = append(all, b)
		}
	}
	for _, e := range d.Entries {
		b := &binding{slot: s, label: e.Label, example: e.Text, score: likeness(s.name(), e.Label)}
		if slices.ContainsFunc(s.nodes, func(n *node) bool { return holds(n, e) }) {
			consider(b, func(n *node) bool {
				return slices.ContainsFunc(d.Entries, func(o Entry) bool { return o.Label == e.Label && holds(n, o) })
			})
		} else if b.readDate(e) {
			all = append(all, b)
		}
	}
	for _, l := range d.listedIDs {
		if l.id != s.nodes[0].Text || l.at.After(sent.At) {
			continue
		}
		l.source = l.source.of(s)
		score := max(likeness(s.name(), l.entry.Label), likeness(s.name(), l.source.about()))
		if score > 0 { // an id is a better reading than a typed number that happens to equal it
			score += byName + likeness(s.name(), l.source.about())
		}
		b := &binding{slot: s, label: l.entry.Label, example: l.entry.Text, score: score, source: &l.source}
		consider(b, func(n *node) bool {
			return slices.ContainsFunc(d.listedIDs,
				func(o listing) bool { return o.source.of(s) == l.source && o.id == n.Text })
		})
	}
	return all
}

// readDate reports whether the slot holds the typed date in another form.
func (b *binding) readDate(e Entry) bool {
	codes, values := b.nodes[0].date(b.code)
	at := strings.IndexAny(e.Text, "/.-")
	if values == nil || at < 0 || e.How != Typed {
		return false
	}
	b.divider = e.Text[at : at+1]
	typed := integers(strings.Split(e.Text, b.divider))
	orders := [][3]int{{0, 1, 2}, {2, 1, 0}, {1, 2, 0}}
	if b.divider == "/" { // where the day could be the month
		slices.Reverse(orders)
	}
	for _, o := range orders {
		if slices.Equal(typed, []int{values[o[0]], values[o[1]], values[o[2]]}) {
			b.dateAs = "[" + codes[o[0]] + ", " + codes[o[1]] + ", " + codes[o[2]] + "]"
			return true
		}
	}
	return false
}

// field identifies what was entered, which one slot at most holds.
func (b *binding) field() string {
	return fmt.Sprint(b.inLine, " ", cmp.Or(b.label, b.example))
}

// bind gives each slot its best reading. Small numbers meet by chance, so one that
// has nothing else for it counts only where no other slot could be meant.
func (d *drafter) bind(slots []*slot, sent Write) (bound []*binding) {
	var all []*binding
	for _, s := range slots {
		all = append(all, d.readings(s, sent)...)
	}
	slices.SortStableFunc(all, func(a, b *binding) int { return b.score - a.score })
	isTaken := func(b *binding) bool {
		return slices.ContainsFunc(bound, func(other *binding) bool {
			ofALine := other.inLine && b.nodes[0].isNumber()
			repeats := b.score == 0 && other.label == b.label && (other.example == b.example || ofALine)
			return other.slot == b.slot || other.field() == b.field() || repeats
		})
	}
	for _, b := range all {
		rivals := func(other *binding) bool {
			return other.slot != b.slot && other.field() == b.field() && !isTaken(other)
		}
		if !isTaken(b) && (b.score > 0 || !b.nodes[0].isNumber() || !slices.ContainsFunc(all, rivals)) {
			bound = append(bound, b)
		}
	}
	slices.SortFunc(bound, func(a, b *binding) int { return slices.Index(slots, a.slot) - slices.Index(slots, b.slot) })
	return bound
}

// nameFrom makes an identifier of the first text that can give one.
func nameFrom(texts ...string) string {
	for _, text := range texts {
		words := slices.DeleteFunc(fields.Words(text), func(word string) bool { return word == "id" || word == "ids" })
		name := strings.Join(words, "_")
		if isIdentifier(name) && len(name) <= 40 && !slices.Contains([]string{"params", "args"}, name) {
			return name
		}
	}
	return "value"
}

// unused is base, with a number after it if that is taken.
func unused(base string, isTaken func(string) bool) string {
	name := base
	for n := 2; isTaken(name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}
