package snapshot

import (
	"slices"
	"strconv"
)

const (
	// shortestFold is the fewest lines that are worth a line which stands for them.
	shortestFold = 4
	// shortestLooseFold is the same for links and buttons that nothing marks as a bar.
	shortestLooseFold = 10
	// maxCompared bounds the search for repeats, which is quadratic.
	maxCompared = 600
)

// foldRepeats puts one line in place of each bar of links and buttons that is just as it was shown on the
// site's last page. It never folds a field, a row, a message or a form's own buttons.
func foldRepeats(old, now []Line, memory *Memory) []Line {
	if len(old) > maxCompared || len(now) > maxCompared {
		return now
	}
	mayFold, inBar := foldable(now)
	repeats := func(i, j int) (length int) {
		for i < len(now) && j < len(old) && mayFold[i] && sameButRef(old[j], now[i]) &&
			(memory.has(now[i]) || now[i].isFiller()) {
			i, j = i+1, j+1
			length++
		}
		// What is inside a folded line must be folded with it, or it would seem to be inside another.
		for start := i - length; length > 0 && start+length < len(now) && now[start+length].Depth > now[start].Depth; {
			length--
		}
		return length
	}
	var lines []Line
	for i := 0; i < len(now); {
		length := 0
		for j := range old {
			length = max(length, repeats(i, j))
		}
		if length < shortestFold || length < shortestLooseFold && !slices.Contains(inBar[i:i+length], true) {
			lines, i = append(lines, now[i]), i+1
			continue
		}
		fold := Line{Depth: now[i].Depth, Place: now[i].Place, Floats: now[i].Floats, folds: foldOf(now[i : i+length])}
		lines, i = append(lines, fold), i+length
	}
	return lines
}

// foldable marks the lines that may be folded, and those that are in a bar which a site repeats.
func foldable(lines []Line) (may, inBar []bool) {
	may, inBar = make([]bool, len(lines)), make([]bool, len(lines))
	inContent := make([]bool, len(lines))
	bars := []string{"navigation", "toolbar", "menubar", "group"}
	plain := append([]string{"link", "button", "clickable", "menu", "menuitem", "image", "form"}, bars...)
	afterField := false
	for i, parent := range parents(lines) {
		line := lines[i]
		inBar[i] = slices.Contains(bars, line.Role) || parent >= 0 && inBar[parent]
		isPlain := slices.Contains(plain, line.Role)
		inContent[i] = !isPlain && line.Role != "text" || parent >= 0 && inContent[parent]
		afterField = isField(line) || afterField && line.Role == "button"
		may[i] = !inContent[i] && !afterField && (isPlain || len(line.Name) <= 12)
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
