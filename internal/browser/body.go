package browser

import (
	"context"
	"encoding/base64"

	"belay/internal/browser/cdp"
)

// ReplyBody reads the whole body of the response, before the page does. It works only inside the answered
// that Continue was given, and is not ok for a body that was cut short or is longer than limit.
func (r *Request) ReplyBody(ctx context.Context, limit int) (body []byte, ok bool) {
	body, err := awaitBody(ctx, r.context.browser.conn.Send("", "Fetch.getResponseBody", cdp.Params{"requestId": r.id}))
	return body, err == nil && len(body) <= limit
}

// Body is the response's body, while Chrome still has it.
func (x Exchange) Body(ctx context.Context) (body []byte, ok bool) {
	if x.link == nil || !x.Done || x.Status/100 == 3 {
		return nil, false
	}
	body, err := awaitBody(ctx, x.link.send("Network.getResponseBody", cdp.Params{"requestId": x.key}))
	return body, err == nil
}

func awaitBody(ctx context.Context, reply *cdp.Reply) ([]byte, error) {
	var got struct {
		Body          string
		Base64Encoded bool
	}
	if err := reply.Wait(ctx, &got); err != nil {
		return nil, err
	}
	if got.Base64Encoded {
		return base64.StdEncoding.DecodeString(got.Body)
	}
	return []byte(got.Body), nil
}
