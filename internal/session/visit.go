package session

import (
	"cmp"
	"context"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/gate"
)

// Visit is what belay saw on a page that it loaded itself.
type Visit struct {
	URL    string // after redirects
	Text   string // what a person could read, redacted
	Fields string // the end of Text, if the fields were asked for
	Status int
	// SignedIn says that the page had what was sought, and also the mark of the task's login.
	SignedIn bool
	// Unfinished says why the page may yet show more, or may have failed to. It is "" for one that has finished.
	Unfinished string
}

// Visit loads url in a tab of its own, out of the agent's reach and past every cache. Until enough is
// content with its text, it waits for the page to finish. It takes no turn, so hooks may call it.
func (s *Session) Visit(
	ctx context.Context, url string, patience Patience, withFields bool, enough func(text string) bool,
) (visit Visit, err error) {
	if err := s.gate.CheckOpen(url); err != nil {
		return visit, err
	}
	if err := s.gate.CheckVisit(url); err != nil {
		return visit, err
	}
	tab, err := s.context.NewPrivateTab(ctx)
	if err != nil {
		return visit, err
	}
	found := false
	defer func() { endCheck(tab, !found && err == nil) }()
	gated := s.gate.Begin(gate.Action{Verb: "open", OpenURL: url, Aside: true})
	defer gated.End()
	watch := tab.Watch(nil)
	if err := tab.Navigate(ctx, url); err != nil {
		return visit, err
	}
	err = watch.Settle(ctx)
	if err == nil {
		visit.Text, visit.Unfinished, err = s.awaitFinished(ctx, tab, patience, func(text string) bool {
			if withFields {
				view, _ := tab.View(ctx, browser.ViewOptions{}) // fields that cannot be read prove nothing
				visit.Fields = s.redactor.Secrets(fieldLines(view))
			}
			found = enough(text + visit.Fields)
			visit.SignedIn = found && s.showsLogin(ctx, tab)
			return found
		})
	}
	visit.URL, visit.Status, visit.Text = tab.URL(), tab.Document().Status, s.redactor.Secrets(visit.Text)+visit.Fields
	s.visited.Store(new(visit))
	if landing := s.judgeDocument(tab.Document(), true); landing != nil && err == nil {
		err = landing
	}
	return visit, err
}

// endCheck lets go of a private tab, and keeps its process if the site is likely to be asked again.
func endCheck(tab *browser.Tab, again bool) {
	if again {
		tab.Recycle()
	} else {
		tab.Discard()
	}
}

// fieldLines has a line "Label: value" for each field that has both. No value can start a line of its own.
func fieldLines(view *snapshot.View) string {
	if view == nil {
		return ""
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var lines strings.Builder
	for _, line := range view.Lines {
		label, value := oneLine(strings.TrimRight(cmp.Or(line.Name, line.Near), ":* ")), oneLine(line.Held())
		if label != "" && value != "" {
			lines.WriteString("\n" + label + ": " + value)
		}
	}
	return lines.String()
}
