// Package login moves a site's sign-in between a browser and the vault.
// It must never keep more than the named origins' own state, nor let a cookie outlive its login.
package login

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/vault"
)

const format = 1

// State is what a saved login holds.
type State struct {
	Format  int                          `json:"format"`
	Cookies browser.Cookies              `json:"cookies"`
	Storage map[string]map[string]string `json:"storage,omitempty"` // local storage, by origin
}

// Read decodes a login that the vault has given.
func Read(saved vault.Login) (state State, err error) {
	if err := json.Unmarshal(saved.State, &state); err != nil || state.Format > format {
		account := op.Quote(saved.Account)
		return state, op.Failed(op.CodeNewerFormat, "the login %s was saved in a form that this belay cannot read",
			account).
			WithHint("Upgrade belay, or run belay login again")
	}
	for _, cookie := range state.Cookies { // none outlives the login, even in a session that stays open
		if ends, _ := cookie["expires"].(float64); ends <= 0 || ends > float64(saved.Expires.Unix()) {
			cookie["expires"] = saved.Expires.Unix() + 1
		}
	}
	return state, nil
}

// Restore signs a browser in.
func (s State) Restore(ctx context.Context, to *browser.Context) error {
	return errors.Join(to.SetCookies(ctx, s.Cookies), s.RestoreStorage(ctx, to))
}

// RestoreStorage is Restore for a browser that has newer cookies.
func (s State) RestoreStorage(ctx context.Context, to *browser.Context) (err error) {
	for origin, items := range s.Storage {
		err = errors.Join(err, to.SetLocalStorage(ctx, origin, items))
	}
	return err
}

// Capture takes the least that signs a browser in to origins: their own
// cookies and local storage, and nothing of a sign-on site's or a tracker's.
func Capture(
	ctx context.Context, from *browser.Context, account string, origins []string, lifetime time.Duration,
) (vault.Login, error) {
	saved := vault.Login{Account: account, Origins: origins, Expires: time.Now().Add(lifetime).Round(0)}
	state := State{Format: format, Storage: map[string]map[string]string{}}
	var hosts []string
	for _, text := range origins {
		origin, err := policy.ParseOrigin(text)
		if err != nil {
			return saved, err
		}
		items, err := from.LocalStorage(ctx, origin.String())
		if err != nil {
			return saved, err
		}
		maps.DeleteFunc(items, func(name, _ string) bool { return isTracking(name) })
		if len(items) > 0 {
			state.Storage[origin.String()] = items
		}
		hosts = append(hosts, origin.Host)
	}
	all, err := from.Cookies(ctx)
	if err != nil {
		return saved, err
	}
	state.Cookies = slices.DeleteFunc(all.SentTo(hosts...), func(cookie map[string]any) bool {
		name, _ := cookie["name"].(string)
		return isTracking(name)
	})
	if len(state.Cookies)+len(state.Storage) == 0 {
		sites := strings.Join(origins, ", ")
		return saved, op.Failed(op.CodeLoginFailed, "%s has left no cookie or storage, so there is no login to save",
			sites).
			WithHint("Sign in first. If another origin keeps the login, name it with --also")
	}
	saved.State, err = json.Marshal(state)
	return saved, err
}

func isTracking(name string) bool {
	const trackers = "_ga _ga_* _gat* _gid _gcl_* __utm* _fbp _fbc _hj* _pk_* _clck _clsk _uet* ajs_* mp_*_mixpanel"
	return slices.ContainsFunc(strings.Fields(trackers), func(pattern string) bool { return op.Glob(pattern, name) })
}
