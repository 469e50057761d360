package snapshot

import (
	"slices"
	"strconv"

	"belay/internal/op"
)

const (
	// shortestFold is the fewest lines that are worth a line which stands for them.
	shortestFold = 4
	// maxCompared bounds the search for repeats, which is quadratic.
	maxCompared = 400
)

// RenderAfter is Render for a page that an action on last has led to. Bars of links and
// buttons that are just as they were there take one line each. It never folds a field, a row or a message.
func RenderAfter(last, v *View, budget int) string {
	old, now := last.Lines, v.Lines
	if len(old) > maxCompared || len(now) > maxCompared {
		return Render(v, budget)
	}
	known := printed(last, op.Budget-2*noteRoom)
	isFurniture, inBar := furniture(now)
	repeats := func(i, j int) (length int) {
		for i < len(now) && j < len(old) && isFurniture[i] && known[j] && sameButRef(old[j], now[i]) {
			i, j = i+1, j+1
			length++
		}
		// What is inside a folded line must be folded with it, or it would seem to be inside another.
		for start := i - length; length > 0 && start+length < len(now) && now[start+length].Depth > now[start].Depth; {
			length--
		}
		return length
	}
	folded := *v
	folded.Lines = nil
	for i := 0; i < len(now); {
		length := 0
		for j := range old {
			length = max(length, repeats(i, j))
		}
		if length < shortestFold || !slices.Contains(inBar[i:i+length], true) {
			folded.Lines, i = append(folded.Lines, now[i]), i+1
			continue
		}
		folded.Lines, i = append(
			folded.Lines,
			Line{Depth: now[i].Depth, Place: now[i].Place, Floats: now[i].Floats, folds: foldOf(now[i : i+length])},
		), i+length
	}
	return Render(&folded, budget)
}

// printed marks the lines of v that a snapshot has room for.
func printed(v *View, room int) []bool {
	shown := choose(v.Lines, textsOf(v.Lines), room)
	for i, line := range v.Lines {
		shown[i] = shown[i] && !line.Behind
	}
	return shown
}

// furniture marks the lines that may be folded, and those that are in a bar which a site repeats.
func furniture(lines []Line) (may, inBar []bool) {
	may, inBar = make([]bool, len(lines)), make([]bool, len(lines))
	inContent := make([]bool, len(lines))
	for i, parent := range parents(lines) {
		line := lines[i]
		inBar[i] = slices.Contains([]string{"navigation", "toolbar", "menubar", "group"}, line.Role) ||
			parent >= 0 && inBar[parent]
		isPlain := slices.Contains(
			[]string{
				"link",
				"button",
				"clickable",
				"menu",
				"menuitem",
				"image",
				"form",
				"navigation",
				"toolbar",
				"menubar",
				"group",
			},
			line.Role,
		)
		inContent[i] = !isPlain && line.Role != "text" || parent >= 0 && inContent[parent]
		may[i] = !inContent[i] && !line.Behind && (isPlain || len(line.Name) <= 12)
	}
	return may, inBar
}

func sameButRef(a, b Line) bool {
	return a.Role == b.Role && a.Name == b.Name && a.Near == b.Near && a.Depth == b.Depth &&
		slices.Equal(a.States, b.States) &&
		a.Held() == b.Held()
}

// foldOf gives the new refs too, where they count up in the order of the lines.
func foldOf(lines []Line) string {
	var refs []int
	for _, line := range lines {
		if line.Ref != 0 {
			refs = append(refs, line.Ref)
		}
	}
	text := "as before: " + lines[0].Label() + " to " + lines[len(lines)-1].Label()
	for i, ref := range refs {
		if ref != refs[0]+i {
			return text
		}
	}
	if len(refs) > 1 {
		text += ", now @e" + strconv.Itoa(refs[0]) + " to @e" + strconv.Itoa(refs[len(refs)-1])
	}
	return text
}
