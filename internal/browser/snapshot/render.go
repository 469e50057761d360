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
	if budget == 0 {
		budget = math.MaxInt
	}
	header, all := v.Header(), len(v.Lines)
	front := *v
	front.Lines = slices.DeleteFunc(slices.Clone(v.Lines), func(l Line) bool { return l.Behind })
	v = &front
	texts := textsOf(v.Lines)
	shown := choose(v.Lines, texts, budget-len(header)-noteRoom)

	out := []string{header}
	above, below := v.CutAbove, v.CutBelow
	for i, line := range v.Lines {
		switch {
		case shown[i]:
			out = append(out, texts[i])
		case line.Place == Above:
			above = true
		default:
			below = true
		}
	}
	if len(v.Lines) < all {
		out = append(out, "behind: the rest of the page is shut off until this is closed")
	}
	return strings.Join(append(out, notes(v, above, below)...), "\n")
}

func textsOf(lines []Line) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = indent(line.Depth) + line.String()
	}
	return texts
}

// choose marks the lines that fit: all of them, or else what floats over the
// page, then what is in the viewport, then what follows it.
func choose(lines []Line, texts []string, room int) []bool {
	shown := make([]bool, len(lines))
	parent := parents(lines)
	take := func(limit int, wanted func(Line) bool) (complete bool) {
		for i, line := range lines {
			if shown[i] || !wanted(line) {
				continue
			}
			cost := 0
			for at := i; at >= 0 && !shown[at]; at = parent[at] {
				cost += len(texts[at]) + 1
			}
			if cost > limit {
				return false
			}
			for at := i; at >= 0; at = parent[at] {
				shown[at] = true
			}
			limit, room = limit-cost, room-cost
		}
		return true
	}
	take(room/2, func(l Line) bool { return l.Floats && l.Place == 0 })
	_ = take(room, func(l Line) bool { return l.Place == 0 }) &&
		take(room, func(l Line) bool { return l.Place == Below }) &&
		sizeOf(texts, shown) <= room && take(room, func(Line) bool { return true })
	return shown
}

func sizeOf(texts []string, except []bool) (size int) {
	for i, text := range texts {
		if !except[i] {
			size += len(text) + 1
		}
	}
	return size
}

func notes(v *View, above, below bool) []string {
	var list []string
	const reach = " left out. Reach it with scroll, snapshot --find TEXT, snapshot TARGET or snapshot --all"
	switch {
	case above && below:
		list = append(list, "cut: more above and below is"+reach)
	case above:
		list = append(list, "cut: more above is"+reach)
	case below:
		list = append(list, "cut: more below is"+reach)
	}
	if v.More > 0 {
		list = append(list, "cut: at least "+op.Count(v.More, "more place")+" matched. Search for more words")
	}
	if v.Growing {
		list = append(list, "more: scrolling may show more rows. Try scroll --until TEXT")
	}
	if v.TooDeep {
		list = append(list, "cut: the page is nested past belay's limit, so this is partial")
	}
	if v.Hidden > 0 {
		list = append(list, HiddenNote(v.Hidden))
	}
	return list
}

// HiddenNote counts the texts that were left out because a person could not see them.
func HiddenNote(count int) string { return "hidden: " + op.Count(count, "text") + " left out" }
