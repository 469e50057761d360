package snapshot

import (
	"math"
	"slices"
	"strings"

	"belay/internal/op"
)

// noteRoom is the part of a budget that is kept for saying what was left out.
const noteRoom = 380

// Render prints v in at most budget bytes; 0 means no limit. A view that fits is
// shown whole, and a larger one from the scroll position on.
func Render(v *View, budget int) string {
	lines, notes := inFront(v)
	return render(v, withoutFolded(joinRows(lines)), notes, budget)
}

// RenderForCode is Render with each control on a line of its own, as a program expects it.
func RenderForCode(v *View, budget int) string {
	lines, notes := inFront(v)
	for i := range lines {
		lines[i].Within = ""
	}
	return render(v, lines, notes, budget)
}

func render(v *View, lines []Line, notes []string, budget int) string {
	if budget == 0 {
		budget = math.MaxInt
	}
	header, texts := v.Header(), textsOf(lines)
	// What floats over the page comes first, then what is in the viewport, then what follows it.
	p := newPicker(lines, texts, budget-len(header)-noteRoom)
	p.take(p.room/2, func(i int) bool { return lines[i].Floats && lines[i].Place == 0 })
	fits := p.take(p.room, func(i int) bool { return lines[i].Place == 0 }) &&
		p.take(p.room, func(i int) bool { return lines[i].Place == Below })
	if fits && sizeOf(texts, p.shown) <= p.room {
		p.take(p.room, func(int) bool { return true })
	}

	out, above, below := p.printed()
	if above || below || v.CutAbove || v.CutBelow {
		out = append(out, cutNote(above || v.CutAbove, below || v.CutBelow,
			" is left out. Reach it with scroll, snapshot --find TEXT, snapshot TARGET or snapshot --all"))
	}
	return strings.Join(slices.Concat([]string{header}, out, notes), "\n")
}

// inFront gives the lines that a person could see and use, and the notes on the rest.
func inFront(v *View) (lines []Line, notes []string) {
	hidden := v.Hidden
	lines = make([]Line, 0, len(v.Lines))
	for _, line := range v.Lines {
		switch {
		case line.Behind:
			notes = []string{"behind: the rest of the page is shut off until this is closed"}
		case line.Covered:
			hidden++
		default:
			lines = append(lines, line)
		}
	}
	if notes == nil && slices.ContainsFunc(lines, func(l Line) bool { return l.Under && l.Ref != 0 }) {
		notes = []string{"behind: only the dialog can be used until it is closed"}
	}
	if v.More > 0 {
		notes = append(notes, "cut: at least "+op.Count(v.More, "more place")+" matched. Search for more words")
	}
	if v.Growing {
		notes = append(notes, "more: scrolling may show more rows. Try scroll --until TEXT")
	}
	if v.TooDeep {
		notes = append(notes, "cut: the page is nested past belay's limit, so this is partial")
	}
	if hidden > 0 {
		notes = append(notes, HiddenNote(hidden))
	}
	return lines, notes
}

func textsOf(lines []Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = indent(line.Depth) + line.String()
	}
	return texts
}

// picker chooses the lines that there is room for.
type picker struct {
	lines  []Line
	texts  []string
	parent []int
	shown  []bool
	room   int
}

func newPicker(lines []Line, texts []string, room int) *picker {
	return &picker{lines, texts, parents(lines), make([]bool, len(lines)), room}
}

// take adds the wanted lines in order, each with those that it is inside, until one does not fit in limit.
func (p *picker) take(limit int, wanted func(i int) bool) (complete bool) {
	for i := range p.lines {
		if p.shown[i] || !wanted(i) {
			continue
		}
		cost := 0
		for at := i; at >= 0 && !p.shown[at]; at = p.parent[at] {
			cost += len(p.texts[at]) + 1
		}
		if cost > limit {
			return false
		}
		for at := i; at >= 0; at = p.parent[at] {
			p.shown[at] = true
		}
		limit, p.room = limit-cost, p.room-cost
	}
	return true
}

// printed gives the chosen lines, and where others have been left out.
func (p *picker) printed() (out []string, above, below bool) {
	for i, line := range p.lines {
		switch {
		case p.shown[i]:
			out = append(out, p.texts[i])
		case line.Place == Above:
			above = true
		default:
			below = true
		}
	}
	return out, above, below
}

func sizeOf(texts []string, except []bool) (size int) {
	for i, text := range texts {
		if !except[i] {
			size += len(text) + 1
		}
	}
	return size
}

func cutNote(above, below bool, advice string) string {
	switch {
	case above && below:
		return "cut: more above and below" + advice
	case above:
		return "cut: more above" + advice
	}
	return "cut: more below" + advice
}

// HiddenNote counts the texts that were left out because a person could not see them.
func HiddenNote(count int) string { return "hidden: " + op.Count(count, "text") + " left out" }
