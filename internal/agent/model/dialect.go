package model

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// dialect is what an endpoint needs, of the things in which those that follow OpenAI differ.
type dialect struct {
	responses   atomic.Bool // the Responses API, in place of chat completions
	noReasoning atomic.Bool // its model has none to encrypt
	alternates  atomic.Bool // only the model may speak after a tool
}

// adapt takes up what a refusal asks for, and reports whether the request should go again.
func (c *Client) adapt(r Request, refusal answer) bool {
	if c.Provider == Anthropic || refusal.status != http.StatusBadRequest && refusal.status != http.StatusNotFound {
		return false
	}
	said := strings.ToLower(refusal.apiError().Message)
	switch {
	case strings.Contains(said, "role 'user' after role 'tool'"):
		return !c.alternates.Swap(true)
	case strings.Contains(said, "encrypted content is not supported"):
		return !c.noReasoning.Swap(true)
	case slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Reply != nil }):
		return false // one API's replies mean nothing to the other
	case strings.Contains(said, "v1/responses"),
		c.Provider == OpenAI && refusal.status == http.StatusNotFound && refusal.apiError().Code == nil:
		return !c.responses.Swap(true)
	}
	return false
}

// wasCut reports whether a prompt of so many tokens is too small to have been all of the request.
func wasCut(r Request, prompt int) bool {
	const maxBytesPerToken = 6
	least, size := 0, len(r.System)
	for _, tool := range r.Tools {
		size += len(tool.About)
	}
	for _, m := range r.Messages {
		if m.Reply != nil && m.Reply.Metered { // that request is all in this one
			least, size = m.Reply.Usage.Prompt(), 0
		}
		for _, result := range m.Results {
			size += len(result.Text)
		}
		for _, note := range m.Notes {
			size += len(note)
		}
	}
	return prompt < least+size/maxBytesPerToken
}

// fillsAContext reports whether a prompt has the size of a usual context, to which Ollama cuts a single message.
func fillsAContext(prompt int) bool {
	const step, slack = 2048, 2
	return prompt >= step-slack && (prompt+slack)%step <= 2*slack
}
