package browser

import (
	"context"

	"belay/internal/rules/locator"
)

// Link is a link and the whole address that it leads to, without a fragment.
type Link struct{ Role, Name, URL string }

// LinksNamed lists the links, in any frame, that a rule's locator names and that lead to another page.
func (t *Tab) LinksNamed(ctx context.Context, rule locator.Locator) (links []Link, err error) {
	err = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		var found []Link
		err := w.call(ctx, "linksNamed", args{"steps": rule}, &found)
		links = append(links, found...)
		return false, err
	})
	return links, err
}

// FrameURLs lists the addresses of the tab's frames, its own among them.
func (t *Tab) FrameURLs() (urls []string) {
	t.context.browser.mu.Lock()
	defer t.context.browser.mu.Unlock()
	for _, f := range t.frames {
		urls = append(urls, f.address())
	}
	return urls
}
