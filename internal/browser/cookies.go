package browser

import (
	"context"
	"slices"
	"strings"

	"belay/internal/browser/cdp"
)

// Cookies are a context's cookies, in Chrome's own form.
type Cookies []map[string]any

// Cookies lists every cookie of the context.
func (c *Context) Cookies(ctx context.Context) (Cookies, error) {
	var jar struct{ Cookies Cookies }
	err := c.browser.conn.Call(ctx, "", "Storage.getCookies", cdp.Params{"browserContextId": c.id}, &jar)
	return jar.Cookies, explain(err)
}

// SetCookies adds cookies that another context had.
func (c *Context) SetCookies(ctx context.Context, cookies Cookies) error {
	if len(cookies) == 0 {
		return nil
	}
	c.recordCookieJar(cookies)
	params := cdp.Params{"browserContextId": c.id, "cookies": cookies}
	return explain(c.browser.conn.Call(ctx, "", "Storage.setCookies", params, nil))
}

// SentTo keeps the cookies that a host would be sent.
func (all Cookies) SentTo(hosts ...string) Cookies {
	return slices.DeleteFunc(slices.Clone(all), func(cookie map[string]any) bool {
		domain, _ := cookie["domain"].(string)
		return !slices.ContainsFunc(hosts, func(host string) bool {
			return strings.Trim(host, "[]") == strings.Trim(domain, "[]") ||
				strings.HasPrefix(domain, ".") && strings.HasSuffix("."+host, domain)
		})
	})
}

func (c *Context) recordCookieJar(cookies Cookies) {
	for _, cookie := range cookies {
		name, _ := cookie["name"].(string)
		value, _ := cookie["value"].(string)
		c.recordCookie(name, value, cookie["httpOnly"] == true)
	}
}
