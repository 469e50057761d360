package session

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

const loginFormat = 1

// loginState is what a saved login holds.
type loginState struct {
	Format  int                          `json:"format"`
	Cookies browser.Cookies              `json:"cookies"`
	Storage map[string]map[string]string `json:"storage,omitempty"` // local storage, by origin
}

// Account is the saved login that the session uses, or "".
func (s *Session) Account() string {
	if account := s.account.Load(); account != nil {
		return *account
	}
	return ""
}

// UseAccount signs the session in with a saved login. One that uses it already keeps its own, newer state.
func (s *Session) UseAccount(ctx context.Context, account string) error {
	if current := s.Account(); current == account {
		return nil
	} else if current != "" {
		return op.Invalid("other_account", "session %s is signed in as %s", op.Quote(s.Name()), op.Quote(current)).
			WithHint("Close it, or use another --session")
	}
	// Claimed before it is read, so that a revoke either finds this session or leaves nothing to read.
	s.account.Store(&account)
	state, err := s.readLogin(account)
	if err != nil {
		s.account.Store(nil)
		return err
	}
	return errors.Join(s.context.SetCookies(ctx, state.Cookies), s.restoreStorage(ctx, state))
}

func (st *step) useAccountAsked(ctx context.Context) error {
	switch account := st.args.String("account"); {
	case !st.args.Has("account"):
		return nil
	case account == "":
		return vault.CheckAccount(account)
	case st.config.Task != nil && account != st.Account():
		return op.Denied("account_not_in_task", "the task chooses the account").WithHint("Leave out --account")
	default:
		return st.UseAccount(ctx, account)
	}
}

// inheritStorage completes a session that was made with an account's cookies.
func (s *Session) inheritStorage(ctx context.Context) error {
	if s.Account() == "" {
		return nil
	}
	state, err := s.readLogin(s.Account())
	if op.HasCode(err, "login_expired") {
		return nil // its cookies have expired with it
	} else if err != nil {
		return err
	}
	return s.restoreStorage(ctx, state)
}

func (s *Session) readLogin(account string) (state loginState, err error) {
	login, err := s.vault.Login(s.Tenant(), account, time.Now())
	if err != nil {
		return state, err
	}
	if err := json.Unmarshal(login.State, &state); err != nil || state.Format > loginFormat {
		return state, op.Failed("newer_format", "the login %s was saved in a form that this belay cannot read", op.Quote(account)).
			WithHint("Upgrade belay, or run belay login again")
	}
	for _, cookie := range state.Cookies { // none outlives the login, even in a session that stays open
		if ends, _ := cookie["expires"].(float64); ends <= 0 || ends > float64(login.Expires.Unix()) {
			cookie["expires"] = login.Expires.Unix() + 1
		}
	}
	return state, nil
}

func (s *Session) restoreStorage(ctx context.Context, state loginState) (err error) {
	for origin, items := range state.Storage {
		err = errors.Join(err, s.context.SetLocalStorage(ctx, origin, items))
	}
	return err
}

// SaveLogin keeps the least that signs the session in to origins: their own
// cookies and local storage, and nothing of a sign-on site's or a tracker's.
func (s *Session) SaveLogin(
	ctx context.Context, account string, origins []string, lifetime time.Duration,
) (vault.Login, error) {
	login := vault.Login{Account: account, Origins: origins, Expires: time.Now().Add(lifetime).Round(0)}
	state := loginState{Format: loginFormat, Storage: map[string]map[string]string{}}
	var hosts []string
	for _, text := range origins {
		origin, err := policy.ParseOrigin(text)
		if err != nil {
			return login, err
		}
		items, err := s.context.LocalStorage(ctx, origin.String())
		if err != nil {
			return login, err
		}
		if maps.DeleteFunc(items, func(name, _ string) bool { return isTracking(name) }); len(items) > 0 {
			state.Storage[origin.String()] = items
		}
		hosts = append(hosts, origin.Host)
	}
	all, err := s.context.Cookies(ctx)
	if err != nil {
		return login, err
	}
	state.Cookies = slices.DeleteFunc(all.SentTo(hosts...), func(cookie map[string]any) bool {
		name, _ := cookie["name"].(string)
		return isTracking(name)
	})
	if len(state.Cookies)+len(state.Storage) == 0 {
		return login, op.Failed("login_failed", "%s has left no cookie or storage, so there is no login to save", strings.Join(origins, ", ")).
			WithHint("Sign in first. If another origin keeps the login, name it with --also")
	}
	if login.State, err = json.Marshal(state); err != nil {
		return login, err
	}
	s.account.CompareAndSwap(nil, &account)
	return login, s.vault.SaveLogin(s.Tenant(), login)
}

