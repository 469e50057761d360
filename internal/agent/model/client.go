package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/rules/redact"
)

const (
	maxAttempts  = 6
	maxPause     = 2 * time.Minute
	maxReply     = 16 << 20
	replyTimeout = 10 * time.Minute
	// A shorter key is a local server's placeholder, such as "none", and masking it would garble replies.
	shortestKey = 8
)

// Client asks one model.
type Client struct {
	Settings
	Prices *Prices // nil if none were given
	// Sleep waits before another attempt, for the reason given.
	Sleep func(ctx context.Context, pause time.Duration, why string) error

	dialect
	base, key, keyFrom string
	query              string // Azure's api-version, after its question mark
	http               *http.Client
}

func newHTTPClient() *http.Client {
	// A redirect would carry the key to wherever it points.
	return &http.Client{
		Timeout:       replyTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func sleep(ctx context.Context, pause time.Duration, _ string) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Check finds out whether the endpoint takes the key. That is free where it lists
// its models. Elsewhere it takes a very short reply, which is returned.
func (c *Client) Check(ctx context.Context) (*Reply, error) {
	listing, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	switch got, err := c.exchange(listing, http.MethodGet, "/models", nil); {
	case err != nil:
		return nil, err
	case got.status == http.StatusOK:
		return nil, nil //nolint:nilnil // the model was not asked
	case got.status == http.StatusUnauthorized:
		return nil, c.explain(got)
	}
	return c.Ask(ctx, Request{Messages: []Message{{Notes: []string{"Say ok."}}}, MaxTokens: 16})
}

// Ask gets the model's next reply, waiting out rate limits and overload.
func (c *Client) Ask(ctx context.Context, r Request) (*Reply, error) {
	path, encode, decode := "/chat/completions", c.chatRequest, chatReply
	if c.Provider == Anthropic {
		path, encode, decode = "/messages", c.messagesRequest, messagesReply
	} else if c.responses.Load() {
		path, encode, decode = "/responses", c.responsesRequest, responsesReply
	}
	body, err := json.Marshal(encode(r))
	if err != nil {
		return nil, err
	}
	got, err := c.postWithRetries(ctx, path, body)
	if err != nil && c.adapt(r, got) {
		return c.Ask(ctx, r)
	} else if err != nil {
		return nil, err
	}
	reply, err := decode(got.body, len(r.Messages))
	if err != nil {
		return nil, op.Failed("bad_reply", "%s did not answer as a model does: %s", c.base+path, got.message()).
			WithHint("Check --endpoint and --provider")
	}
	u := &reply.Usage
	reply.Metered = u.Prompt() > 0 && min(u.Input, u.Output, u.CacheRead, u.CacheWrite) >= 0
	if !reply.Metered {
		*u = op.Usage{}
	} else if c.Prices != nil {
		u.Cost = new(c.Prices.Of(*u))
	}
	u.Turns = 1
	if reply.Metered && c.Provider == "" {
		reply.PromptCut = wasCut(r, u.Prompt()) || reply.byOllama && fillsAContext(u.Prompt())
	}
	if reply.PromptCut && reply.byOllama { // of another server, the count itself may be at fault
		reply.Stop = Full
	}
	return reply, nil
}

func (c *Client) postWithRetries(ctx context.Context, path string, body []byte) (answer, error) {
	for attempt := 1; ; attempt++ {
		got, err := c.exchange(ctx, http.MethodPost, path, body)
		if err == nil && got.status == http.StatusOK {
			return got, nil
		}
		transient := err != nil || got.isTransient()
		if err == nil {
			err = c.explain(got)
		}
		pause := got.retryAfter(time.Second<<(attempt-1) + rand.N(time.Second/2))
		if !transient || attempt == maxAttempts || pause > maxPause || ctx.Err() != nil {
			return got, err
		}
		if err := c.Sleep(ctx, pause, op.AsError(err).Message); err != nil {
			return got, err
		}
	}
}

// answer is an HTTP reply, with the key taken out.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte) (answer, error) {
	base := c.base
	if c.query != "" && path == "/responses" { // Azure has this one above its deployments
		base, _, _ = strings.Cut(base, "/deployments/")
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path+c.query, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	name, value := "Authorization", "Bearer "+c.key
	if c.Provider == Anthropic {
		request.Header.Set("Anthropic-Version", "2023-06-01")
		name, value = "X-Api-Key", c.key
	}
	if c.key != "" {
		request.Header.Set(name, value)
	}
	if c.key != "" && c.query != "" && !strings.HasPrefix(c.key, "eyJ") { // Azure takes only a JWT as a bearer's
		request.Header.Set("Api-Key", c.key)
	}
	response, err := c.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	}
	if err != nil {
		if cause, ok := errors.AsType[*url.Error](err); ok {
			err = cause.Err
		}
		return answer{}, op.Failed("model_unreachable", "%s did not answer: %s", c.base, op.Quote(c.hide(err.Error()))).
			WithHint("Check --endpoint, and that the server is running")
	}
	return answer{response.StatusCode, response.Header, []byte(c.hide(string(body)))}, nil
}

func (c *Client) hide(text string) string {
	if len(c.key) < shortestKey {
		return text
	}
	return strings.NewReplacer(c.key, redact.Mask, strings.ReplaceAll(c.key, "/", `\/`), redact.Mask).Replace(text)
}
