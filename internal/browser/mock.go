package browser

import (
	"net/http"

	"belay/internal/browser/cdp"
)

// Answer ends the request unsent, with a response of our own making. It stands in for Continue and Abort.
func (r *Request) Answer(status int, header http.Header, body string) {
	r.markMocked()
	r.context.browser.conn.Send("", "Fetch.fulfillRequest", cdp.Params{
		"requestId": r.id, "responseCode": status, "responseHeaders": headerEntries(header), "body": []byte(body),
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
