package session

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/task"
	"belay/internal/session/login"
	"belay/internal/state/vault"
)

// accounts are the saved logins that a session uses.
type accounts struct {
	// claimed gets an account's name before its login is read,
	// so that a revoke either finds this session or leaves nothing to read.
	claimed sync.Map

	mu   sync.Mutex // held while a login is restored or renewed
	uses []*login.Use
}

// Accounts lists the saved logins that the session uses.
func (s *Session) Accounts() (names task.Accounts) {
	s.accounts.claimed.Range(func(name, _ any) bool {
		names = append(names, name.(string))
		return true
	})
	slices.Sort(names)
	return names
}

// UseAccount signs the session in with a saved login. One that uses it already keeps its own, newer state.
func (s *Session) UseAccount(ctx context.Context, account string) error {
	s.accounts.mu.Lock()
	defer s.accounts.mu.Unlock()
	if _, used := s.accounts.claimed.LoadOrStore(account, true); used {
		return nil
	}
	use, err := s.readLogin(account)
	if err == nil {
		err = s.makeRoomFor(use)
	}
	if err != nil {
		s.accounts.claimed.Delete(account)
		return err
	}
	s.accounts.uses = append(s.accounts.uses, use)
	return use.Base.Restore(ctx, s.context)
}

// makeRoomFor refuses a second login to one site.
// Where two logins overlap, as on a sign-on site, the first one's state is kept.
func (s *Session) makeRoomFor(use *login.Use) error {
	for _, other := range s.accounts.uses {
		if other.Origins[0] == use.Origins[0] {
			return op.Invalid("other_account", "session %s is signed in to %s as %s",
				op.Quote(s.Name()), use.Origins[0], op.Quote(other.Account)).
				WithHint("Close it, or use another --session")
		}
		use.Base = use.Base.Agreeing(other.Base)
	}
	return nil
}

func (s *Session) readLogin(account string) (*login.Use, error) {
	saved, err := s.vault.Login(s.Tenant(), account, time.Now())
	if err != nil {
		return nil, err
	}
	state, err := login.Read(saved)
	return &login.Use{Account: account, Origins: saved.Origins, Base: state}, err
}

// useAccountsAsked reports whether the page needs a new tab, as only that can be given session storage.
func (st *step) useAccountsAsked(ctx context.Context) (newTab bool, err error) {
	before := len(st.context.KeptSessionStorage())
	for _, account := range st.args.Strings("account") {
		if err := vault.CheckAccount(account); err != nil {
			return false, err
		}
		if st.config.Task != nil && !slices.Contains(st.Accounts(), account) {
			return false, op.Denied("account_not_in_task", "the task chooses the account").
				WithHint("Leave out --account")
		}
		if err := st.UseAccount(ctx, account); err != nil {
			return false, err
		}
	}
	return len(st.context.KeptSessionStorage()) > before, nil
}

// inherit signs a new session in as the one whose place it takes: with that one's
// cookies, and with the storage of its logins where it has brought none newer.
func (s *Session) inherit(ctx context.Context) error {
	brought := login.State{Cookies: s.config.Cookies, Sites: s.config.Storage}
	for _, account := range s.config.Accounts {
		use, err := s.readLogin(account)
		if op.HasCode(err, op.CodeLoginExpired) {
			continue // its cookies have expired with it
		} else if err != nil {
			return err
		}
		use.Base, use.Checked = use.Base.Agreeing(brought), true
		s.accounts.uses = append(s.accounts.uses, use)
		if err := (login.State{Sites: use.Base.Sites}).Restore(ctx, s.context); err != nil {
			return err
		}
	}
	return brought.Restore(ctx, s.context)
}

// checkAccounts fails if the site of a URL that has just been opened no longer accepts its saved login.
// A task that says how to sign in makes a check of its own.
func (st *step) checkAccounts(ctx context.Context, url string) error {
	if st.config.Task != nil && st.config.Task.Login != nil || st.tab == nil || st.tab.Dialog() != nil ||
		st.tabIsBlocked(st.tab.ID) {
		return nil
	}
	st.accounts.mu.Lock()
	defer st.accounts.mu.Unlock()
	for _, use := range st.accounts.uses {
		named := slices.Contains(st.args.Strings("account"), use.Account)
		if use.Checked && !named || !use.Covers(url) {
			continue
		}
		// Not every page has the mark, so only the login's own page can speak against it.
		check := use.Check()
		use.Checked = check.Passes(ctx, st.tab)
		if use.Checked {
			continue
		}
		passes, err := st.checkAside(ctx, check)
		use.Checked = err == nil
		if passes || err != nil { // a site that cannot be asked has not said no
			continue
		}
		use.Detached = true
		return op.Failed(op.CodeLoginExpired, "%s no longer accepts the saved login %s", use.Origins[0],
			op.Quote(use.Account)).
			WithHint("The operator signs in again with: belay login %s %s. Then close this session, and open it anew",
				use.Account, use.Origins[0])
	}
	return nil
}

