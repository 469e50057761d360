package browser

import (
	"encoding/json"
	"net/http"
	"strings"

	"belay/internal/browser/cdp"
)

// newsBinding is the function by which our script tells of what nobody asked about. Pages cannot see it.
const newsBinding = "belayTell"

// Credential is something that may be a secret, met in a page or its traffic.
type Credential struct {
	Kind        CredentialKind
	Name, Value string
}

// CredentialKind says where a credential was met.
type CredentialKind string

// The kinds of credential.
const (
	Prefilled  CredentialKind = "prefilled" // in a password, card or one-time code field that nobody typed into
	Typed      CredentialKind = "typed"     // in such a field, which somebody did type into
	Stored     CredentialKind = "stored"    // in web storage or a cookie that scripts can read
	HTTPCookie CredentialKind = "cookie"    // in a cookie that only the server can read
	Header     CredentialKind = "header"    // in a request's header
)

func (l *link) listenForNews() {
	if !l.context.options.ForPerson && ownsClipboard() {
		l.send("Runtime.addBinding", cdp.Params{"name": newsBinding, "executionContextName": worldName})
		l.send(
			"Runtime.addBinding", cdp.Params{"name": "belayOwnsClipboard", "executionContextName": worldName},
		) // its being there is what the script asks
	}
}

// onNews takes our script's news, and the headers that only the network layer sees. Both
// come before the reply to any later reading of the page, so a secret is known before its echo is.
func (l *link) onNews(e cdp.Event) bool {
	c := l.context
	switch e.Method {
	case "Runtime.bindingCalled":
		on(e, func(called *struct{ Name, Payload string }) {
			var news struct {
				Download bool
				Copied   *Clip
				Met      *Credential

				Submitting *submitting
			}
			if called.Name == newsBinding && json.Unmarshal([]byte(called.Payload), &news) == nil {
				if news.Submitting != nil && l.isPage {
					l.tab.submitting = *news.Submitting
				}
				c.hear(news.Download, news.Copied, news.Met)
			}
		})
	case "Page.screencastFrame":
		on(e, l.tab.drew)
	case "Network.responseReceivedExtraInfo":
		on(e, func(response *struct{ Headers map[string]string }) { c.meetCookies(headerOf(response.Headers)) })
	default:
		return false
	}
	return true
}

func (c *Context) hear(download bool, copied *Clip, met *Credential) {
	switch {
	case download:
		c.downloads.announced++
	case copied != nil:
		_ = c.keepClip(*copied) // a page's own copy of a secret is dropped
	case met != nil:
		c.meet(*met)
	}
}

func (c *Context) meet(credential Credential) {
	if c.options.Met != nil {
		c.options.Met(credential)
	}
}

func (c *Context) meetCookies(response http.Header) {
	for _, line := range response["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, _ := strings.Cut(pair, "=")
		c.meetCookie(strings.TrimSpace(name), strings.Trim(value, `" `),
			strings.Contains(strings.ToLower(attributes), "httponly"))
	}
}

func (c *Context) meetCookie(name, value string, httpOnly bool) {
	kind := Stored
	if httpOnly {
		kind = HTTPCookie
	}
	c.meet(Credential{kind, name, value})
}
