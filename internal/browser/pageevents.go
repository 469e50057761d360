package browser

import (
	"encoding/json"
	"net/http"
	"strings"

	"belay/internal/browser/cdp"
)

// eventBinding is the function by which our script tells of what nobody asked about. Pages cannot see it.
const eventBinding = "belayTell"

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

func (l *link) bindPageEvents() {
	if !l.context.options.ForPerson && ownsClipboard() {
		l.send("Runtime.addBinding", cdp.Params{"name": eventBinding, "executionContextName": worldName})
		// The script only asks whether this one is there.
		l.send("Runtime.addBinding", cdp.Params{"name": "belayOwnsClipboard", "executionContextName": worldName})
	}
}

// onSideEvent takes our script's news, and the headers that only the network layer sees. Both
// come before the reply to any later reading of the page, so a secret is known before its echo is.
func (l *link) onSideEvent(e cdp.Event) bool {
	c := l.context
	switch e.Method {
	case "Runtime.bindingCalled":
		on(e, l.bindingCalled)
	case "Page.screencastFrame":
		on(e, l.tab.onScreencastFrame)
	case "Network.responseReceivedExtraInfo":
		on(e, func(response *struct{ Headers map[string]string }) { c.recordCookies(headerOf(response.Headers)) })
	default:
		return false
	}
	return true
}

type bindingCall struct {
	Name, Payload      string
	ExecutionContextID int
}

// pageEvent is what the page script passes to tell.
type pageEvent struct {
	Download    bool
	Copied      *Clip
	Met         *Credential
	Prompt      string
	Print       *printed
	Submitting  *submitting
	RequestMark string
}

func (l *link) bindingCalled(call *bindingCall) {
	var event pageEvent
	if call.Name != eventBinding || json.Unmarshal([]byte(call.Payload), &event) != nil {
		return
	}
	c := l.context
	if event.Submitting != nil && l.isPage {
		l.tab.submitting = *event.Submitting
	}
	if event.Print != nil && l.tab != nil {
		c.onPrint(*event.Print, l.printingURL(call.ExecutionContextID))
	}
	if l.tab == nil || l.tab.ID != 0 { // what belay's own checks meet is no news to the agent
		c.notePrompt(promptNote(event.Prompt))
	}
	l.markRequest(event.RequestMark)
	switch {
	case event.Download:
		c.downloads.announced++
	case event.Copied != nil:
		_ = c.keepClip(*event.Copied) // a page's own copy of a secret is dropped
	case event.Met != nil:
		c.recordCredential(*event.Met)
	}
}

func (c *Context) recordCredential(credential Credential) {
	if c.options.Met != nil {
		c.options.Met(credential)
	}
}

func (c *Context) recordCookies(response http.Header) {
	for _, line := range response["Set-Cookie"] {
		pair, attributes, _ := strings.Cut(line, ";")
		name, value, _ := strings.Cut(pair, "=")
		c.recordCookie(strings.TrimSpace(name), strings.Trim(value, `" `),
			strings.Contains(strings.ToLower(attributes), "httponly"))
	}
}

func (c *Context) recordCookie(name, value string, httpOnly bool) {
	kind := Stored
	if httpOnly {
		kind = HTTPCookie
	}
	c.recordCredential(Credential{kind, name, value})
}
