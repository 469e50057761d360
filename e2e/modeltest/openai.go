package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

type chatMessage struct {
	Role       string
	Content    json.RawMessage
	Reasoning  string     `json:"reasoning_content"`
	ToolCalls  []chatCall `json:"tool_calls"`
	ToolCallID string     `json:"tool_call_id"`
}

func (s *Server) checkChat(body []byte, seen *Seen) (func(Turn) object, error) {
	var request struct {
		Model    string
		Old      int `json:"max_tokens"`
		Limit    int `json:"max_completion_tokens"`
		Messages []chatMessage
		Tools    []struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        object
			}
		}
	}
	err := strictly(body, &request)
	seen.MaxTokens = request.Old
	if s.provider == "openai" {
		seen.MaxTokens = request.Limit
	}
	if err != nil || request.Model == "" || seen.MaxTokens < 1 || request.Old*request.Limit != 0 ||
		len(request.Messages) == 0 {
		return nil, fmt.Errorf("a request needs a model, messages, and this server's limit on tokens: %v", err)
	}
	for _, tool := range request.Tools {
		err = errors.Join(err, seen.addTool(tool.Function.Name, tool.Function.Parameters))
		if tool.Type != "function" {
			return nil, errors.New("a tool's type must be function")
		}
	}
	text, cached := canonical(request.Tools), 0
	var awaited []string
	for i, m := range request.Messages {
		if m.Role != "tool" && len(awaited) > 0 {
			return nil, fmt.Errorf("messages[%d] comes before the results of %v", i, awaited)
		}
		var problem error
		awaited, problem = s.checkChatMessage(m, awaited, seen)
		if problem != nil {
			return nil, fmt.Errorf("messages[%d]: %w", i, problem)
		}
		text += canonical(m)
		if s.cached[text] {
			cached = len(text) / 4
		}
	}
	if len(awaited) > 0 || request.Messages[len(request.Messages)-1].Role == "assistant" {
		err = errors.Join(err, fmt.Errorf("the last reply and its calls %v have no answer", awaited))
	}
	return func(turn Turn) object {
		s.cached[text] = true
		return s.completion(
			turn,
			object{
				"prompt_tokens":         len(text) / 4,
				"completion_tokens":     50,
				"total_tokens":          len(text)/4 + 50 + turn.Reasoning,
				"prompt_tokens_details": object{"cached_tokens": cached},
			},
		)
	}, err
}

func (s *Server) checkChatMessage(m chatMessage, awaited []string, seen *Seen) (_ []string, err error) {
	var text string
	isText := json.Unmarshal(m.Content, &text) == nil && text != ""
	switch {
	case m.Role == "assistant":
		for _, call := range m.ToolCalls {
			awaited = append(awaited, call.ID)
			if call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
				return nil, errors.New("a call is not of a function with JSON arguments")
			}
		}
		if issued, known := s.issued[m.Reasoning]; s.provider == "" && (!known || issued != fmt.Sprint(awaited)) {
			return nil, errors.New("the reasoning_content of this reply was not sent back")
		}
		if !isText && len(awaited) == 0 || m.ToolCalls != nil && len(awaited) == 0 {
			return nil, errors.New("a reply needs content or tool_calls, and no empty list of them")
		}
		seen.Replies, seen.Latest = seen.Replies+1, ""
		return awaited, nil
	case m.Role == "system" && isText:
		return nil, nil
	case m.Role == "tool" && isText:
		seen.Latest += text + "\n"
		return settle(awaited, m.ToolCallID)
	case m.Role != "user":
		return nil, fmt.Errorf("a message of the role %q must be text", m.Role)
	case isText:
		seen.Latest += text + "\n"
		return nil, nil
	}
	var parts []struct {
		Type, Text string
		Image      struct{ URL string } `json:"image_url"`
	}
	err = strictly(m.Content, &parts)
	for _, part := range parts {
		encoded, isImage := strings.CutPrefix(part.Image.URL, "data:image/png;base64,")
		if isImage && part.Type == "image_url" {
			err = errors.Join(err, seen.addImage(encoded))
		} else if part.Type != "text" {
			err = fmt.Errorf("a part has the type %q", part.Type)
		}
	}
	return nil, err
}

func (s *Server) completion(turn Turn, usage object) object {
	message, finish := object{"role": "assistant", "content": nil, "refusal": nil, "annotations": []any{}}, "stop"
	if turn.Fault == Refusal {
		message["refusal"] = cmp.Or(turn.Text, "I cannot help with that.")
	} else if turn.Text != "" {
		message["content"] = turn.Text
	}
	var calls []chatCall
	var ids []string
	for _, scripted := range turn.Calls {
		call := chatCall{ID: s.id("call_"), Type: "function"}
		call.Function.Name, call.Function.Arguments = scripted.Name, scripted.Arguments
		calls, ids = append(calls, call), append(ids, call.ID)
		message["tool_calls"], finish = calls, "tool_calls"
	}
	if s.provider == "" {
		reasoning := s.id("reasoning ")
		message["reasoning_content"], s.issued[reasoning] = reasoning, fmt.Sprint(ids)
	}
	if turn.Fault == CutOff {
		finish = "length"
	}
	return object{
		"id":      s.id("chatcmpl-"),
		"object":  "chat.completion",
		"usage":   usage,
		"choices": []object{{"index": 0, "message": message, "finish_reason": finish}},
	}
}
