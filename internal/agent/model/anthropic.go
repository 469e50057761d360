package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"belay/internal/op"
)

func (c *Client) messagesRequest(r Request) object {
	cached := func(block object) object {
		block["cache_control"] = object{"type": "ephemeral"}
		return block
	}
	var messages, tools []object
	for i, m := range r.Messages {
		if m.Reply != nil {
			messages = append(messages, object{"role": "assistant", "content": m.Reply.verbatim})
			continue
		}
		blocks := userBlocks(m)
		// The turn before is marked too: a marker looks back only 20 blocks for what was cached.
		if i >= len(r.Messages)-3 {
			cached(blocks[len(blocks)-1])
		}
		messages = append(messages, object{"role": "user", "content": blocks})
	}
	body := object{"model": c.Name, "max_tokens": r.MaxTokens, "messages": messages}
	if r.System != "" {
		body["system"] = []object{cached(textPart(r.System))} // which covers the tools before it
	}
	for _, tool := range r.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.About, "input_schema": tool.Schema})
		body["tools"] = tools
	}
	return body
}

func textPart(text string) object { return object{"type": "text", "text": text} }

// userBlocks puts results before notes, as the API requires.
func userBlocks(m Message) (blocks []object) {
	for _, result := range m.Results {
		content := []object{textPart(cmp.Or(strings.TrimSpace(result.Text), "ok"))}
		if result.PNG != nil {
			source := object{"type": "base64", "media_type": "image/png", "data": result.PNG}
			content = append(content, object{"type": "image", "source": source})
		}
		blocks = append(blocks,
			object{"type": "tool_result", "tool_use_id": result.ID, "content": content, "is_error": result.Failed})
	}
	for _, note := range m.Notes {
		blocks = append(blocks, textPart(note))
	}
	return blocks
}

func messagesReply(body []byte, _ int) (*Reply, error) {
	var message struct {
		Type       string
		Content    json.RawMessage
		StopReason string `json:"stop_reason"`
		Usage      struct {
			Input      int `json:"input_tokens"`
			Output     int `json:"output_tokens"`
			CacheRead  int `json:"cache_read_input_tokens"`
			CacheWrite int `json:"cache_creation_input_tokens"`
		}
	}
	var blocks []struct {
		Type, Text, ID, Name string
		Input                json.RawMessage
	}
	if json.Unmarshal(body, &message) != nil || message.Type != "message" ||
		json.Unmarshal(message.Content, &blocks) != nil {
		return nil, errors.New("not a message")
	}
	u := message.Usage
	stops := map[string]Stop{"max_tokens": CutOff, "refusal": Refused, "model_context_window_exceeded": Full}
	reply := &Reply{
		verbatim: message.Content,
		Usage:    op.Usage{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite},
		Stop:     cmp.Or(stops[message.StopReason], Complete),
	}
	for _, block := range blocks {
		switch block.Type {
		case "text":
			reply.Text = strings.TrimSpace(reply.Text + "\n" + block.Text)
		case "tool_use":
			reply.Calls = append(reply.Calls, Call{block.ID, block.Name, block.Input})
		}
	}
	return reply, nil
}
