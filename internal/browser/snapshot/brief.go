package snapshot

import (
	"slices"
	"strconv"
	"strings"

	"belay/internal/op"
)

const (
	// pageRoom is how much of a new page is printed, besides its messages and the rest of its forms.
	pageRoom = 4000
	// maxRemembered bounds a Memory, which then starts again.
	maxRemembered = 4000
	// shortestRun is the fewest nameless controls in a run that one line stands for.
	shortestRun = 8
)

// Memory is what a reader has been shown of one site, and need not be shown again.
type Memory struct{ seen map[string]bool }

func memoryKey(l Line) string {
	return l.bar + "\x00" + l.Role + "\x00" + l.Name + "\x00" + l.Near + "\x00" + strings.Join(l.States, " ")
}

func (m *Memory) has(l Line) bool { return m.seen[memoryKey(l)] }

func (m *Memory) add(l Line) {
	if m.seen == nil || len(m.seen) > maxRemembered {
		m.seen = map[string]bool{}
	}
	m.seen[memoryKey(l)] = true
}

// Brief prints a page that an action has led to, with no header: its dialog and messages, then its content and its
// forms to their end, then its navigation folded. last is the site's page before it, or nil.
func Brief(v, last *View, memory *Memory, budget int) string {
	lines, notes := inFront(v)
	lines, bars := splitNavigation(lines, memory)
	if last != nil {
		lines = foldRepeats(last.Lines, lines, memory)
	}
	lines = tidy(joinRows(urgentFirst(lines)))
	foldTools(lines)
	own := lines
	lines = withoutFolded(lines)
	texts := textsOf(lines)
	room := budget - noteRoom - len(strings.Join(bars, "\n"))
	p := newPicker(lines, texts, room)
	if sizeOf(texts, p.shown) <= min(room, pageRoom) {
		p.take(room, func(int) bool { return true })
	} else {
		urgent, needed := urgentLines(lines), formLines(lines)
		p.take(room/2, func(i int) bool { return urgent[i] || lines[i].Floats && lines[i].Place == 0 })
		p.take(p.room*3/4, func(i int) bool { return needed[i] && lines[i].Place != Above })
		// A field needs the words before it, so a long form does not use up the room for text.
		forText := max(pageRoom-(room-p.room), pageRoom/2)
		p.take(min(p.room, forText), func(i int) bool { return lines[i].Place != Above })
	}
	at := -1
	for _, line := range own {
		if !line.folded {
			at++
		}
		if at >= 0 && p.shown[at] {
			memory.add(line)
		}
	}
	out, above, below := p.printed()
	if above || below || v.CutAbove || v.CutBelow {
		out = append(out, cutNote(above || v.CutAbove, below || v.CutBelow, " is in snapshot, or snapshot --find TEXT"))
	}
	return strings.Join(slices.Concat(out, bars, notes), "\n")
}

// urgentLines marks dialogs and messages, with all that is in them, and fields that are refused.
func urgentLines(lines []Line) []bool {
	urgent := make([]bool, len(lines))
	for i, parent := range parents(lines) {
		urgent[i] = parent >= 0 && urgent[parent] || isMessage(lines[i]) || slices.Contains(lines[i].States, "invalid")
	}
	return urgent
}

func isMessage(l Line) bool {
	return slices.Contains([]string{"dialog", "alertdialog", "alert", "status"}, l.Role)
}

// urgentFirst moves dialogs and alerts to the top, and a status that floats over the page.
func urgentFirst(lines []Line) []Line {
	var first, rest []Line
	for i := 0; i < len(lines); {
		if !isMessage(lines[i]) || lines[i].Depth > 0 && !strings.HasSuffix(lines[i].Role, "dialog") ||
			lines[i].Role == "status" && !lines[i].Floats {
			rest, i = append(rest, lines[i]), i+1
			continue
		}
		end := endOf(lines, i)
		for _, line := range lines[i:end] {
			line.Depth -= lines[i].Depth
			first = append(first, line)
		}
		i = end
	}
	return append(first, rest...)
}

func isField(l Line) bool {
	return slices.Contains([]string{
		"textbox", "searchbox", "combobox", "spinbutton", "checkbox", "radio", "switch", "slider", "listbox",
	}, l.Role)
}

// formLines marks what is needed to fill in the page's forms: fields, the headings among them, and buttons
// that are in a form or come soon after a field. Those of a list's rows are not.
func formLines(lines []Line) []bool {
	const reach = 6
	needed, inForm := make([]bool, len(lines)), make([]bool, len(lines))
	lastField := -reach - 1
	for i, parent := range parents(lines) {
		line := lines[i]
		inForm[i] = line.inForm || line.Role == "form" || parent >= 0 && inForm[parent]
		if isField(line) && !line.folded {
			lastField = i
		}
		isTool := parent >= 0 && lines[parent].Role == "toolbar"
		needed[i] = i == lastField || (line.Role == "button" && !isTool || line.Role == "heading") &&
			(inForm[i] || i-lastField <= reach)
	}
	return needed
}

