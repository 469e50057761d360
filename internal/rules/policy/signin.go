package policy

import (
	"slices"
	"strings"

	"belay/internal/rules/redact"
)

const longestControlName = 40

// SignedIn judges by the names of a page's links and buttons, and of its site's
// cookies. Many sites give everyone a session, so an offer to sign in outweighs a cookie.
func SignedIn(controls []string, cookies []Cookie) bool {
	offersSignIn := false
	for _, name := range controls {
		if len(name) > longestControlName {
			continue
		}
		p := newPhrase(name)
		if signOutControls.is(p) {
			return true
		}
		offersSignIn = offersSignIn || signInControls.is(p)
	}
	return !offersSignIn && slices.ContainsFunc(cookies, Cookie.identifies)
}

// OffersSignIn reports whether one of a page's links and buttons, by their names, is for signing in.
func OffersSignIn(controls []string) bool {
	return slices.ContainsFunc(controls, func(name string) bool {
		return len(name) <= longestControlName && signInControls.is(newPhrase(name))
	})
}

// Cookie is what SignedIn needs to know of one.
type Cookie struct {
	Name     string
	HTTPOnly bool
}

func (c Cookie) identifies() bool {
	name := strings.ToLower(c.Name)
	has := func(parts string) bool {
		return slices.ContainsFunc(strings.Fields(parts),
			func(part string) bool { return strings.Contains(name, part) })
	}
	if has("csrf xsrf __cf _cfuvid cf_clearance ak_bmsc bm_s awsalb incap_ datadome arraffinity _hj") {
		return false // form protection, load balancers and bot checks
	}
	return c.HTTPOnly || has("sess sid auth login user jwt") || redact.SensitiveName(c.Name)
}
