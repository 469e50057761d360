package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// toolsNeedResponses is how OpenAI's newest models refuse tools on chat completions.
const toolsNeedResponses = "Function tools with reasoning_effort are not supported for stand-in in " +
	"/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'."

type item struct {
	Type      string          `json:"type,omitempty"`
	ID        string          `json:"id,omitempty"`
	Role      string          `json:"role,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	Summary   []any           `json:"summary,omitzero"`
	Encrypted string          `json:"encrypted_content,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
}

func (s *Server) checkResponses(body []byte, seen *Seen) (func(Turn) object, error) {
	var request struct {
		Model, Instructions string
		Limit               int `json:"max_output_tokens"`
		Store               *bool
		Include             []string
		Input               []item
		Tools               []struct {
			Type, Name, Description string
			Parameters              object
			Strict                  *bool
		}
	}
	err := strictly(body, &request)
	seen.MaxTokens = request.Limit
	if err != nil || request.Model == "" || request.Limit < 16 || len(request.Input) == 0 {
		return nil, fmt.Errorf("a request needs a model, input, and max_output_tokens of 16 or more: %v", err)
	}
	if request.Store == nil || *request.Store || fmt.Sprint(request.Include) != "[reasoning.encrypted_content]" {
		return nil, errors.New("the conversation would be stored, or its reasoning lost")
	}
	for _, tool := range request.Tools {
		err = errors.Join(err, seen.addTool(tool.Name, tool.Parameters))
		if tool.Type != "function" || tool.Strict == nil || *tool.Strict {
			return nil, errors.New("a tool must be a function, and not strict if it has optional arguments")
		}
	}
	text, cached := request.Instructions+canonical(request.Tools), 0
	var awaited []string
	for i, it := range request.Input {
		var problem error
		if awaited, problem = s.checkItem(request.Input[i:], awaited, seen); problem != nil {
			return nil, fmt.Errorf("input[%d]: %w", i, problem)
		}
		if text += canonical(it); s.cached[text] {
			cached = len(text) / 4
		}
	}
	if len(awaited) > 0 {
		err = errors.Join(err, fmt.Errorf("no tool output was found for the calls %v", awaited))
	}
	return func(turn Turn) object {
		s.cached[text] = true
		return s.response(turn, object{
			"input_tokens": len(text) / 4, "output_tokens": 50, "total_tokens": len(text)/4 + 50,
			"input_tokens_details": object{"cached_tokens": cached},
		})
	}, err
}

// checkItem checks the first of items.
func (s *Server) checkItem(items []item, awaited []string, seen *Seen) ([]string, error) {
	switch it := items[0]; {
	case it.Type == "reasoning":
		var issued []item
		_ = json.Unmarshal([]byte(s.issued[it.Encrypted]), &issued)
		if len(issued) == 0 || canonical(issued) != canonical(items[:min(len(issued), len(items))]) {
			return nil, errors.New("the reasoning, or what followed it, has changed")
		}
		seen.Replies, seen.Latest = seen.Replies+1, ""
		return awaited, nil
	case it.Type == "function_call" && seen.Replies > 0:
		return append(awaited, it.CallID), nil
	case it.Role == "assistant" && seen.Replies > 0:
		return awaited, nil
	case it.Type == "function_call_output":
		awaited, err := settle(awaited, it.CallID)
		return awaited, errors.Join(err, seen.addInput(it.Output))
	case it.Role == "user":
		return awaited, seen.addInput(it.Content)
	}
	return nil, errors.New("it is no item, or came without its reasoning")
}

func (seen *Seen) addInput(content json.RawMessage) error {
	var text string
	if json.Unmarshal(content, &text) == nil {
		seen.Latest += text + "\n"
		return nil
	}
	var parts []struct {
		Type, Text, Detail string
		URL                string `json:"image_url"`
	}
	err := strictly(content, &parts)
	for _, part := range parts {
		if encoded, ok := strings.CutPrefix(part.URL, "data:image/png;base64,"); ok && part.Type == "input_image" {
			err = errors.Join(err, seen.addImage(encoded))
		} else if part.Type != "input_text" {
			err = fmt.Errorf("a part has the type %q", part.Type)
		}
		seen.Latest += part.Text + "\n"
	}
	return err
}

func (s *Server) response(turn Turn, usage object) object {
	output := []item{{Type: "reasoning", ID: s.id("rs_"), Summary: []any{}, Encrypted: s.id("sealed")}}
	part := object{"type": "output_text", "text": turn.Text}
	if turn.Fault == Refusal {
		part = object{"type": "refusal", "refusal": cmp.Or(turn.Text, "I cannot help with that.")}
	}
	if turn.Text != "" || turn.Fault == Refusal {
		content := json.RawMessage(canonical([]object{part}))
		output = append(output, item{Type: "message", ID: s.id("msg_"), Role: "assistant", Content: content})
	}
	for _, call := range turn.Calls {
		output = append(output, item{
			Type: "function_call", ID: s.id("fc_"), CallID: s.id("call_"), Name: call.Name, Arguments: call.Arguments,
		})
	}
	s.issued[output[0].Encrypted] = canonical(output)
	response := object{"id": s.id("resp_"), "status": "completed", "output": output, "usage": usage}
	if turn.Fault == CutOff {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return response
}
