package browser

import (
	"context"
	"slices"

	"belay/internal/browser/cdp"
)

// Permit grants an origin these permissions of the Permissions API, and takes back any others that it had.
func (c *Context) Permit(ctx context.Context, origin string, names []string) error {
	var replies []*cdp.Reply
	set := func(name, setting string) {
		replies = append(replies, c.browser.conn.Send("", "Browser.setPermission", cdp.Params{
			"permission": cdp.Params{"name": name}, "setting": setting, "origin": origin, "browserContextId": c.id,
		}))
	}
	c.browser.mu.Lock()
	for _, name := range c.permitted[origin] {
		if !slices.Contains(names, name) {
			set(name, "denied")
		}
	}
	delete(c.permitted, origin)
	for _, name := range names {
		set(name, "granted")
		c.permitted[origin] = names
	}
	c.browser.mu.Unlock()
	for _, reply := range replies {
		if err := reply.Wait(ctx, nil); err != nil {
			return explain(err)
		}
	}
	return nil
}
