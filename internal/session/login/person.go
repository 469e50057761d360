package login

import (
	"context"
	"time"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/locator"
	"belay/internal/rules/policy"
)

// AwaitPerson shows url to a person. It returns when they have closed
// the window, or signedIn shows on url's origin; shown says which.
func AwaitPerson(
	ctx context.Context, window *browser.Context, url string, signedIn locator.Locator,
) (shown bool, err error) {
	site, _ := policy.ParseOrigin(url)
	tab, err := window.NewTab(ctx)
	if err == nil {
		err = tab.Navigate(ctx, url)
	}
	poll := time.NewTicker(200 * time.Millisecond) // a page changes with no event of the browser's
	defer poll.Stop()
	for err == nil && len(window.Tabs()) > 0 {
		for _, tab := range window.Tabs() {
			at, _ := policy.ParseOrigin(tab.URL())
			shown = signedIn != nil && at == site && Shows(ctx, tab, signedIn)
			KeepSessionStorage(ctx, window, tab) // it goes with the tab, which may be closed at any moment
			if shown {
				return true, nil
			}
		}
		select {
		case <-poll.C:
			err = window.Err()
		case <-ctx.Done():
			err = op.Failed(op.CodeLoginFailed, "nobody had finished signing in when time ran out, so nothing was saved").
				WithHint("Try again, with a longer --timeout")
		}
	}
	if op.HasCode(err, op.CodeTabClosed) {
		err = nil
	}
	return false, err
}

// Shows reports whether a tab has what only a signed-in page does.
func Shows(ctx context.Context, tab *browser.Tab, signedIn locator.Locator) bool {
	if tab.Fetching() {
		return false
	}
	matches, err := tab.Match(ctx, signedIn, false)
	return err == nil && matches.Count > 0
}
