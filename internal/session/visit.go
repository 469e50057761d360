package session

import (
	"context"

	"belay/internal/guard/gate"
)

// Visit is what belay saw on a page that it loaded itself.
type Visit struct {
	URL    string // after redirects
	Text   string // what a person could read, redacted
	Status int
}

// Visit loads url in a tab of its own, out of the agent's reach. While enough says
// no and the page looks busy, it waits. It takes no turn, so hooks may call it.
func (s *Session) Visit(ctx context.Context, url string, enough func(text string) bool) (visit Visit, err error) {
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
	defer tab.Discard()
	gated := s.gate.Begin(gate.Action{Verb: "open", OpenURL: url})
	defer gated.End()
	watch := tab.Watch(nil)
	if err := tab.Navigate(ctx, url); err != nil {
		return visit, err
	}
	err = watch.Settle(ctx)
	for busy := true; err == nil && busy; {
		if visit.Text, err = tab.Text(ctx); err != nil || enough(visit.Text) {
			break
		}
		if busy, err = tab.LooksBusy(ctx); busy {
			err = tab.NextChange(ctx)
		}
	}
	visit.URL, visit.Status, visit.Text = tab.URL(), tab.Document().Status, s.redactor.Secrets(visit.Text)
	s.visited.Store(new(visit))
	if landing := s.judgeDocument(tab.Document(), true); landing != nil && err == nil {
		err = landing
	}
	return visit, err
}
