package session

import (
	"cmp"
	"slices"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

const (
	// urgentRoom bounds what a quiet result says of dialogs and alerts.
	urgentRoom = 1500
	// echoRoom is how much a status line repeats of a long value or label, which the caller already has.
	echoRoom = 30
	// shortestSharedTail is the shortest end of an address that is left out for being that of the last one.
	shortestSharedTail = 20
)

// isQuiet reports whether the step leaves out what changed on the page.
func (st *step) isQuiet() bool { return st.inForm || st.args.Bool("quiet") }

// where names a field in the step's first line. A form's caller has just named it, and needs no more than its label.
func (st *step) where(field *browser.Element) string {
	if st.inForm && cmp.Or(field.Name, field.Near) != "" {
		return op.Quote(cmp.Or(field.Name, field.Near))
	}
	if st.isQuiet() {
		return strings.Replace(field.Where(), op.Quote(field.Name), op.Quote(st.echo(field.Name)), 1)
	}
	return field.Where()
}

// echo is the start of a long text. It is redacted first, since a part of a secret would not be recognised.
func (st *step) echo(text string) string {
	if len(text) <= 2*echoRoom {
		return text
	}
	return op.Clip(st.redactor.Text(text), echoRoom)
}

// quoteHeld quotes what a field holds: all of it, unless it is long and just what was asked for.
func (st *step) quoteHeld(reading browser.Reading, asked string) string {
	if reading.Held == asked && !st.call.Unread {
		return op.Quote(st.echo(reading.Line.Held()))
	}
	return op.Quote(reading.Line.Held())
}

// tellQuietly is tellDifference for a quiet step. It names a new page in the status line, and prints only what
// nobody should miss.
func (st *step) tellQuietly(before, after *snapshot.View, glimpses []snapshot.Glimpse) bool {
	st.note(after)
	isNew := before == nil || before.Document != after.Document || st.call.Op == "open"
	if st.inForm { // its closing step tells the rest
		gone := slices.DeleteFunc(slices.Clone(glimpses), func(g snapshot.Glimpse) bool { return !g.Gone })
		st.result.Say(snapshot.Unseen(cmp.Or(before, after), after, gone)...)
	} else {
		if isNew || before.URL != after.URL {
			st.tellArrival(before, after)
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

// tellArrival names the page that a quiet step has led to, without what the caller knows of it.
func (st *step) tellArrival(before, view *snapshot.View) {
	url := st.redactor.Text(view.URL)
	page := "page " + op.Quote(op.Clip(st.redactor.Text(view.Title), 80))
	isAsked := st.call.Op == "open" && view.URL == st.args.String("url")
	if !isAsked {
		page += " " + op.Clip(st.shorten(url), addressRoom)
	}
	if !st.call.Unread && (isAsked || policy.OriginOf(view.URL) == policy.OriginOf(st.reader.url)) {
		st.reader.url = view.URL
	}
	first, rest, _ := strings.Cut(st.result.Text, "\n")
	switch {
	case strings.HasPrefix(first, "ok "):
		arrival := "now on " + page
		if before != nil && before.Title == view.Title && policy.OriginOf(before.URL) == policy.OriginOf(view.URL) {
			arrival = "now at " + op.Clip(st.shorten(withoutSharedTail(st.redactor.Text(before.URL), url)), addressRoom)
		}
		st.result.Text = first + ", " + arrival
		st.result.Say(rest)
	case st.result.Text == "" && st.call.Has(op.Navigates):
		st.result.Text = "ok " + page
	default:
		st.result.Say(page)
	}
}

// withoutSharedTail cuts an address before the long run of parameters that ends the last address too.
func withoutSharedTail(last, url string) string {
	for i := 0; i <= len(url)-shortestSharedTail; i++ {
		if strings.IndexByte("?&;", url[i]) >= 0 && strings.HasSuffix(last, url[i:]) {
			return url[:i+1] + "…"
		}
	}
	return url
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
