package login

import (
	"context"
	"net/http"

	"belay/internal/browser"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
)

// Check is how to tell that a site accepts a login.
type Check struct {
	Page string `json:"page,omitempty"`
	// SignedIn is a locator that Page shows only then. With none, it is enough that Page does not ask for a sign-in.
	SignedIn string `json:"signed_in,omitempty"`
}

// Passes reports whether what a tab shows now is a page of the site's, signed in.
func (c Check) Passes(ctx context.Context, tab *browser.Tab) bool {
	if mark, err := locator.Parse(c.SignedIn); err == nil {
		return Shows(ctx, tab, mark)
	}
	status := tab.Document().Status
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	served := status != 0 && status < http.StatusInternalServerError && !refused
	return policy.OriginOf(tab.URL()) == policy.OriginOf(c.Page) && !tab.Fetching() && served &&
		!AsksToSignIn(ctx, tab)
}

// AsksToSignIn reports whether a page has a password field or an offer to sign in, and no offer to sign out.
func AsksToSignIn(ctx context.Context, tab *browser.Tab) bool {
	const budget = 20_000
	view, err := tab.View(ctx, browser.ViewOptions{Budget: budget})
	if err != nil {
		return false
	}
	var controls []string
	for _, line := range view.Lines {
		if line.Role == "link" || line.Role == "button" || line.Role == "menuitem" {
			controls = append(controls, line.Name)
		}
	}
	password, _ := locator.Parse("css=input[type=password]") // it is well formed
	return !policy.SignedIn(controls, nil) && (policy.OffersSignIn(controls) || Shows(ctx, tab, password))
}

// KeepSessionStorage has the tabs that are opened later, such as belay's own, start with a tab's session storage.
func KeepSessionStorage(ctx context.Context, in *browser.Context, tab *browser.Tab) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if origin, storage := tab.Storage(ctx, browser.SessionStorage); policy.OriginOf(origin) != "" {
		in.KeepSessionStorage(origin, storage[browser.SessionStorage])
	}
}
