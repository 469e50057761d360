package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"belay/internal/op"
)

// apiError is the error object of each API.
type apiError struct {
	Type, Message string
	Code          any
	Details       struct {
		Code string `json:"error_code"`
	}
}

func (a answer) apiError() apiError {
	var body struct{ Error apiError }
	_ = json.Unmarshal(a.body, &body)
	if body.Error.Message == "" { // a proxy's error page is not JSON
		body.Error.Message = string(a.body)
	}
	return body.Error
}

func (a answer) message() string { return op.Quote(op.Clip(a.apiError().Message, 300)) }

// isTransient reports whether waiting could help. It does not with a spent quota, which is a 429 too.
func (a answer) isTransient() bool {
	f := a.apiError()
	if f.Code == "insufficient_quota" || f.Details.Code == "enforced_spend_limit_reached" || a.isFull() {
		return false
	}
	if advice := a.header.Get("X-Should-Retry"); advice == "true" || advice == "false" {
		return advice == "true"
	}
	return a.status == http.StatusTooManyRequests || a.status == http.StatusRequestTimeout ||
		a.status == http.StatusConflict ||
		a.status >= http.StatusInternalServerError
}

func (a answer) retryAfter(otherwise time.Duration) time.Duration {
	if ms, err := strconv.ParseFloat(a.header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return time.Duration(min(ms, 1e9) * float64(time.Millisecond))
	}
	value := a.header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e6) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return otherwise
}

// isFull reports whether the prompt was too long. Some endpoints say so only in words.
func (a answer) isFull() bool {
	f := a.apiError()
	if a.status == http.StatusRequestEntityTooLarge || f.Code == "context_length_exceeded" ||
		f.Type == "exceed_context_size_error" {
		return true
	}
	saysSo := strings.HasPrefix(f.Message, "prompt is too long") ||
		strings.Contains(f.Message, "maximum context length")
	return a.status == http.StatusBadRequest && saysSo
}

func (c *Client) explain(a answer) error {
	said := fmt.Sprintf("%s answered %d: %s", c.base, a.status, a.message())
	switch refused := a.status == http.StatusUnauthorized || a.status == http.StatusForbidden; {
	case refused && c.key == "":
		return op.Invalid("no_key", "%s needs an API key", c.base).WithHint("Set %s", KeyVariable)
	case refused: // its own words are left out, as they may quote a part of the key
		return op.Invalid(CodeBadKey, "%s refused the key in %s, with status %d", c.base, c.keyFrom, a.status).
			WithHint("Set a key that may use %s", op.Quote(c.Name))
	case a.isFull():
		return op.Failed(CodeFull, "%s", said).WithHint("Use a model with a larger context")
	case a.isTransient():
		return op.Failed("model_busy", "%s", said).WithHint("Try again later")
	case a.status == http.StatusTooManyRequests || a.status == http.StatusPaymentRequired:
		return op.Failed("model_quota", "%s", said).WithHint("Check the account's billing")
	}
	return op.Failed(CodeRejected, "%s", said).WithHint("Check --model, --provider and --endpoint")
}
