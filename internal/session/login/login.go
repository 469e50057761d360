// Package login moves a site's sign-in between a browser and the vault.
// It must never keep more than the named origins' own state, nor let a cookie outlive its login.
package login

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/state/vault"
)

const format = 2

// State is what signs a browser in.
type State struct {
	Cookies browser.Cookies            `json:"cookies"`
	Sites   map[string]browser.Storage `json:"sites,omitempty"` // by origin
	Check   Check                      `json:"check,omitzero"`
}

// stored is a State as the vault has it.
type stored struct {
	Format int `json:"format"`
	State
	Local map[string]map[string]string `json:"storage,omitempty"` // all that format 1 kept of storage, by origin
}

// Encode is the form that the vault keeps.
func (s State) Encode() []byte {
	data, _ := json.Marshal(stored{Format: format, State: s}) // it has come from JSON
	return data
}

// Decode reads what Encode gave, or the bare list of cookies that a run keeps.
func Decode(data []byte) (State, error) {
	var s stored
	var into any = &s
	if bytes.HasPrefix(data, []byte("[")) {
		into = &s.Cookies
	}
	if err := json.Unmarshal(data, into); err != nil || s.Format > format {
		return State{}, op.Failed(op.CodeNewerFormat, "a login was saved in a form that this belay cannot read").
			WithHint("Upgrade belay, or run belay login again")
	}
	if s.Sites == nil {
		s.Sites = map[string]browser.Storage{}
	}
	for origin, items := range s.Local {
		s.Sites[origin] = browser.Storage{browser.LocalStorage: items}
	}
	return s.State, nil
}

// Read decodes a login that the vault has given.
func Read(saved vault.Login) (State, error) {
	state, err := Decode(saved.State)
	for _, cookie := range state.Cookies { // none outlives the login, even in a session that stays open
		if ends, _ := cookie["expires"].(float64); ends <= 0 || ends > float64(saved.Expires.Unix()) {
			cookie["expires"] = float64(saved.Expires.Unix() + 1)
		}
	}
	return state, err
}

// Restore signs a browser in.
func (s State) Restore(ctx context.Context, to *browser.Context) error {
	err := to.SetCookies(ctx, s.Cookies)
	for origin, storage := range s.Sites {
		err = errors.Join(err, to.SetStorage(ctx, origin, storage))
	}
	return err
}

// Source is a browser that may be signed in: a session's, or the user's own.
type Source interface {
	Cookies(context.Context) (browser.Cookies, error)
	Storage(ctx context.Context, origin string) (browser.Storage, error)
}

// Capture takes the least that signs a browser in to origins: their own
// cookies and storage, and nothing of a sign-on site's or a tracker's.
func Capture(ctx context.Context, from Source, origins []string) (State, error) {
	state := State{Sites: map[string]browser.Storage{}}
	var hosts []string
	for _, text := range origins {
		origin, err := policy.ParseOrigin(text)
		if err != nil {
			return state, err
		}
		storage, err := from.Storage(ctx, origin.String())
		if err != nil {
			return state, err
		}
		maps.DeleteFunc(storage[browser.LocalStorage], func(name, _ string) bool { return isTracking(name) })
		maps.DeleteFunc(storage, func(_ string, table map[string]string) bool { return len(table) == 0 })
		if len(storage) > 0 {
			state.Sites[origin.String()] = storage
		}
		hosts = append(hosts, origin.Host)
	}
	all, err := from.Cookies(ctx)
	state.Cookies = slices.DeleteFunc(all.SentTo(hosts...), func(cookie map[string]any) bool {
		name, _ := cookie["name"].(string)
		return isTracking(name)
	})
	return state, err
}

// CheckNotEmpty refuses a state that could sign nobody in to origins.
func (s State) CheckNotEmpty(origins []string) error {
	if !s.IsEmpty() {
		return nil
	}
	return op.Failed(op.CodeLoginFailed, "%s has left no cookie or storage, so there is no login to save",
		strings.Join(origins, ", ")).WithHint("Sign in first. If another origin keeps the login, name it with --also")
}

func isTracking(name string) bool {
	const trackers = "_ga _ga_* _gat* _gid _gcl_* __utm* _fbp _fbc _hj* _pk_* _clck _clsk _uet* ajs_* mp_*_mixpanel"
	return slices.ContainsFunc(strings.Fields(trackers), func(pattern string) bool { return op.Glob(pattern, name) })
}
