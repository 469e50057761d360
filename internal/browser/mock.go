package browser

import (
	"net/http"
	"strings"

	"belay/internal/browser/cdp"
)

// Answer ends the request unsent, with a response of our own making. It stands in for Continue and Abort.
func (r *Request) Answer(status int, header http.Header, body string) {
	list := []cdp.Params{}
	for name, values := range header {
		list = append(list, cdp.Params{"name": name, "value": strings.Join(values, ", ")})
	}
	r.markMocked()
	r.context.browser.conn.Send("", "Fetch.fulfillRequest", cdp.Params{
		"requestId": r.id, "responseCode": status, "responseHeaders": list, "body": []byte(body),
		"responsePhrase": "Mocked", // Chrome refuses a status for which it has no phrase of its own
	})
}

// Disconnect ends the request unsent, as a network error. It stands in for Continue and Abort.
func (r *Request) Disconnect() {
	r.markMocked()
	r.context.browser.conn.Send("", "Fetch.failRequest",
		cdp.Params{"requestId": r.id, "errorReason": "ConnectionFailed"})
}

func (r *Request) markMocked() {
	r.context.browser.mu.Lock()
	defer r.context.browser.mu.Unlock()
	r.exchange.paused, r.exchange.Mocked = false, true
}
