package snapshot

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	"belay/internal/op"
)

// maxRemoved is how many removed lines are spelled out. What has gone matters less than what has come.
const maxRemoved = 4

const maxGlimpses = 8

// Glimpse is text that showed while an action settled.
type Glimpse struct {
	Text string `json:"text"`
	Gone bool   `json:"gone"`
}

// Diff compares two views. The line of the ref told, which the caller has
// reported itself, is left out if only its value or tick changed.
func Diff(before, after *View, glimpses []Glimpse, told int) Changes {
	d := differ{old: before.linesUnder(after), now: after.Lines, told: told}
	d.oldParent, d.parent = parents(d.old), parents(d.now)
	d.match()
	cutAbove, cutBelow := before.CutAbove || after.CutAbove, before.CutBelow || after.CutBelow
	oldFrom, oldTo := steadyPart(d.old, func(i int) bool { return d.taken[i] }, cutAbove, cutBelow)
	from, to := steadyPart(d.now, func(i int) bool { return d.was[i] >= 0 }, cutAbove, cutBelow)

	c := Changes{view: after, old: d.old, was: d.was}
	d.shown, d.urgent, d.isMoved = tidy(joinRows(d.now)), urgentLines(d.now), d.moved()
	d.depth, d.printedAt = make([]int, len(d.now)), map[int]int{}
	c.all = d.removed(oldFrom, oldTo, after.Layer != 0)
	added := 0
	for i := from; i < to; i++ {
		if d.isNew(i) && !d.now[i].isUnderLayer() {
			added++
		}
	}
	needed := formLines(d.shown)
	for i := from; i < to; i++ {
		changesOf, isJoined := d.changesAt, d.now[i].Cells != nil && d.shown[i].folds != ""
		if isJoined {
			changesOf = d.changesOfRow
		}
		for _, one := range changesOf(i, len(c.all)) {
			one.needed = one.needed && needed[i]
			if d.now[one.at].isUnderLayer() {
				c.behind++
			} else {
				c.all = append(c.all, one)
			}
		}
		if isJoined {
			i = endOf(d.now, i) - 1
		}
	}
	c.all = append(c.all, d.unseen(glimpses)...)
	c.Sweeping = added > 20 && added*10 > len(d.now)*7
	return c.listed()
}

type differ struct {
	old, now          []Line
	oldParent, parent []int
	was               []int  // for each line now, its index before, or -1
	taken             []bool // for each line before, whether it is still there
	told              int

	shown           []Line // the lines now, as they are printed
	urgent, isMoved []bool
	depth           []int       // of what is under each added line, among the added lines
	printedAt       map[int]int // the change that an added line is, or is inside
}

// isNew reports whether line i is there for the first time, or has first come out from under a cover.
func (d *differ) isNew(i int) bool {
	return d.was[i] < 0 || d.old[d.was[i]].Covered && !d.old[d.was[i]].wasSeen
}

// changesAt words what has happened to line i, which is to be change number n.
func (d *differ) changesAt(i, n int) []change {
	line, parent := d.now[i], d.parent[i]
	c := change{at: i, under: -1, urgent: d.urgent[i] && !d.inOldDialog(i), minor: d.isIconOfOldField(i)}
	switch {
	case line.Covered && d.isNew(i):
		return nil
	case d.isNew(i):
		where := d.whereIs(i)
		if above, isInside := d.printedAt[parent]; isInside {
			d.depth[i], d.printedAt[i], c.under, where = d.depth[parent], above, above, ""
		}
		if d.shown[i].folded && !d.isInRow(i) {
			return nil
		}
		c.text, c.added, c.needed = "+ "+indent(d.depth[i])+d.shown[i].String()+where, true, true
		d.depth[i]++
		if !line.isUnderLayer() {
			d.printedAt[i] = n
		}
	case d.isMoved[i] && (parent < 0 || !d.isMoved[parent]):
		c.text = "~ " + d.shown[i].String() + " moved" + d.positionOf(i)
	default:
		old := d.old[d.was[i]]
		words := changeOf(old, line, d.told)
		if words == "" {
			return nil
		}
		c.text, c.needed = "~ "+words+d.whereIs(i), old.Held() != line.Held()
		c.minor = c.minor || line.Name == "" && !isField(line) && strings.Contains(words, " at ") // it has scrolled
	}
	return []change{c}
}

