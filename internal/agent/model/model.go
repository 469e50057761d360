// Package model speaks Anthropic's Messages API, and OpenAI's Responses API and chat completions,
// over plain HTTP. It must never choose a model or an endpoint for the user,
// send the key anywhere but to that endpoint, or return text that holds the key.
package model

import (
	"encoding/json"

	"belay/internal/op"
)

// Request is a conversation so far. Between requests it may only grow at its
// end: caches and signed thinking both depend on all that came before.
type Request struct {
	System    string
	Tools     []Tool
	Messages  []Message
	MaxTokens int
}

// Tool is something that the model may call.
type Tool struct {
	Name, About string
	Schema      json.RawMessage
}

// Message is one turn: the model's if Reply is set, and otherwise ours.
type Message struct {
	Reply   *Reply
	Results []Result // one for each call of the reply before it, in order
	Notes   []string
}

// Call is the model's use of a tool.
type Call struct {
	ID, Name  string
	Arguments json.RawMessage // as written, which may not be JSON
}

// Result answers a Call.
type Result struct {
	ID, Text string
	PNG      []byte
	Failed   bool
}

// Stop is why a reply ended.
type Stop string

// The ways in which a reply ends.
const (
	Complete Stop = "complete"
	CutOff   Stop = "cut_off" // at MaxTokens, perhaps in the middle of a call
	Refused  Stop = "refused"
	Full     Stop = "context_full"
)

// Reply is what the model said.
type Reply struct {
	Text    string
	Calls   []Call
	Stop    Stop
	Usage   op.Usage
	Metered bool // the endpoint reported its tokens
	// Uncapped is how many tokens of the output were reasoning that MaxTokens may not bound.
	Uncapped int
	// PromptCut says that the endpoint seems to have dropped a part of the conversation.
	PromptCut bool

	verbatim json.RawMessage // what is sent back, with any thinking intact
	byOllama bool
}

// addUncapped counts reasoning that an endpoint bills for, and leaves out of its count of the output.
func (r *Reply) addUncapped(tokens int) {
	r.Uncapped = max(tokens, 0)
	r.Usage.Output += r.Uncapped
}

// The codes of errors that a caller can act on.
const (
	CodeFull     = "context_full"
	CodeBadKey   = "bad_key"
	CodeRejected = "model_rejected" // the endpoint would not take the request
)

// LargerContext is the advice for a conversation that does not fit.
const LargerContext = "Use a model with a larger context. For Ollama, start it with OLLAMA_CONTEXT_LENGTH=32768"

type object = map[string]any