func isTracking(name string) bool {
	return slices.ContainsFunc(
		[]string{
			"_ga",
			"_ga_*",
			"_gat*",
			"_gid",
			"_gcl_*",
			"__utm*",
			"_fbp",
			"_fbc",
			"_hj*",
			"_pk_*",
			"_clck",
			"_clsk",
			"_uet*",
			"ajs_*",
			"mp_*_mixpanel",
		},
		func(pattern string) bool { return op.Glob(pattern, name) },
	)
}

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

// AwaitPerson shows url in a session made for a person. It returns when they have
// closed its window, or signedIn shows on url's origin; shown says which.
func (s *Session) AwaitPerson(ctx context.Context, url string, signedIn locator.Locator) (shown bool, err error) {
	if err := s.gate.CheckOpen(url); err != nil {
		return false, err
	}
	tab, err := s.context.NewTab(ctx)
	if err == nil {
		err = tab.Navigate(ctx, url)
	}
	poll := time.NewTicker(200 * time.Millisecond) // a page changes with no event of the browser's
	defer poll.Stop()
	for err == nil && len(s.context.Tabs()) > 0 {
		for _, tab := range s.context.Tabs() {
			if signedIn != nil && originOf(tab.URL()) == originOf(url) && shows(ctx, tab, signedIn) {
				return true, nil
			}
		}
		select {
		case <-poll.C:
			err = s.Err()
		case <-ctx.Done():
			err = op.Failed("login_failed", "nobody had finished signing in when time ran out, so nothing was saved").
				WithHint("Try again, with a longer --timeout")
		}
	}
	if op.HasCode(err, "tab_closed") {
		err = nil
	}
	return false, err
}

func shows(ctx context.Context, tab *browser.Tab, target locator.Locator) bool {
	if tab.Fetching() {
		return false
	}
	matches, err := tab.Match(ctx, target, false)
	return err == nil && matches.Count > 0
}

// SignedIn reports whether the site shows signedIn. The active tab's word is taken if
// trustPage and it does; otherwise url is loaded in a tab of belay's own.
func (s *Session) SignedIn(ctx context.Context, url string, signedIn locator.Locator, trustPage bool) (bool, error) {
	if err := s.takeTurn(ctx); err != nil {
		return false, err
	}
	defer s.endTurn()
	if tab := s.active; trustPage && tab != nil && (tab.Dialog() != nil || shows(ctx, tab, signedIn)) {
		return true, nil
	}
	if err := s.gate.CheckOpen(url); err != nil {
		return false, err
	}
	tab, err := s.context.NewPrivateTab(ctx)
	if err != nil {
		return false, err
	}
	defer tab.Discard()
	gated := s.gate.Begin(gate.Action{Verb: "open", OpenURL: url})
	defer gated.End()
	defer gated.Report() // what this load met is no news to the agent
	watch := tab.Watch(nil)
	if err := tab.Navigate(ctx, url); err != nil {
		return false, err
	}
	err = watch.Settle(ctx)
	for busy := true; err == nil && busy; {
		if shows(ctx, tab, signedIn) {
			return true, nil
		}
		if busy, err = tab.LooksBusy(ctx); busy {
			err = tab.NextChange(ctx)
		}
	}
	// A site that is down says nothing about the login.
	if document := tab.Document(); err == nil && gated.Report().Error == nil &&
		(document.Status == 0 || document.Status >= 500) {
		err = s.judgeDocument(document, true)
	}
	return false, err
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
