package session

import (
	"cmp"
	"slices"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// urgentRoom bounds what a quiet result says of dialogs and alerts.
const urgentRoom = 1500

// isQuiet reports whether the step leaves out what changed on the page.
func (st *step) isQuiet() bool { return st.inForm || st.args.Bool("quiet") }

// where names a field in the step's first line. A form's caller has just named it, and needs no more than its label.
func (st *step) where(field *browser.Element) string {
	if st.inForm && cmp.Or(field.Name, field.Near) != "" {
		return op.Quote(cmp.Or(field.Name, field.Near))
	}
	return field.Where()
}

// tellQuietly is tellDifference for a quiet step. It names a new page in the status line, and prints only what
// nobody should miss.
func (st *step) tellQuietly(before, after *snapshot.View, glimpses []snapshot.Glimpse) bool {
	st.note(after)
	isNew := before == nil || before.Document != after.Document || st.call.Op == "open"
	if st.inForm { // its closing step tells the rest
		gone := slices.DeleteFunc(slices.Clone(glimpses), func(g snapshot.Glimpse) bool { return !g.Gone })
		st.result.Say(snapshot.Diff(after, after, gone, 0).Lines...)
	} else {
		if isNew || before.URL != after.URL {
			st.tellArrival(after)
		}
		if isNew {
			before = &snapshot.View{}
		}
		st.result.Say(st.urgentSince(before, after))
	}
	return isNew || before.URL != after.URL || snapshot.Diff(before, after, glimpses, st.told).Any()
}

// urgentSince words the dialogs and alerts that came between two views.
func (st *step) urgentSince(before, after *snapshot.View) string {
	if st.inForm {
		return ""
	}
	return snapshot.Fit(urgentLines(before, after), urgentRoom, "Take a snapshot")
}

func (st *step) tellArrival(view *snapshot.View) {
	page := "page " + op.Quote(op.Clip(view.Title, 80)) + " " + op.Clip(st.shorten(view.URL), 120)
	first, rest, _ := strings.Cut(st.result.Text, "\n")
	switch {
	case strings.HasPrefix(first, "ok "):
		st.result.Text = first + ", now on " + page
		st.result.Say(rest)
	case st.result.Text == "" && st.call.Has(op.Navigates):
		st.result.Text = "ok " + page
	default:
		st.result.Say(page)
	}
}

// urgentLines are the new dialogs and alerts with what they hold, and the fields that have become invalid.
func urgentLines(before, after *snapshot.View) (lines []string) {
	type identity struct {
		role, name string
		key        int64
		invalid    bool
	}
	identify := func(l snapshot.Line) identity {
		return identity{l.Role, l.Name, l.Key, slices.Contains(l.States, "invalid")}
	}
	known := map[identity]bool{}
	for _, line := range before.Lines {
		known[identify(line)] = true
	}
	within := -1 // the depth of the dialog or alert that is being printed
	for _, line := range after.Lines {
		if line.Depth <= within {
			within = -1
		}
		id := identify(line)
		if within < 0 && (line.Role == "alert" || strings.HasSuffix(line.Role, "dialog") && !known[id]) {
			within = line.Depth
		}
		switch {
		case known[id]:
		case within >= 0:
			lines = append(lines, "+ "+strings.Repeat("  ", line.Depth-within)+line.String())
		case id.invalid:
			lines = append(lines, "~ "+line.String())
		}
	}
	return lines
}
