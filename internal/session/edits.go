package session

import (
	"cmp"
	"slices"

	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
)

// maxEdits bounds the fields of one page that are remembered as changed.
const maxEdits = 50

// edits are the fields that have been changed on a page since its last approved or once write, for an approver.
type edits struct {
	tab     int
	url     string
	changed []gate.Edit
}

// editsHere forgets those of another page.
func (st *step) editsHere() *edits {
	_, saved := st.gate.LastGuarded()
	if saved || st.edits.tab != st.tab.ID || st.edits.url != st.tab.URL() {
		st.edits = edits{tab: st.tab.ID, url: st.tab.URL()}
	}
	return &st.edits
}

// noteEdit compares the step's target with how it was before.
func (st *step) noteEdit(before *snapshot.View) {
	after := st.shown[st.tab]
	if st.element == nil || before == nil || after == nil || before.Document != after.Document {
		return
	}
	was, isField := valueIn(before, st.element.Key)
	now, isStill := valueIn(after, st.element.Key)
	if !isField || !isStill || was == now {
		return
	}
	page, label := &st.edits, cmp.Or(st.element.Name, st.element.Near)
	i := slices.IndexFunc(page.changed, func(e gate.Edit) bool { return e.Field == label })
	switch {
	case i >= 0:
		page.changed[i].Now = now
	case len(page.changed) < maxEdits:
		page.changed = append(page.changed, gate.Edit{Field: label, Was: was, Now: now})
	}
}

func valueIn(view *snapshot.View, key int64) (value string, isField bool) {
	i := slices.IndexFunc(view.Lines, func(l snapshot.Line) bool { return l.Key == key })
	if i < 0 {
		return "", false
	}
	line := view.Lines[i]
	if line.Role != "checkbox" && line.Role != "switch" && line.Role != "radio" {
		return line.Held(), line.Value != nil
	}
	if slices.Contains(line.States, "checked") {
		return "checked", true
	}
	return "unchecked", true
}

// selection names what an action is about: the row that its control is in, or else those that are selected.
func (st *step) selection(view *snapshot.View) (rows []string) {
	if st.element != nil && st.element.Row != "" && !st.element.Layout {
		return []string{st.element.Row}
	}
	if view == nil {
		return nil
	}
	for i, line := range view.Lines {
		name := ""
		switch {
		case line.Role == "checkbox" && slices.Contains(line.States, "checked"):
			name = cmp.Or(line.Row, rowAround(view.Lines[:i+1]))
		case slices.Contains(line.States, "selected") && line.Role != "tab":
			name = cmp.Or(line.Row, line.Name)
		}
		if name != "" && !slices.Contains(rows, name) {
			rows = append(rows, name)
		}
	}
	return rows
}

// rowAround names the row or item that holds the last of some lines, or is "".
func rowAround(lines []snapshot.Line) string {
	depth := lines[len(lines)-1].Depth
	for _, line := range slices.Backward(lines) {
		if line.Depth >= depth {
			continue
		}
		if line.Role == "row" || line.Role == "listitem" {
			return line.Name
		}
		depth = line.Depth
	}
	return ""
}
