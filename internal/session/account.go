package session

import (
	"context"
	"encoding/json"
	"time"

	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/session/login"
	"belay/internal/state/store"
	"belay/internal/state/vault"
)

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
	return state.Restore(ctx, s.context)
}

func (st *step) useAccountAsked(ctx context.Context) error {
	account := st.args.String("account")
	switch {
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
	if op.HasCode(err, op.CodeLoginExpired) {
		return nil // its cookies have expired with it
	} else if err != nil {
		return err
	}
	return state.RestoreStorage(ctx, s.context)
}

func (s *Session) readLogin(account string) (login.State, error) {
	saved, err := s.vault.Login(s.Tenant(), account, time.Now())
	if err != nil {
		return login.State{}, err
	}
	return login.Read(saved)
}

// SaveLogin keeps the session's sign-in to origins in the vault.
func (s *Session) SaveLogin(
	ctx context.Context, account string, origins []string, lifetime time.Duration,
) (vault.Login, error) {
	saved, err := login.Capture(ctx, s.context, account, origins, lifetime)
	if err != nil {
		return saved, err
	}
	s.account.CompareAndSwap(nil, &account)
	return saved, s.vault.SaveLogin(s.Tenant(), saved)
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

// AwaitPerson is login.AwaitPerson in a session made for a person.
func (s *Session) AwaitPerson(ctx context.Context, url string, signedIn locator.Locator) (shown bool, err error) {
	if err := s.gate.CheckOpen(url); err != nil {
		return false, err
	}
	return login.AwaitPerson(ctx, s.context, url, signedIn)
}

// SignedIn reports whether the site shows signedIn. The active tab's word is taken if
// trustPage and it does; otherwise url is loaded in a tab of belay's own.
func (s *Session) SignedIn(ctx context.Context, url string, signedIn locator.Locator, trustPage bool) (bool, error) {
	if err := s.takeTurn(ctx); err != nil {
		return false, err
	}
	defer s.endTurn()
	if tab := s.active; trustPage && tab != nil && (tab.Dialog() != nil || login.Shows(ctx, tab, signedIn)) {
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
	gated := s.gate.Begin(gate.Action{Verb: "open", OpenURL: url, Aside: true})
	defer gated.End()
	defer gated.Report() // what this load met is no news to the agent
	watch := tab.Watch(nil)
	if err := tab.Navigate(ctx, url); err != nil {
		return false, err
	}
	err = watch.Settle(ctx)
	for busy := true; err == nil && busy; {
		if login.Shows(ctx, tab, signedIn) {
			return true, nil
		}
		busy, err = tab.LooksBusy(ctx)
		if busy {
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
