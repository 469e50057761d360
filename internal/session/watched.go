package session

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/op"
)

// watched is what people outside the session's turn may see of it.
type watched struct {
	front atomic.Pointer[browser.Tab] // the active tab, as of the last step

	mu        sync.Mutex
	portraits []Portrait
	typing    string // what a person has typed since they last moved on
}

// Portrait is the page as it was when something was held, and the control that was worked.
type Portrait struct {
	browser.ApprovalScreenshot
	Approval, Control string
}

// tellWatchers ends a step. It asks nothing of the browser unless the step waits for an approval.
func (st *step) tellWatchers(ctx context.Context, report gate.Report) {
	const mostPortraits = 8
	st.watched.front.Store(st.active)
	for _, file := range st.fetched {
		if file.Reason != nil && st.refusedFile != nil {
			st.refusedFile(st.Owner(), file.Item)
		}
	}
	waits := st.result.Approval
	if st.result.Status != op.StatusWaiting || waits == nil || IsHandoff(*waits) || st.tab == nil ||
		st.Portrait(waits.ID).Approval != "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), evidenceFor)
	defer cancel()
	var portrait Portrait
	control := st.subject.Load()
	if control != nil {
		portrait.Control = st.redactor.Text(control.Name)
	}
	var err error
	if portrait.ApprovalScreenshot, err = st.tab.ScreenshotForApproval(ctx, control); err != nil {
		slog.Info("an approval has no picture", "approval", waits.ID, "error", st.redactor.Text(err.Error()))
	}
	st.watched.mu.Lock()
	defer st.watched.mu.Unlock()
	for _, held := range append([]op.Approval{*waits}, report.Held...) {
		portrait.Approval = held.ID
		st.watched.portraits = append(st.watched.portraits, portrait)
	}
	st.watched.portraits = slices.Delete(st.watched.portraits, 0, max(0, len(st.watched.portraits)-mostPortraits))
}

// Portrait is the picture that was taken for an approval. It is zero if there is none, and is never stored.
func (s *Session) Portrait(approval string) Portrait {
	s.watched.mu.Lock()
	defer s.watched.mu.Unlock()
	if i := slices.IndexFunc(s.watched.portraits, func(p Portrait) bool { return p.Approval == approval }); i >= 0 {
		return s.watched.portraits[i]
	}
	return Portrait{}
}

// Screen is what a live view shows around its picture.
type Screen struct {
	Tab     int         `json:"tab"`
	Tabs    []ScreenTab `json:"tabs"`
	Dialog  string      `json:"dialog,omitempty"`
	Handoff string      `json:"handoff,omitempty"` // the approval under which input is taken
}

// ScreenTab is one tab of a Screen.
type ScreenTab struct {
	ID  int    `json:"id"`
	URL string `json:"url"`
}

// Screen describes the tab with this id, or else the active one. changed is closed when that may be out of date.
func (s *Session) Screen(ctx context.Context, id int) (screen Screen, tab *browser.Tab, changed <-chan struct{}) {
	changed = s.context.Changed()
	tabs := s.context.Tabs()
	if tab = s.tabByID(id); tab == nil || id == 0 {
		tab = s.watched.front.Load()
	}
	if (tab == nil || tab.Closed()) && len(tabs) > 0 {
		tab = tabs[0]
	}
	screen.Tabs = []ScreenTab{}
	for _, open := range tabs {
		screen.Tabs = append(screen.Tabs, ScreenTab{open.ID, s.redactor.Text(open.URL())})
	}
	if waiting := s.HandedOver(ctx); waiting != nil && waiting.Approval != nil {
		screen.Handoff = waiting.Approval.ID
	}
	if tab != nil {
		screen.Tab = tab.ID
		if dialog := tab.Dialog(); dialog != nil {
			screen.Dialog = s.redactor.Text(dialog.String())
		}
	}
	return screen, tab, changed
}

// Relay gives a tab a person's input, during a handoff only. It is no step, and so is in no trace.
func (s *Session) Relay(ctx context.Context, id int, gestures []browser.Gesture) error {
	screen, tab, _ := s.Screen(ctx, id)
	switch {
	case screen.Handoff == "":
		return op.Denied("not_handed_over", "the agent has session %s, so it can only be watched", op.Quote(s.Name())).
			WithHint("Wait for a handoff")
	case tab == nil || tab.ID != id:
		return op.Failed("tab_closed", "tab %d has closed", id).WithHint("Choose another tab")
	}
	for _, g := range gestures {
		s.noteTyping(g)
		if err := tab.Relay(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// noteTyping makes a secret of each thing that a person types, before the page can send it.
func (s *Session) noteTyping(g browser.Gesture) {
	const shortestWord, shortestCode = 6, 4 // shorter ones would hide ordinary text
	s.watched.mu.Lock()
	defer s.watched.mu.Unlock()
	typing, whole := &s.watched.typing, false
	switch {
	case g.Kind == "move", g.Kind == "wheel":
		return
	case g.Kind == "text", g.Kind == "key" && utf8.RuneCountInString(g.Text) == 1:
		*typing += g.Text
	case g.Kind == "key" && g.Text == "Backspace":
		_, size := utf8.DecodeLastRuneInString(*typing)
		*typing = (*typing)[:len(*typing)-size]
	case g.Kind == "accept":
		*typing, whole = g.Text, true
	default:
		whole = true
	}
	// A page may send a code at its last digit.
	// Other text waits until it is whole, or its every start could be guessed at.
	text := strings.TrimSpace(*typing)
	if whole && len(text) >= shortestWord || len(text) >= shortestCode && strings.Trim(text, "0123456789") == "" {
		s.redactor.Add("typed:handoff", text)
	}
	if whole {
		*typing = ""
	}
}

// endTyping is for the end of a handoff, which may leave something typed and not sent.
func (s *Session) endTyping() { s.noteTyping(browser.Gesture{}) }
