package session

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

// ErrNoPage is the error for a command that needs a page before one is open.
func ErrNoPage(session string) *op.Error {
	return op.Failed(op.CodeNoPage, "session %s has no page", op.Quote(session)).WithHint("Run belay open URL")
}

func (s *Session) tabByID(id int) *browser.Tab {
	for _, tab := range s.context.Tabs() {
		if tab.ID == id {
			return tab
		}
	}
	return nil
}

func (st *step) activate(tab *browser.Tab) {
	st.active, st.tab, st.origin, st.announced[tab.ID] = tab, tab, policy.OriginOf(tab.URL()), true
}

// needTab fails unless the active tab is still open. If it has closed, another becomes active for the next command.
func (st *step) needTab() error {
	if err := st.Err(); err != nil {
		return err
	}
	if st.tab == nil {
		return ErrNoPage(st.Name())
	}
	if !st.tab.Closed() {
		return nil
	}
	closed := st.tab.ID
	if !st.fallBack() {
		return op.Failed(op.CodeTabClosed, "tab %d has closed, and it was the last", closed).
			WithHint("Run belay open URL")
	}
	return op.Failed(op.CodeTabClosed, "tab %d has closed, so nothing was tried", closed).
		WithHint("Tab %d is now the active one", st.tab.ID)
}

// needPage fails unless the active tab's page can be read.
func (st *step) needPage(ctx context.Context) error {
	if err := st.needTab(); err != nil {
		return err
	}
	if err := st.heldNavigation(ctx); err != nil {
		return err
	}
	if err := st.tab.AwaitDocument(ctx); err != nil || !st.showsErrorPage() {
		return err
	}
	if err := st.judgeDocument(st.tab.Document(), true); err != nil {
		return op.AsError(err).WithHint("Tab %d has no page to use. Run belay open URL, or belay back", st.tab.ID)
	}
	return nil
}

// fallBack makes the closed tab's opener active, or else the newest tab. It reports whether there is one.
func (st *step) fallBack() bool {
	delete(st.shown, st.tab)
	delete(st.announced, st.tab.ID)
	next, tabs := st.tab.Opener(), st.context.Tabs()
	st.active, st.tab = nil, nil
	if len(tabs) == 0 {
		return false
	}
	if next == nil || next.Closed() {
		next = tabs[len(tabs)-1]
	}
	st.activate(next)
	next.Activate()
	return true
}

// leaveClosedTab says that the active tab has closed, and shows the one that takes its place.
func (st *step) leaveClosedTab(ctx context.Context) {
	st.result.Say(fmt.Sprintf("tab %d has closed", st.tab.ID))
	if st.fallBack() && !st.isBlocked() {
		if view, err := st.look(ctx); err == nil {
			st.show(view, op.Budget)
		}
	}
}

func (st *step) hasNewTab() bool {
	for _, tab := range st.context.Tabs() {
		if !st.announced[tab.ID] {
			return true
		}
	}
	return false
}

// tellTabs names the tabs that have opened or closed since the caller last heard.
func (st *step) tellTabs(ctx context.Context) {
	open := map[int]bool{}
	for _, tab := range st.context.Tabs() {
		open[tab.ID] = true
		if !st.announced[tab.ID] {
			st.result.Say(fmt.Sprintf("new %s. Switch to it with: belay tab %d", describeTab(ctx, tab), tab.ID))
		}
	}
	for id := range st.announced {
		if !open[id] && st.Err() == nil && (st.active == nil || id != st.active.ID) {
			st.result.Say(fmt.Sprintf("tab %d has closed", id))
		}
	}
	st.announced = open
}

func describeTab(ctx context.Context, tab *browser.Tab) string {
	text := fmt.Sprintf("tab %d %s %s", tab.ID, op.Quote(op.Clip(tab.Title(ctx), 100)), snapshot.Address(tab.URL()))
	if dialog := tab.Dialog(); dialog != nil {
		text += " with " + dialog.String()
	}
	return text
}

func (st *step) tabs(ctx context.Context) error {
	type entry struct {
		ID     int    `json:"id"`
		Title  string `json:"title"`
		URL    string `json:"url"`
		Active bool   `json:"active"`
	}
	list := []entry{}
	for _, tab := range st.context.Tabs() {
		st.announced[tab.ID] = true
		line := describeTab(ctx, tab)
		if tab == st.active {
			line += " active"
		}
		st.result.Say(line)
		list = append(list,
			entry{tab.ID, st.redactor.Text(tab.Title(ctx)), st.redactor.Text(tab.URL()), tab == st.active})
	}
	st.result.Value = list
	if len(list) == 0 {
		st.result.Say("no tabs")
	}
	return st.Err()
}

func (st *step) switchTab(ctx context.Context) error {
	which, subject := st.args.String("which"), st.args.String("subject")
	switch {
	case which == "new" && subject == "":
		return op.Invalid("missing_argument", "tab new needs a URL").WithHint("Usage: belay tab new URL")
	case which == "new":
		return st.openIn(ctx, Address(subject), true)
	case which == "close":
		return st.closeTab(ctx, subject)
	}
	tab, err := st.namedTab(which)
	if err != nil {
		return err
	}
	st.activate(tab)
	tab.Activate()
	if dialog := tab.Dialog(); dialog != nil {
		st.result.Say("ok " + describeTab(ctx, tab))
		return nil
	}
	return st.snapshot(ctx)
}

func (st *step) namedTab(name string) (*browser.Tab, error) {
	id, err := strconv.Atoi(strings.TrimPrefix(name, "t"))
	if err != nil {
		return nil, op.Invalid("bad_argument", "%s is not a tab", op.Quote(name)).
			WithHint("Give an id from belay tabs, or new or close")
	}
	if tab := st.tabByID(id); tab != nil {
		return tab, nil
	}
	return nil, op.Failed("no_tab", "there is no tab %d", id).WithHint("Run belay tabs")
}

func (st *step) closeTab(ctx context.Context, name string) (err error) {
	tab := st.tab
	if name != "" {
		tab, err = st.namedTab(name)
	} else {
		err = st.needTab()
	}
	if err == nil {
		err = tab.Close(ctx)
	}
	if err == nil && tab == st.tab {
		st.leaveClosedTab(ctx)
	}
	delete(st.shown, tab)
	return err
}

func (st *step) dialog(ctx context.Context) error {
	if err := st.needTab(); err != nil {
		return err
	}
	open := st.tab.Dialog()
	if open == nil {
		return op.Failed("no_dialog", "tab %d has no alert, confirm or prompt open", st.tab.ID).
			WithHint("A dialog that the page draws is closed with click")
	}
	accept, text := st.args.String("answer") == "accept", open.DefaultPrompt
	if st.args.Has("text") {
		text = st.args.String("text")
	}
	return st.act(ctx, action{answers: true, do: func(ctx context.Context) error {
		st.result.Say("ok " + st.args.String("answer") + "ed " + open.String())
		st.result.Changed = new(true)
		return st.tab.AnswerDialog(ctx, accept, text)
	}})
}
