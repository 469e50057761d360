// Package live is what people outside a session's turn may see of it and do to it: its screen, the pictures
// for its approvals, and a person's input during a handoff. What a person types must never reach an agent.
package live

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/redact"
)

// maxScreenshots is for how many approvals a picture is kept.
const maxScreenshots = 8

// View is one session's. It is safe for concurrent use.
type View struct {
	Session  string
	Browser  *browser.Context
	Redactor *redact.Redactor
	// Handoff is the approval under which a person has the session, or "".
	Handoff func(context.Context) string

	front atomic.Pointer[browser.Tab] // the active tab, as of the last step
	known atomic.Int64                // the newest tab's id, as of then

	mu          sync.Mutex
	screenshots []Screenshot
	typing      string // what a person has typed since they last moved on
}

// Screenshot is the page as it was when something was held, and the control that was worked.
type Screenshot struct {
	browser.ApprovalScreenshot
	Approval, Control string
}

// SetFront names the tab that the agent is at.
func (v *View) SetFront(tab *browser.Tab) {
	v.front.Store(tab)
	if tabs := v.Browser.Tabs(); len(tabs) > 0 {
		v.known.Store(int64(tabs[len(tabs)-1].ID))
	}
}

// Keep remembers a picture for an approval. It is never stored.
func (v *View) Keep(shot Screenshot) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.screenshots = append(v.screenshots, shot)
	v.screenshots = slices.Delete(v.screenshots, 0, max(0, len(v.screenshots)-maxScreenshots))
}

// Screenshot is the picture that was taken for an approval. It is zero if there is none.
func (v *View) Screenshot(approval string) Screenshot {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.screenshots, func(s Screenshot) bool { return s.Approval == approval }); i >= 0 {
		return v.screenshots[i]
	}
	return Screenshot{}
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

// Screen describes the tab with this id, or else the one in front: the agent's, or the newest
// that a person's input has opened. changed is closed when that may be out of date.
func (v *View) Screen(ctx context.Context, id int) (screen Screen, tab *browser.Tab, changed <-chan struct{}) {
	changed = v.Browser.Changed()
	tabs := v.Browser.Tabs()
	tab, screen.Handoff = v.front.Load(), v.Handoff(ctx)
	if last := len(tabs) - 1; screen.Handoff != "" && last >= 0 && int64(tabs[last].ID) > v.known.Load() {
		tab = tabs[last]
	}
	if i := slices.IndexFunc(tabs, func(open *browser.Tab) bool { return open.ID == id }); i >= 0 && id != 0 {
		tab = tabs[i]
	}
	if (tab == nil || tab.Closed()) && len(tabs) > 0 {
		tab = tabs[0]
	}
	screen.Tabs = []ScreenTab{}
	for _, open := range tabs {
		screen.Tabs = append(screen.Tabs, ScreenTab{open.ID, v.Redactor.Text(open.URL())})
	}
	if tab != nil {
		screen.Tab = tab.ID
		if dialog := tab.Dialog(); dialog != nil {
			screen.Dialog = v.Redactor.Text(dialog.String())
		}
	}
	return screen, tab, changed
}

// Relay gives a tab a person's input, during a handoff only. It is no step, and so is in no trace.
// It lists the options of a native dropdown that the input has left open.
func (v *View) Relay(ctx context.Context, id int, gestures []browser.Gesture) ([]browser.Choice, error) {
	screen, tab, _ := v.Screen(ctx, id)
	switch {
	case screen.Handoff == "":
		return nil, op.Denied("not_handed_over", "the agent has session %s, so it can only be watched",
			op.Quote(v.Session)).
			WithHint("Wait for a handoff")
	case tab == nil || tab.ID != id:
		return nil, op.Failed(op.CodeTabClosed, "tab %d has closed", id).WithHint("Choose another tab")
	}
	for _, g := range gestures {
		v.noteTyping(g)
		if err := tab.Relay(ctx, g); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(gestures, mayOpenDropdown) {
		return nil, nil
	}
	return tab.OpenDropdown(ctx), nil
}

func mayOpenDropdown(g browser.Gesture) bool {
	return g.Kind == "up" || g.Kind == "key" && slices.Contains([]string{" ", "Enter", "ArrowDown", "ArrowUp"}, g.Text)
}

// noteTyping makes a secret of each thing that a person types, before the page can send it.
func (v *View) noteTyping(g browser.Gesture) {
	const shortestWord, shortestCode = 6, 4 // shorter ones would hide ordinary text
	v.mu.Lock()
	defer v.mu.Unlock()
	typing, whole := &v.typing, false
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
	isCode := len(text) >= shortestCode && strings.Trim(text, "0123456789") == ""
	if whole && (isCode || len(text) >= shortestWord) {
		v.Redactor.Add("typed:handoff", text)
	}
	if whole {
		*typing = ""
	}
	if whole || !isCode {
		text = ""
	}
	v.Redactor.Draft("typed:handoff", text)
}

// EndTyping is for the end of a handoff, which may leave something typed and not sent.
func (v *View) EndTyping() { v.noteTyping(browser.Gesture{}) }
