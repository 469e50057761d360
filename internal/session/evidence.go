package session

import (
	"context"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/state/trace"
)

// KeepEvidence records why the tripwire went, with the page as it stands and its latest requests.
func (s *Session) KeepEvidence(ctx context.Context, reason string) {
	s.run(ctx, op.Call{Op: "tripwire"}, func(st *step, ctx context.Context) error {
		id := s.traceID()
		keep := func(artefact trace.Artefact, err error) {
			if err == nil {
				st.record.Artefacts = append(st.record.Artefacts, artefact)
			}
		}
		exchanges := st.context.Exchanges(0)
		for _, x := range exchanges[max(0, len(exchanges)-20):] {
			st.record.Network = append(st.record.Network,
				trace.Exchange{Method: x.Method, URL: x.URL, Status: x.Status})
		}
		if st.tab != nil && !st.isBlocked() {
			if view, err := st.look(ctx); err == nil {
				keep(s.trace.KeepText(id, trace.Snapshot, snapshot.Render(view, op.Budget), s.redactor.Text))
			}
			if image, err := st.tab.Screenshot(ctx, browser.Shot{}); err == nil {
				keep(s.trace.KeepScreenshot(id, image.PNG))
			}
		}
		return op.Denied("tripped", "the tripwire froze and revoked the session: %s", reason)
	})
}