// rollAccounts saves the tokens that sites have renewed in this step.
func (st *step) rollAccounts(ctx context.Context) {
	signsOut := st.element != nil && policy.SignedIn([]string{st.element.Name}, nil)
	st.roll(ctx, st.active, signsOut || st.hidesText || st.args.Has("secret") || st.call.Op == "js")
}

// roll gives the vault the new values of the logins' cookies and storage. With
// detach, it does so no more: an agent must not replace a login with a sign-in of its own.
func (s *Session) roll(ctx context.Context, front *browser.Tab, detach bool) {
	s.accounts.mu.Lock()
	defer s.accounts.mu.Unlock()
	for _, use := range s.accounts.uses {
		use.Detached = use.Detached || detach
		if use.Detached {
			continue
		}
		onSite := front != nil && use.Covers(front.URL()) && !s.tabIsBlocked(front.ID)
		if onSite && len(use.Base.Sites[policy.OriginOf(front.URL())][browser.SessionStorage]) > 0 {
			login.KeepSessionStorage(ctx, s.context, front)
		}
		jar, _ := s.context.Cookies(ctx) // a browser that has gone renews nothing
		renewed := use.Renewed(ctx, jar, s.context.Tabs(), front)
		if renewed.IsEmpty() {
			continue
		}
		use.Detached = onSite && login.AsksToSignIn(ctx, front)
		if !use.Detached {
			s.saveRenewed(use, renewed)
		}
	}
}

func (s *Session) saveRenewed(use *login.Use, renewed login.State) {
	err := s.vault.ChangeLogin(s.Tenant(), use.Account, func(data []byte) ([]byte, error) {
		state, err := login.Decode(data)
		return state.Rolled(use.Base, renewed).Encode(), err
	})
	if err == nil {
		use.Base = use.Base.Rolled(use.Base, renewed)
	} else if !op.HasCode(err, op.CodeNoLogin) {
		slog.Warn("a login's new tokens were not saved", "account", use.Account, "error", err)
	}
}

// CaptureLogin takes the session's sign-in to origins.
func (s *Session) CaptureLogin(ctx context.Context, origins []string) (login.State, error) {
	if err := s.takeTurn(ctx); err != nil {
		return login.State{}, err
	}
	defer s.endTurn()
	if s.active != nil {
		login.KeepSessionStorage(ctx, s.context, s.active)
	}
	return login.Capture(ctx, s.context, origins)
}

// Renew gives the session the newer tokens that a copy of its sign-in has been given.
func (s *Session) Renew(ctx context.Context, renewed login.State) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	err := renewed.Restore(ctx, s.context)
	for _, tab := range s.context.Tabs() {
		origin := policy.OriginOf(tab.URL())
		if items := renewed.Sites[origin][browser.SessionStorage]; len(items) > 0 {
			err = errors.Join(err, tab.AddSessionStorage(ctx, origin, items))
		}
	}
	return err
}

// SaveLogin keeps a sign-in of the session's in the vault. The session uses that login from now on.
func (s *Session) SaveLogin(saved vault.Login, state login.State) error {
	s.accounts.mu.Lock()
	defer s.accounts.mu.Unlock()
	s.accounts.claimed.Store(saved.Account, true)
	saved.State = state.Encode()
	if err := s.vault.SaveLogin(s.Tenant(), saved); err != nil {
		return err
	}
	// What the session was given by an earlier login to the site is no longer that login's.
	s.accounts.uses = slices.DeleteFunc(s.accounts.uses, func(use *login.Use) bool {
		return use.Account == saved.Account || use.Origins[0] == saved.Origins[0]
	})
	s.accounts.uses = append(s.accounts.uses,
		&login.Use{Account: saved.Account, Origins: saved.Origins, Base: state, Checked: true})
	return nil
}

// KeepSignIn has the session's successors start with the storage that origins have now.
// It returns the whole login state of those origins.
func (s *Session) KeepSignIn(ctx context.Context, origins []string) (login.State, error) {
	state, err := s.CaptureLogin(ctx, origins)
	if err != nil {
		return state, err
	}
	s.signInStorage.Store(&state.Sites)
	state.Cookies, err = s.context.Cookies(ctx)
	return state, err
}

// carriedStorage is the storage that a successor starts with, beside that of its saved logins.
func (s *Session) carriedStorage() map[string]browser.Storage {
	carried := map[string]browser.Storage{}
	for origin, storage := range *s.signInStorage.Load() {
		carried[origin] = maps.Clone(storage)
	}
	for origin, items := range s.context.KeptSessionStorage() {
		if carried[origin] == nil {
			carried[origin] = browser.Storage{}
		}
		carried[origin][browser.SessionStorage] = items
	}
	return carried
}

// SignInWith has a session start with what KeepSignIn gave, or with a run's cookies. nil is nothing.
func (c *Config) SignInWith(kept []byte) error {
	c.Cookies, c.Storage = nil, nil
	if kept == nil {
		return nil
	}
	state, err := login.Decode(kept)
	c.Cookies, c.Storage = state.Cookies, state.Sites
	return err
}