// changesOfRow prints a data row once, unless only a control or two of it have changed.
func (d *differ) changesOfRow(row, n int) []change {
	own := d.changesAt(row, n)
	if len(own) > 0 && (d.isNew(row) || d.isMoved[row]) {
		return own
	}
	for i := row + 1; i < endOf(d.now, row); i++ {
		own = append(own, d.changesAt(i, n+len(own))...)
	}
	isRenamed := d.was[row] >= 0 && d.old[d.was[row]].Name != d.now[row].Name // a covered row may be new
	if len(own) == 0 || len(own) <= 2 && !isRenamed {
		for i := range own {
			own[i].under = -1
		}
		return own
	}
	isUrgent := slices.ContainsFunc(own, func(c change) bool { return c.urgent })
	return []change{{text: "~ " + d.shown[row].String() + d.whereIs(row), at: row, under: -1, urgent: isUrgent}}
}

func (d *differ) isInRow(i int) bool {
	for at := d.parent[i]; at >= 0; at = d.parent[at] {
		if d.now[at].Cells != nil {
			return true
		}
	}
	return false
}

// inOldDialog reports whether line i is an ordinary part of a dialog that was open already.
func (d *differ) inOldDialog(i int) bool {
	for at := i; at >= 0; at = d.parent[at] {
		if isMessage(d.now[at]) || slices.Contains(d.now[at].States, "invalid") {
			return strings.HasSuffix(d.now[at].Role, "dialog") && !d.isNew(at)
		}
	}
	return false
}

// isIconOfOldField reports whether line i is an icon that comes and goes with the value of the field before it.
func (d *differ) isIconOfOldField(i int) bool {
	field := fieldOfIcon(d.now, i)
	return field >= 0 && !d.isNew(field)
}

func fieldOfIcon(lines []Line, i int) int {
	at := i
	for at >= 0 && lines[at].Role == "image" && lines[at].Ref != 0 {
		at--
	}
	if at == i || at < 0 || !isField(lines[at]) {
		return -1
	}
	return at
}

// match pairs lines: by ref, then controls by their element, then by what they say, then text by its element.
func (d *differ) match() {
	d.was, d.taken = slices.Repeat([]int{-1}, len(d.now)), make([]bool, len(d.old))
	text := func(l Line) string { return l.Role + "\x00" + l.Name + l.Near }
	inParent := func(lines []Line, parent []int, i int) string {
		if parent[i] < 0 {
			return text(lines[i])
		}
		return text(lines[parent[i]]) + "\x00" + text(lines[i])
	}
	element := func(l Line) string { return strconv.FormatInt(l.Key, 10) + l.Role }
	for _, identity := range []func(lines []Line, parent []int, i int) string{
		func(lines []Line, _ []int, i int) string {
			if lines[i].Ref != 0 {
				return strconv.Itoa(lines[i].Ref)
			}
			return element(lines[i]) + text(lines[i])
		},
		func(lines []Line, _ []int, i int) string { // a control whose meaning has changed
			if lines[i].Ref != 0 {
				return strconv.FormatInt(lines[i].Key, 10)
			}
			return element(lines[i]) + text(lines[i])
		},
		inParent,
		func(lines []Line, _ []int, i int) string { return element(lines[i]) },
	} {
		free := map[string][]int{}
		for i := range d.old {
			if !d.taken[i] {
				id := identity(d.old, d.oldParent, i)
				free[id] = append(free[id], i)
			}
		}
		for i := 0; i < len(d.now) && len(free) > 0; i++ {
			if d.was[i] >= 0 {
				continue
			}
			if id := identity(d.now, d.parent, i); len(free[id]) > 0 {
				d.was[i], d.taken[free[id][0]], free[id] = free[id][0], true, free[id][1:]
			}
		}
	}
}

// steadyPart trims the unmatched lines at the cut edges of a window: they may
// only have slid in or out of it.
func steadyPart(lines []Line, matched func(int) bool, cutAbove, cutBelow bool) (from, to int) {
	to = len(lines)
	for cutAbove && from < to && lines[from].Place == Above && !matched(from) {
		from++
	}
	for cutBelow && to > from && lines[to-1].Place == Below && !matched(to-1) {
		to--
	}
	return from, to
}

func (d *differ) removed(from, to int, hasLayer bool) (gone []change) {
	count := 0
	tidied := tidy(slices.Clone(d.old))
	isSaid := make([]bool, len(d.old)) // it has gone, or is inside something that has
	for i := from; i < to; i++ {
		line, parent := d.old[i], d.oldParent[i]
		isSaid[i] = !d.taken[i] && parent >= 0 && isSaid[parent]
		isOutOfSight := line.Covered && !line.wasSeen || line.isUnderLayer() && hasLayer
		if d.taken[i] || isSaid[i] || tidied[i].folded || isOutOfSight {
			continue
		}
		isSaid[i], line.Name = true, op.Clip(line.Name, 60)
		c := change{text: "- " + line.Handle(), at: -1, under: -1, minor: fieldOfIcon(d.old, i) >= 0}
		c.urgent = strings.HasSuffix(line.Role, "dialog")
		if !c.minor && !c.urgent {
			count++
		}
		gone = append(gone, c)
	}
	if count > maxRemoved {
		gone = slices.DeleteFunc(gone, func(c change) bool { return !c.urgent })
		gone = append(gone, change{text: "- " + op.Count(count, "part") + " of the page", at: -1, under: -1})
	}
	return gone
}

