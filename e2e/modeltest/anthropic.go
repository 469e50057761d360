package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature string          `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []block         `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Source    *struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      string `json:"data"`
	} `json:"source,omitempty"`
	CacheControl *struct{ Type string } `json:"cache_control,omitempty"`
}

// prompt is a request as the cache sees it: its blocks in order, without their markers.
type prompt struct {
	text   string
	ends   []int // of each block, in text
	marked []int // indexes of ends
}

func (p *prompt) add(b block) {
	if b.CacheControl != nil && b.CacheControl.Type == "ephemeral" {
		p.marked = append(p.marked, len(p.ends))
	}
	b.CacheControl = nil
	p.text += canonical(b)
	p.ends = append(p.ends, len(p.text))
}

func (s *Server) checkMessages(body []byte, seen *Seen) (func(Turn) object, error) {
	var request struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		System    []block
		Tools     []struct {
			Name, Description string
			Schema            object `json:"input_schema"`
		}
		Messages []struct {
			Role    string
			Content []block
		}
	}
	err := strictly(body, &request)
	seen.MaxTokens = request.MaxTokens
	if err != nil || request.Model == "" || request.MaxTokens < 1 || len(request.Messages)%2 == 0 {
		return nil, fmt.Errorf("a request needs a model, max_tokens, and messages that end with the user's: %v", err)
	}
	for _, tool := range request.Tools {
		err = errors.Join(err, seen.addTool(tool.Name, tool.Schema))
	}
	p := &prompt{text: canonical(request.Tools)}
	for _, b := range request.System {
		p.add(b)
	}
	var awaited []string
	for i, m := range request.Messages {
		switch {
		case m.Role != []string{"user", "assistant"}[i%2] || len(m.Content) == 0:
			return nil, fmt.Errorf("messages.%d is empty or out of turn", i)
		case m.Role == "user":
			err = errors.Join(err, checkUserBlocks(m.Content, awaited, seen))
		case s.issued[p.text+m.Content[0].Signature] != canonical(m.Content):
			return nil, fmt.Errorf(
				"messages.%d: its thinking is missing or changed, or what came before it has changed", i)
		default:
			seen.Replies, seen.Latest = seen.Replies+1, ""
		}
		awaited = nil
		for _, b := range m.Content {
			p.add(b)
			if b.Type == "tool_use" {
				awaited = append(awaited, b.ID)
			}
		}
	}
	if len(p.marked) > 4 {
		err = errors.Join(err, errors.New("at most 4 blocks may have cache_control"))
	}
	return func(turn Turn) object { return s.message(p, turn) }, err
}

func checkUserBlocks(blocks []block, awaited []string, seen *Seen) (err error) {
	for _, b := range blocks {
		switch {
		case b.Type == "tool_result":
			awaited, err = settle(awaited, b.ToolUseID)
			if err == nil {
				err = checkUserBlocks(b.Content, nil, seen)
			}
		case len(awaited) > 0:
			err = errors.New("tool results must come first in their message")
		case b.Type == "text" && strings.TrimSpace(b.Text) != "":
			seen.Latest += b.Text + "\n"
		case b.Type == "image" && b.Source != nil && b.Source.Type == "base64" && b.Source.MediaType == "image/png":
			err = seen.addImage(b.Source.Data)
		default:
			err = fmt.Errorf("a block of type %q is empty or not a user's", b.Type)
		}
		if err != nil {
			return err
		}
	}
	if len(awaited) > 0 {
		return fmt.Errorf("the calls %v have no result in the next message", awaited)
	}
	return nil
}

func (s *Server) message(p *prompt, turn Turn) object {
	content := []block{
		{Type: "thinking", Thinking: new(""), Signature: s.id("signed/<é>+")},
		{Type: "redacted_thinking", Data: s.id("sealed")},
	}
	if turn.Text != "" {
		content = append(content, block{Type: "text", Text: turn.Text})
	}
	stop := "end_turn"
	for _, call := range turn.Calls {
		content = append(
			content,
			block{Type: "tool_use", ID: s.id("toolu_"), Name: call.Name, Input: json.RawMessage(call.Arguments)},
		)
		stop = "tool_use"
	}
	s.issued[p.text+content[0].Signature] = canonical(content)
	read, written := 0, 0
	for _, marker := range p.marked {
		for _, end := range p.ends[max(0, marker-19) : marker+1] {
			if s.cached[p.text[:end]] {
				read = max(read, end/4)
			}
		}
	}
	for _, marker := range p.marked {
		s.cached[p.text[:p.ends[marker]]], written = true, p.ends[marker]/4-read
	}
	return object{
		"id":            s.id("msg_"),
		"type":          "message",
		"role":          "assistant",
		"content":       content,
		"stop_sequence": nil,
		"stop_reason":   cmp.Or(map[Fault]string{CutOff: "max_tokens", Refusal: "refusal"}[turn.Fault], stop),
		"usage": object{
			"input_tokens":                len(p.text)/4 - read - written,
			"cache_read_input_tokens":     read,
			"cache_creation_input_tokens": written,
			"output_tokens":               50,
		},
	}
}
