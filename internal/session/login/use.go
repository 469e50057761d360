package login

import (
	"context"
	"slices"
	"time"

	"belay/internal/browser"
	"belay/internal/rules/policy"
)

const (
	// readTimeout is how long a page has to give its storage.
	readTimeout = time.Second
	// maxFollowed is the size up to which a database or cache is read again after each step.
	maxFollowed = 64 << 10
)

// Use is a saved login in one session.
type Use struct {
	Account string
	Origins []string
	// Base is what the session last took from the vault, or gave to it.
	Base State
	// Checked says that the site has been asked whether it accepts it.
	Checked bool
	// Detached says that the session may have been signed out or in anew, so that its tokens are not the login's.
	Detached bool
}

// Covers reports whether the login is for a URL's origin.
func (u *Use) Covers(url string) bool { return slices.Contains(u.Origins, policy.OriginOf(url)) }

// Check is the login's own. One that was saved with none is checked on its site's first page.
func (u *Use) Check() Check {
	if u.Base.Check.Page == "" {
		return Check{Page: u.Origins[0] + "/"}
	}
	return u.Base.Check
}

// Renewed is what has changed of the login in a browser. Storage is read from
// those of tabs that are on its site, and session storage from front alone.
func (u *Use) Renewed(ctx context.Context, jar browser.Cookies, tabs []*browser.Tab, front *browser.Tab) State {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	now := State{Cookies: jar, Sites: map[string]browser.Storage{}}
	if front != nil {
		tabs = append([]*browser.Tab{front}, tabs...)
	}
	for _, tab := range tabs {
		at := policy.OriginOf(tab.URL())
		if kinds := followed(u.Base.Sites[at], tab == front); len(kinds) > 0 && now.Sites[at] == nil {
			origin, storage := tab.Storage(ctx, kinds...)
			now.Sites[origin] = storage
		}
	}
	return u.Base.Renewed(now)
}

func followed(storage browser.Storage, withSession bool) (kinds []string) {
	for kind, table := range storage {
		size := 0
		for name, value := range table {
			size += len(name) + len(value)
		}
		switch kind {
		case browser.LocalStorage:
		case browser.SessionStorage:
			if !withSession {
				continue
			}
		default:
			if size > maxFollowed {
				continue
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds
}
