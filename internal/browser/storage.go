package browser

import (
	"context"
	"slices"
	"strings"

	"belay/internal/browser/cdp"
)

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

func (c *Context) meetJar(cookies Cookies) {
	for _, cookie := range cookies {
		name, _ := cookie["name"].(string)
		value, _ := cookie["value"].(string)
		c.recordCookie(name, value, cookie["httpOnly"] == true)
	}
}

// LocalStorage reads an origin's local storage, without asking its server.
func (c *Context) LocalStorage(ctx context.Context, origin string) (items map[string]string, err error) {
	err = c.onBlankPage(ctx, origin, "() => ({...localStorage})", nil, &items)
	return items, err
}

// SetLocalStorage adds to an origin's local storage, without asking its server.
func (c *Context) SetLocalStorage(ctx context.Context, origin string, items map[string]string) error {
	for name, value := range items {
		c.recordCredential(Credential{Stored, name, value})
	}
	return c.onBlankPage(ctx, origin,
		"(items) => Object.entries(items).forEach(([name, value]) => localStorage.setItem(name, value))", items, nil)
}

// onBlankPage runs a function in an empty document of origin, which we serve ourselves.
func (c *Context) onBlankPage(ctx context.Context, origin, function string, argument, result any) error {
	tab, err := c.NewPrivateTab(ctx)
	if err != nil {
		return err
	}
	defer tab.Discard()
	locked(c.browser, func() bool { tab.blank = true; return true })
	if err := tab.Navigate(ctx, origin+"/"); err != nil {
		return err
	}
	loaded := func() bool { return tab.main.phase == idle && tab.main.url != "about:blank" || tab.obstacle() != nil }
	if err := tab.until(ctx, loaded); err != nil {
		return err
	}
	w, err := tab.worldOf(ctx, tab.main)
	if err != nil {
		return err
	}
	called := struct {
		Result           struct{ Value any }
		ExceptionDetails *struct{}
	}{}
	called.Result.Value = result
	err = tab.await(ctx, w.run(function, cdp.Params{"returnByValue": true}, cdp.Params{"value": argument}), hangTimeout,
		&called)
	if err == nil && called.ExceptionDetails != nil {
		return errPageChanged()
	}
	return gone(err)
}

func (b *Browser) serveBlank(paused *pausedRequest) {
	b.conn.Send("", "Fetch.fulfillRequest", cdp.Params{
		"requestId": paused.RequestID, "responseCode": 200, "body": []byte(`<link rel=icon href="data:,">`),
		"responseHeaders": []cdp.Params{{"name": "Content-Type", "value": "text/html"}},
	})
}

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
	c.meetJar(cookies)
	return explain(
		c.browser.conn.Call(ctx, "", "Storage.setCookies", cdp.Params{"browserContextId": c.id, "cookies": cookies},
			nil),
	)
}
