package vault

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"belay/internal/op"
)

// Login is a saved sign-in. It prints and marshals without its state.
type Login struct {
	Account string    `json:"account"`
	Origins []string  `json:"origins"`
	State   []byte    `json:"-"` // whatever the browser needs to be signed in again
	Saved   time.Time `json:"saved"`
	Expires time.Time `json:"expires"`
}

type storedLogin struct {
	Origins []string  `json:"origins"`
	State   []byte    `json:"state"`
	Saved   time.Time `json:"saved"`
	Expires time.Time `json:"expires"`
}

// Format keeps the state out of every fmt verb.
func (l Login) Format(f fmt.State, _ rune) {
	_, _ = fmt.Fprintf(f, "login %s for %v", l.Account, l.Origins)
}

// CheckAccount refuses a name that no login can have.
func CheckAccount(name string) error { return checkName("login", name) }

// SaveLogin stores or replaces a login, which must have a lifetime. It sets Saved.
func (v *Vault) SaveLogin(tenant string, login Login) error {
	if err := CheckAccount(login.Account); err != nil {
		return err
	}
	if login.Expires.IsZero() || len(login.Origins) == 0 {
		return op.Invalid("bad_login", "a saved login needs an expiry and at least one origin")
	}
	stored := storedLogin{State: login.State, Saved: time.Now().UTC(), Expires: login.Expires.UTC()}
	for _, origin := range login.Origins {
		origin, err := cleanOrigin(origin)
		if err != nil {
			return err
		}
		stored.Origins = append(stored.Origins, origin)
	}
	return v.update(tenant, func(c *contents) error {
		c.Logins[login.Account] = stored
		return nil
	})
}

// ChangeLogin replaces the state of a login, and nothing else of it. A login that is gone stays so.
func (v *Vault) ChangeLogin(tenant, account string, change func(state []byte) ([]byte, error)) error {
	return v.update(tenant, func(c *contents) (err error) {
		s, ok := c.Logins[account]
		if !ok {
			return noLogin(account)
		}
		s.State, err = change(s.State)
		c.Logins[account] = s
		return err
	})
}

// Login returns a login with its state, or an error with the code no_login or
// login_expired.
func (v *Vault) Login(tenant, account string, now time.Time) (Login, error) {
	c, err := v.read(tenant)
	if err != nil {
		return Login{}, err
	}
	s, ok := c.Logins[account]
	if !ok {
		return Login{}, noLogin(account)
	}
	if !now.Before(s.Expires) {
		return Login{}, op.Failed(op.CodeLoginExpired, "the saved login %s expired at %s", op.Quote(account),
			s.Expires.Format(time.RFC3339)).
			WithHint("The operator signs in again with: belay login")
	}
	return Login{Account: account, Origins: s.Origins, State: s.State, Saved: s.Saved, Expires: s.Expires}, nil
}

// Logins lists a tenant's logins, expired ones too, without their state.
func (v *Vault) Logins(tenant string) ([]Login, error) {
	c, err := v.read(tenant)
	if err != nil {
		return nil, err
	}
	logins := make([]Login, 0, len(c.Logins))
	for _, account := range slices.Sorted(maps.Keys(c.Logins)) {
		s := c.Logins[account]
		logins = append(logins, Login{Account: account, Origins: s.Origins, Saved: s.Saved, Expires: s.Expires})
	}
	return logins, nil
}

// Revoke erases a saved login, and the copies of it that runs keep. Ending its live sessions is the caller's part.
func (v *Vault) Revoke(tenant, account string) error {
	if err := CheckAccount(account); err != nil {
		return err
	}
	if err := v.forgetRunsOf(tenant, account); err != nil {
		return err
	}
	return v.update(tenant, func(c *contents) error {
		if _, ok := c.Logins[account]; !ok {
			return noLogin(account)
		}
		delete(c.Logins, account)
		return nil
	})
}

func noLogin(account string) error {
	return op.Failed(op.CodeNoLogin, "there is no saved login named %s", op.Quote(account)).
		WithHint("The operator saves one with: belay login")
}
