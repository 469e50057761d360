package snapshot

import (
	"slices"
	"sort"
	"strconv"
	"strings"

	"belay/internal/op"
)

// maxRemoved is how many removed lines are spelled out. What has gone matters less than what has come.
const maxRemoved = 8

// Glimpse is text that showed while an action settled.
type Glimpse struct {
	Text string `json:"text"`
	Gone bool   `json:"gone"`
}

// Changes is the difference between two views of one document.
type Changes struct {
	Lines []string
	// Sweeping means that most of the page is new, so a snapshot says it better.
	Sweeping bool
}

// Diff compares two views. The line of the ref told, which the caller has
// reported itself, is left out if only its value or tick changed.
func Diff(before, after *View, glimpses []Glimpse, told int) Changes {
	d := differ{old: before.Lines, now: after.Lines, oldParent: parents(before.Lines), parent: parents(after.Lines)}
	d.match()
	oldFrom, oldTo := steadyPart(d.old, func(i int) bool { return d.taken[i] }, before.CutAbove || after.CutAbove,
		before.CutBelow || after.CutBelow)
	from, to := steadyPart(d.now, func(i int) bool { return d.was[i] >= 0 }, before.CutAbove || after.CutAbove,
		before.CutBelow || after.CutBelow)

	lines := d.removed(oldFrom, oldTo)
	moved, added := d.moved(), 0
	depth := make([]int, len(d.now)) // among the added lines
	for i := from; i < to; i++ {
		line, parent := d.now[i], d.parent[i]
		switch {
		case d.was[i] < 0:
			added++
			where := d.whereIs(i)
			if parent >= 0 && d.was[parent] < 0 {
				depth[i], where = depth[parent]+1, ""
			}
			lines = append(lines, "+ "+indent(depth[i])+line.String()+where)
		case moved[i] && (parent < 0 || !moved[parent]):
			lines = append(lines, "~ "+line.String()+" moved"+d.positionOf(i))
		default:
			if change := changeOf(d.old[d.was[i]], line, told); change != "" {
				lines = append(lines, "~ "+change+d.whereIs(i))
			}
		}
	}
	return Changes{
		Lines:    append(lines, d.unseen(glimpses)...),
		Sweeping: added > 20 && added*10 > len(d.now)*7,
	}
}

type differ struct {
	old, now          []Line
	oldParent, parent []int
	was               []int  // for each line now, its index before, or -1
	taken             []bool // for each line before, whether it is still there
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

func (d *differ) removed(from, to int) []string {
	var lines []string
	count := 0
	for i := from; i < to; i++ {
		if parent := d.oldParent[i]; d.taken[i] || parent >= 0 && !d.taken[parent] {
			continue
		}
		if count++; count <= maxRemoved {
			line := d.old[i]
			line.Name = op.Clip(line.Name, 100)
			lines = append(lines, "- "+line.Handle())
		}
	}
	if count > maxRemoved {
		lines = append(lines, "- and "+strconv.Itoa(count-maxRemoved)+" more")
	}
	return lines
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
		outer := Line{Role: d.now[at].Role, Name: op.Clip(d.now[at].Name, 60)}
		if isRow := outer.Role == "row" || outer.Role == "listitem"; outer.Role == "iframe" || isRow && !inRow {
			where, inRow = where+" in "+outer.Label(), true
		}
	}
	return where
}

// changeOf words how a line differs from what it was, or is "".
func changeOf(old, now Line, told int) string {
	if old.Ref != now.Ref && old.Ref != 0 {
		return now.String() + " (was @e" + strconv.Itoa(old.Ref) + ")"
	}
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
	case "selected", "pressed", "busy", "current":
		return "not " + state
	}
	return ""
}

// unseen lists glimpsed text that neither view has: it has gone again, or is outside the window.
func (d *differ) unseen(glimpses []Glimpse) []string {
	var lines []string
	for _, glimpse := range glimpses {
		text := strings.TrimSuffix(glimpse.Text, "…")
		says := func(l Line) bool {
			return strings.Contains(l.Name, text) || strings.Contains(l.Held(), text) || l.Near == text
		}
		if slices.ContainsFunc(d.now, says) || slices.ContainsFunc(d.old, says) || len(lines) == maxRemoved {
			continue
		}
		line := "+ text " + op.Quote(glimpse.Text)
		if glimpse.Gone {
			line += " (gone again)"
		}
		lines = append(lines, line)
	}
	return lines
}

// Fit joins as many lines as the budget holds, and counts the rest.
func Fit(lines []string, budget int, advice string) string {
	size := 0
	for i, line := range lines {
		size += len(line) + 1
		if size > budget-len(advice)-40 {
			return strings.Join(append(lines[:i:i], "cut: "+op.Count(len(lines)-i, "more line")+". "+advice), "\n")
		}
	}
	return strings.Join(lines, "\n")
}