// tidy folds what tells a reader nothing: nameless wrappers, lone punctuation, an icon that an earlier
// field has too, and runs of nameless controls.
func tidy(lines []Line) []Line {
	parent := parents(lines)
	depth := make([]int, len(lines)) // of what is under each line
	icons := map[string]bool{}
	for i := range lines {
		line := &lines[i]
		if parent[i] >= 0 {
			depth[i], line.inForm = depth[parent[i]], lines[parent[i]].inForm || lines[parent[i]].Role == "form"
		}
		line.folded = line.folded || line.isFiller() || onlyDecorates(lines, i) || onlyWraps(lines, i)
		if fieldOfIcon(lines, i) >= 0 {
			line.folded, icons[line.Name] = line.folded || icons[line.Name], true
		}
		line.Depth = depth[i]
		if !line.folded {
			depth[i]++
		}
	}
	foldNamelessRuns(lines)
	tidyTabs(lines)
	return lines
}

// onlyDecorates reports whether line i is a picture beside its own name, or the drawn box of a tick box.
func onlyDecorates(lines []Line, i int) bool {
	line := lines[i]
	if line.Role == "image" && line.Ref == 0 {
		return i+1 < len(lines) && lines[i+1].Name == line.Name
	}
	return line.Role == "clickable" && line.Name == "" && i > 0 &&
		(lines[i-1].Role == "checkbox" || lines[i-1].Role == "radio") &&
		(line.Near == "" || strings.Contains(strings.ToLower(line.Near), "check"))
}

// onlyWraps reports whether line i holds one control, and says nothing that the control does not.
func onlyWraps(lines []Line, i int) bool {
	line := lines[i]
	if line.Role != "heading" && line.Role != "clickable" || len(line.States) > 0 || endOf(lines, i) != i+2 {
		return false
	}
	inner := lines[i+1]
	if line.Role == "heading" {
		return inner.Role == "button" && inner.Name == line.Name
	}
	return isField(inner) && slices.Contains([]string{inner.Name, inner.Near, inner.Held()}, line.Name)
}

// tidyTabs drops "expanded" from a run of tabs that all have it, since it tells none from another.
func tidyTabs(lines []Line) {
	isExpanded := func(state string) bool { return state == "expanded" }
	isCollapsed := func(l Line) bool { return !slices.ContainsFunc(l.States, isExpanded) }
	for i := 0; i < len(lines); i++ {
		start := i
		for i < len(lines) && lines[i].Role == "tab" {
			i++
		}
		if i-start < 2 || slices.ContainsFunc(lines[start:i], isCollapsed) {
			continue
		}
		for at := start; at < i; at++ {
			lines[at].States = slices.DeleteFunc(slices.Clone(lines[at].States), isExpanded)
		}
	}
}

// foldTools puts the buttons of an editor's toolbar on its line.
func foldTools(lines []Line) {
	for i, line := range lines {
		if line.Role != "toolbar" || !line.inForm || line.folds != "" {
			continue
		}
		tools := lines[i+1 : endOf(lines, i)]
		if len(tools) < shortestRun || slices.ContainsFunc(tools, func(l Line) bool { return l.Role != "button" }) {
			continue
		}
		lines[i].folds = line.Handle() + ": " + listNames(tools, navigationRoom, &Memory{})
		for at := range tools {
			tools[at].folded = true
		}
	}
}

func foldNamelessRuns(lines []Line) {
	for i := 0; i < len(lines); i++ {
		first, end := lines[i], i+1
		for first.Name == "" && first.Ref != 0 && !isField(first) && end < len(lines) && sameButRef(first, lines[end]) {
			end++
		}
		if end-i < shortestRun || first.folded {
			continue
		}
		lines[i].folds = first.String() + " and " + strconv.Itoa(end-i-1) + " more like it"
		for i++; i < end; i++ {
			lines[i].folded = true
		}
		i--
	}
}

func (l Line) isFiller() bool {
	if l.Role == "text" {
		return l.folds == "" && strings.Trim(l.Name, "/,.;:()[] ") == ""
	}
	return l.Name == "" && l.Ref == 0 && len(l.States) == 0 && l.folds == "" &&
		slices.Contains([]string{"form", "group", "tabpanel", "tablist", "search"}, l.Role)
}

func withoutFolded(lines []Line) []Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return l.folded })
}

// ShortHeader is the first line of a page that an action has led to. The address is left out if it is "".
func ShortHeader(title, address string) string {
	return strings.TrimSpace("page " + op.Quote(title) + " " + address)
}