// moved marks the matched lines that are outside the longest run still in order.
func (d *differ) moved() []bool {
	var ends []int // the last line of the best run of each length
	previous := make([]int, len(d.now))
	moved := make([]bool, len(d.now))
	for i, was := range d.was {
		if was < 0 {
			continue
		}
		moved[i], previous[i] = true, -1
		length := sort.Search(len(ends), func(n int) bool { return d.was[ends[n]] > was })
		if length > 0 {
			previous[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	if len(ends) > 0 {
		for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
			moved[i] = false
		}
	}
	return moved
}

func (d *differ) positionOf(i int) string {
	for at := i - 1; at > d.parent[i]; at-- {
		if d.parent[at] == d.parent[i] {
			return " after " + Line{Role: d.now[at].Role, Name: op.Clip(d.now[at].Name, 40)}.Label()
		}
	}
	return " to the start"
}

// whereIs names the row and the frame around a line.
func (d *differ) whereIs(i int) string {
	where, inRow := "", false
	for at := d.parent[i]; at >= 0; at = d.parent[at] {
		outer := Line{Role: d.now[at].Role, Name: op.Clip(d.now[at].Name, 40)}
		isRow := (outer.Role == "row" || outer.Role == "listitem") && outer.Name != ""
		if outer.Role == "iframe" || isRow && !inRow {
			where, inRow = where+" in "+outer.Label(), true
		}
	}
	return where
}

// changeOf words how a line differs from what it was, or is "".
func changeOf(old, now Line, told int) string {
	if old.Name != now.Name || old.Ref != now.Ref {
		return now.String()
	}
	isTold := now.Ref != 0 && now.Ref == told
	var words []string
	if old.Held() != now.Held() && !isTold {
		words = append(words, "= "+op.Quote(now.Held()))
	}
	for _, state := range now.States {
		if !slices.Contains(old.States, state) && (!isTold || state != "checked") {
			words = append(words, state)
		}
	}
	for _, state := range old.States {
		word := opposite(state)
		if word != "" && !slices.Contains(now.States, state) && (!isTold || state != "checked") {
			words = append(words, word)
		}
	}
	if old.Held() == now.Held() && !slices.Equal(old.Options, now.Options) && len(now.Options) > 0 {
		words = append(words, "offers "+QuoteAll(now.Options))
	}
	if len(words) == 0 {
		return ""
	}
	if now.Within != "" {
		words = append(words, "in "+op.Quote(now.Within))
	}
	return now.Handle() + " " + strings.Join(words, " ")
}

// opposite says that a state has ended, or is "" where another state says so.
func opposite(state string) string {
	switch state {
	case "disabled":
		return "enabled"
	case "checked":
		return "unchecked"
	case "invalid":
		return "valid"
	case "readonly":
		return "editable"
	case "required":
		return "optional"
	case "selected", "active", "inert", "pressed", "busy", "current":
		return "not " + state
	}
	return ""
}

// Unseen words the glimpsed text that neither view has.
func Unseen(before, after *View, glimpses []Glimpse) []string {
	d := differ{old: before.Lines, now: after.Lines}
	return Changes{all: d.unseen(glimpses)}.listed().Lines
}

// unseen lists glimpsed text that neither view has: it has gone again, or is outside the window.
func (d *differ) unseen(glimpses []Glimpse) (seen []change) {
	for _, glimpse := range glimpses {
		text := strings.TrimSuffix(glimpse.Text, "…")
		says := func(l Line) bool {
			return strings.Contains(l.Name, text) || strings.Contains(l.Held(), text) || l.Near == text
		}
		if slices.ContainsFunc(d.now, says) || slices.ContainsFunc(d.old, says) || len(seen) == maxGlimpses {
			continue
		}
		line := "+ text " + op.Quote(glimpse.Text)
		if glimpse.Gone {
			line += " (gone again)"
		}
		seen = append(seen, change{text: line, at: -1, under: -1, urgent: glimpse.Gone})
	}
	return seen
}
