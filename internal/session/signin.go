package session

import (
	"context"
	"encoding/json"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/rules/locator"
	"belay/internal/session/login"
	"belay/internal/state/store"
)

// Location is the address of the active tab, unredacted, for belay's own use.
func (s *Session) Location(ctx context.Context) (string, error) {
	if err := s.takeTurn(ctx); err != nil {
		return "", err
	}
	defer s.endTurn()
	if s.active == nil {
		return "", ErrNoPage(s.Name())
	}
	return s.active.URL(), nil
}

// AwaitPerson is login.AwaitPerson in a session made for a person.
func (s *Session) AwaitPerson(ctx context.Context, url string, signedIn locator.Locator) (shown bool, err error) {
	if err := s.gate.CheckOpen(url); err != nil {
		return false, err
	}
	return login.AwaitPerson(ctx, s.context, url, signedIn)
}

// SignedIn reports whether the site passes a login's check. The active tab's word is taken if
// trustPage and it does; otherwise the check's page is loaded in a tab of belay's own.
func (s *Session) SignedIn(ctx context.Context, check login.Check, trustPage bool) (bool, error) {
	if err := s.takeTurn(ctx); err != nil {
		return false, err
	}
	defer s.endTurn()
	if tab := s.active; tab != nil {
		login.KeepSessionStorage(ctx, s.context, tab)
		if trustPage && (tab.Dialog() != nil || check.Passes(ctx, tab)) {
			return true, nil
		}
	}
	return s.checkAside(ctx, check)
}

// HasLogin reports whether the session began with something that may sign it in.
func (s *Session) HasLogin() bool {
	return len(s.config.Cookies)+len(s.config.Storage)+len(s.Accounts()) > 0
}

// ShowsLogin reports whether the active tab has the mark of the task's login. It loads nothing.
func (s *Session) ShowsLogin(ctx context.Context) bool {
	if s.takeTurn(ctx) != nil {
		return false
	}
	defer s.endTurn()
	if s.active == nil || !s.showsLogin(ctx, s.active) {
		return false
	}
	login.KeepSessionStorage(ctx, s.context, s.active)
	return true
}

func (s *Session) showsLogin(ctx context.Context, tab *browser.Tab) bool {
	task := s.config.Task
	if task == nil || task.Login == nil {
		return false
	}
	mark, err := locator.Parse(task.Login.SignedIn)
	return err == nil && login.Shows(ctx, tab, mark)
}

func (s *Session) checkAside(ctx context.Context, check login.Check) (bool, error) {
	if err := s.gate.CheckOpen(check.Page); err != nil {
		return false, err
	}
	tab, err := s.context.NewPrivateTab(ctx)
	if err != nil {
		return false, err
	}
	defer endCheck(tab, s.config.Task != nil && s.config.Task.Done != nil)
	gated := s.gate.Begin(gate.Action{Verb: "open", OpenURL: check.Page, Aside: true})
	defer gated.End()
	defer gated.Report() // what this load met is no news to the agent
	watch := tab.Watch(nil)
	if err := tab.Navigate(ctx, check.Page); err != nil {
		return false, err
	}
	passes := false
	if err = watch.Settle(ctx); err == nil {
		passes, err = awaitCheck(ctx, tab, check)
	}
	if passes {
		login.KeepSessionStorage(ctx, s.context, tab) // the page may have been given a new token
		return true, nil
	}
	// A site that is down says nothing about the login.
	if document := tab.Document(); err == nil && gated.Report().Error == nil &&
		(document.Status == 0 || document.Status >= 500) {
		err = s.judgeDocument(document, true)
	}
	return false, err
}

// awaitCheck waits while a page shows that it is loading. A mark that shows counts at once.
func awaitCheck(ctx context.Context, tab *browser.Tab, check login.Check) (bool, error) {
	began, marked := time.Now(), check.SignedIn != ""
	for {
		if marked && check.Passes(ctx, tab) {
			return true, nil
		}
		busy, err := tab.LooksBusy(ctx)
		if err != nil {
			return false, err
		}
		// With no mark to wait for, a page that is busy for ever must not fail.
		if !busy || !marked && time.Since(began) > Thorough.Quiet {
			return check.Passes(ctx, tab), nil
		}
		if err := tab.NextChange(ctx); err != nil {
			return false, err
		}
	}
}

// SigningIn opens or shuts the task's login origins.
func (s *Session) SigningIn(open bool) { s.gate.SigningIn(open) }

// Owner is whose the session's writes and approvals are.
func (s *Session) Owner() store.Owner {
	return store.Owner{Tenant: s.Tenant(), Session: s.Name(), Run: s.Run()}
}

// LimitsWithoutTask is the scope to store for a session that has been ended from outside.
func (s *Session) LimitsWithoutTask() (json.RawMessage, error) {
	scope := s.Scope()
	scope.Task, scope.SigningIn = nil, false
	return json.Marshal(scope)
}
