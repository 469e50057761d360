package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"belay/internal/op"
)

// responsesRequest has OpenAI store nothing, so the model's reasoning travels with the conversation, encrypted.
func (c *Client) responsesRequest(r Request) object {
	var input []any
	for _, m := range r.Messages {
		if m.Reply == nil {
			input = append(input, responsesTurn(m)...)
			continue
		}
		var items []json.RawMessage
		_ = json.Unmarshal(m.Reply.verbatim, &items) // responsesReply has read it as a list
		for _, item := range items {
			input = append(input, item)
		}
	}
	body := object{
		"model": c.Name, "max_output_tokens": r.MaxTokens, "input": input,
		"store": false, "include": []string{"reasoning.encrypted_content"},
	}
	if c.noReasoning.Load() {
		delete(body, "include")
	}
	if r.System != "" {
		body["instructions"] = r.System
	}
	var tools []object
	for _, tool := range r.Tools {
		// Left unsaid, strict is on, and makes every argument a required one.
		tools = append(tools, object{
			"type": "function", "name": tool.Name, "description": tool.About, "parameters": tool.Schema,
			"strict": false,
		})
		body["tools"] = tools
	}
	return body
}

func responsesTurn(m Message) (items []any) {
	for _, result := range m.Results {
		var output any = cmp.Or(result.Text, "ok")
		if result.PNG != nil {
			output = []object{
				{"type": "input_text", "text": output},
				{"type": "input_image", "image_url": dataURL(result.PNG), "detail": "auto"},
			}
		}
		items = append(items, object{"type": "function_call_output", "call_id": result.ID, "output": output})
	}
	if len(m.Notes) > 0 {
		items = append(items, object{"role": "user", "content": strings.Join(m.Notes, "\n\n")})
	}
	return items
}

func responsesReply(body []byte, _ int) (*Reply, error) {
	var response struct {
		Status     string
		Output     json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input   int        `json:"input_tokens"`
			Output  int        `json:"output_tokens"`
			Total   int        `json:"total_tokens"`
			Details cacheUsage `json:"input_tokens_details"`
		}
	}
	var items []struct {
		Type, Name, Arguments string
		CallID                string `json:"call_id"`
		Content               []struct{ Type, Text, Refusal string }
	}
	if json.Unmarshal(body, &response) != nil || json.Unmarshal(response.Output, &items) != nil ||
		response.Status != "completed" && response.Status != "incomplete" {
		return nil, errors.New("not a finished response")
	}
	u := response.Usage
	reply := &Reply{verbatim: response.Output, Stop: Complete, Usage: u.Details.of(u.Input, u.Output)}
	reply.addUncapped(u.Total - u.Input - u.Output)
	if response.Status == "incomplete" {
		reply.Stop = CutOff
		if response.Incomplete.Reason == "content_filter" {
			reply.Stop = Refused
		}
	}
	for _, item := range items {
		if item.Type == "function_call" {
			arguments := cmp.Or(strings.TrimSpace(item.Arguments), "{}")
			reply.Calls = append(reply.Calls, Call{item.CallID, item.Name, json.RawMessage(arguments)})
		}
		for _, part := range item.Content {
			if part.Type == "refusal" {
				reply.Stop = Refused
			}
			if item.Type == "message" {
				reply.Text = strings.TrimSpace(reply.Text + "\n" + part.Text + part.Refusal)
			}
		}
	}
	return reply, nil
}

// cacheUsage is the part of a prompt that met the cache, as both of OpenAI's APIs tell it.
type cacheUsage struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
}

func (c cacheUsage) of(prompt, output int) op.Usage {
	return op.Usage{Input: prompt - c.Cached - c.Written, Output: output, CacheRead: c.Cached, CacheWrite: c.Written}
}
