package browser

import (
	"context"
	"encoding/base64"

	"belay/internal/browser/cdp"
)

// ReplyBody reads the whole body of the response, before the page does. It works only inside the answered
// that Continue was given, and is not ok for a body that was cut short or is longer than limit.
func (r *Request) ReplyBody(ctx context.Context, limit int) (body []byte, ok bool) {
	var reply struct {
		Body          string
		Base64Encoded bool
	}
	err := r.context.browser.conn.Call(ctx, "", "Fetch.getResponseBody", cdp.Params{"requestId": r.id}, &reply)
	body = []byte(reply.Body)
	if err == nil && reply.Base64Encoded {
		body, err = base64.StdEncoding.DecodeString(reply.Body)
	}
	return body, err == nil && len(body) <= limit
}

// FormCharset is the charset in which an element's form is submitted, or the page's if element is nil.
func (t *Tab) FormCharset(ctx context.Context, element *Element) (charset string, err error) {
	request := args{}
	w, err := t.worldFor(ctx, element, request)
	if err == nil {
		err = w.call(ctx, "formCharset", request, &charset)
	}
	return charset, err
}
