package session

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/guard/ledger"
	"belay/internal/op"
	"belay/internal/state/store"
)

// readBeforeTimeout bounds reading a page whose write is paused. One that sent it synchronously cannot answer.
const readBeforeTimeout = time.Second

// refusals watches the page that a guarded write leads to for the task's done.refused.
type refusals struct {
	watched atomic.Pointer[gate.Leaving] // nil if that page can prove nothing

	// The session's turn guards these.
	write string // the latest that was found refused
	why   *op.Error
}

// watchForRefusal is told of each guarded write. Words that were on the page before it,
// or that it carries itself, say nothing about it.
func (s *Session) watchForRefusal(ctx context.Context, w gate.Leaving) {
	refusal, tab := s.config.Task.Done.RefusalWords, s.tabByID(w.Tab)
	s.refusals.watched.Store(nil)
	if tab == nil || slices.ContainsFunc(w.Values, func(value string) bool { return refusal(value) != "" }) {
		return
	}
	if !w.Navigates {
		ctx, cancel := context.WithTimeout(ctx, readBeforeTimeout)
		defer cancel()
		if text, err := tab.Text(ctx); err != nil || refusal(text) != "" {
			return
		}
	}
	s.refusals.watched.Store(&w)
}

// noteRefusal frees the latest guarded write if its page says that it was refused, and then gives the cause.
// The gate forgets that write at the next action, so no page that the agent has chosen or typed into counts.
func (s *Session) noteRefusal(ctx context.Context) *op.Error {
	w := s.refusals.watched.Load()
	if w == nil {
		return nil
	}
	row, found := s.gate.LastGuarded()
	tab := s.tabByID(w.Tab)
	if !found || row.State != store.Answered || ledger.Refused(row) || tab == nil || !showsReply(tab, w.Navigates) {
		return nil
	}
	text, err := tab.Text(ctx)
	words := op.Quote(op.Clip(s.redactor.Text(s.config.Task.Done.Refusal(text)), 200))
	if err != nil || words == `""` || s.gate.SettleAbsent(ctx, row.ID, "the page said "+words) != nil {
		return nil // it stands
	}
	s.refusals.watched.CompareAndSwap(w, nil)
	s.refusals.write = row.ID
	s.refusals.why = op.Failed("write_refused", "%s was %s, and the page says %s", ledger.Line(row), ledger.Fate(row),
		words).
		WithHint("Nothing was committed. Correct it and submit again")
	return s.refusals.why
}

// showsReply reports whether a tab can be read and, after a form's navigation, has left the form's own page.
func showsReply(tab *browser.Tab, navigated bool) bool {
	if tab.Obstacle() != nil || tab.Fetching() {
		return false
	}
	document := tab.Document()
	return !navigated || document.Failure == "" && document.Status != http.StatusNoContent
}
