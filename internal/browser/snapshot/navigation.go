package snapshot

import (
	"slices"
	"strconv"
	"strings"

	"belay/internal/op"
)

const (
	// shortestNavigation is the fewest lines of navigation that a page must have for them to be folded.
	shortestNavigation = 8
	// shortestWords is the length of the shortest lone word in a bar that is worth listing.
	shortestWords = 8
	// barRoom and navigationRoom bound the names that are listed for one bar, and for all.
	barRoom        = 420
	navigationRoom = 1200
)

// splitNavigation takes a site's bars of links out of a page's lines, and gives a line for each that has news.
// Fields, tabs and the words of a header stay, unless they have been shown before.
func splitNavigation(lines []Line, memory *Memory) (content []Line, bars []string) {
	count := 0
	for _, line := range lines {
		if line.Aside {
			count++
		}
	}
	if count < shortestNavigation {
		return lines, nil
	}
	var kept, news []Line
	var title string
	known, room, isBar := 0, navigationRoom, false
	endBar := func() {
		if len(news) > 0 {
			slices.SortStableFunc(news, func(a, b Line) int { return min(len(b.Name), 1) - min(len(a.Name), 1) })
			list := listNames(news, min(room, barRoom), memory)
			bars, room = append(bars, title+": "+list), room-len(list)
		}
		news = nil
	}
	depth := 0
	for i, line := range lines {
		if !line.Aside {
			content = append(content, line)
			continue
		}
		if i == 0 || !lines[i-1].Aside || line.Depth <= depth && (isBar || isBarLine(line)) {
			endBar()
			title, depth, isBar = "navigation", line.Depth, isBarLine(line)
			if isBar {
				title = line.Label()
			}
		}
		line.bar = title
		isWords := line.Ref == 0 && (line.Role == "text" || line.Role == "heading" || line.Role == "listitem" ||
			line.Role == "row" && endOf(lines, i) == i+1)
		switch {
		case line.Ref == 0 && !isWords, isWords && isBar && strings.HasSuffix(title, op.Quote(line.Name)):
		case isWords && isBar && len(line.Name) < shortestWords && !strings.Contains(line.Name, " "):
		case memory.has(line) && line.Held() == "":
			known += min(line.Ref, 1)
		case isField(line) || line.Role == "tab" || line.Role == "iframe" || isWords && !isBar:
			line.Depth, line.Cells = 0, nil
			kept = append(kept, line)
		case line.Name == "" && slices.ContainsFunc(news, func(l Line) bool { return sameButRef(l, line) }):
		default:
			news = append(news, line)
		}
	}
	endBar()
	if known > 0 {
		bars = append(bars, "navigation as before: "+op.Count(known, "control"))
	}
	// A header's title belongs above the content, and its search field need not be.
	titles := slices.DeleteFunc(slices.Clone(kept), func(l Line) bool { return l.Role != "heading" })
	kept = slices.DeleteFunc(kept, func(l Line) bool { return l.Role == "heading" })
	return slices.Concat(titles, content, kept), bars
}

func isBarLine(line Line) bool {
	return line.Role == "navigation" || line.Role == "menubar" || line.Role == "search" || line.Role == "group"
}

// listNames lists controls within room. Neighbours of one role share its name.
func listNames(lines []Line, room int, memory *Memory) string {
	var groups []string
	for len(lines) > 0 {
		first, size := lines[0], 1
		room -= len(first.Name) + 20
		if room < 0 {
			return strings.Join(append(groups, "and "+strconv.Itoa(len(lines))+" more in snapshot"), ", ")
		}
		isPlain := func(l Line) bool {
			return l.Name != "" && l.Role == first.Role && (len(l.States) == 0 || l.States[0] == "collapsed")
		}
		for isPlain(first) && size < len(lines) && isPlain(lines[size]) && room > len(lines[size].Name) {
			room, size = room-len(lines[size].Name)-3, size+1
		}
		groups = append(groups, nameGroup(lines[:size]))
		for _, line := range lines[:size] {
			memory.add(line)
		}
		lines = lines[size:]
	}
	return strings.Join(groups, ", ")
}

// nameGroup lists controls of one role. Those whose refs count up share one range.
func nameGroup(lines []Line) string {
	if len(lines) == 1 {
		lines[0].Within = ""
		return lines[0].String()
	}
	text, start := lines[0].Role+"s", 0
	for i, line := range lines {
		text += " " + op.Quote(line.Name)
		if line.Ref == 0 || i+1 < len(lines) && lines[i+1].Ref == line.Ref+1 {
			continue
		}
		if start < i && lines[start].Ref != 0 {
			text += " @e" + strconv.Itoa(lines[start].Ref) + " to"
		}
		text, start = text+" @e"+strconv.Itoa(line.Ref), i+1
	}
	return text
}
