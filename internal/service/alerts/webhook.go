package alerts

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"belay/internal/rules/policy"
)

// RetryWindow is how long an announcement is tried.
const RetryWindow = 24 * time.Hour

// Event is the body of an announcement.
type Event struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`   // the approval's or the alert's; the same on each retry
	Type    string    `json:"type"` // approval, handoff or alert
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	Link    string    `json:"link"`
	Tenant  string    `json:"tenant"`
	Session string    `json:"session"`
	Run     string    `json:"run,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

func (e Event) body(format string) []byte {
	e.Version = 1
	var message any = e
	if format == "slack" {
		// As plain text, a page's words can be neither a mention nor a link in disguise.
		escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
		section := func(kind, text string) any {
			return map[string]any{"type": "section", "text": map[string]string{"type": kind, "text": text}}
		}
		link := "<" + escape(e.Link) + "|Open in belay>"
		message = map[string]any{
			"text": escape(e.Text) + " " + link, "unfurl_links": false,
			"blocks": []any{section("plain_text", escape(e.Text)), section("mrkdwn", link)},
		}
	}
	data, _ := json.Marshal(message) // plain values always encode
	return data
}

// Send makes one attempt at an announcement. Its error never has the URL, which may be a secret.
func Send(ctx context.Context, hook policy.Webhook, secret []byte, e Event) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, stamp := e.body(hook.Format), strconv.FormatInt(time.Now().Unix(), 10)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("the url cannot be used")
	}
	mac := hmac.New(sha256.New, secret)
	mac.Write(append([]byte(stamp+"."), body...))
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "User-Agent": {"belay"}, "Belay-Id": {e.ID},
		"Belay-Timestamp": {stamp}, "Belay-Signature": {"sha256=" + hex.EncodeToString(mac.Sum(nil))},
	}
	request.Close = true // announcements are rare, and an idle connection would outlive the daemon
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("it was answered %d", response.StatusCode)
	}
	return nil
}

// Backoff is the wait after so many failed attempts: a second, doubling up to a quarter of an hour.
func Backoff(failures int) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 10), 15*time.Minute)
}

// TracePath is the console's stable address for a trace.
func TracePath(tenant, name string) string {
	return "/runs/" + url.PathEscape(tenant) + "/" + url.PathEscape(name)
}
