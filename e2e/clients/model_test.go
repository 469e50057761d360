//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"belay/internal/op"
)

type object = map[string]any

// step is one call of the scripted model's.
type step struct {
	tool, namespace string
	args            object
	want            string // in its result
	before          func()
}

// scriptedModel makes its steps in order, through whichever API it is asked by.
type scriptedModel struct {
	*httptest.Server
	t     *testing.T
	steps []step

	mu       sync.Mutex
	opening  string // the first request that offered tools
	answered int    // how many steps have had the result that they want
}

func serveModel(t *testing.T, steps []step) *scriptedModel {
	m := &scriptedModel{t: t, steps: steps}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *scriptedModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var request object
	_ = json.Unmarshal(body, &request)
	var reply func(io.Writer, int, *step)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		reply = streamMessage
	case strings.HasSuffix(path, "/responses"):
		reply = streamResponse
	case strings.HasSuffix(path, ":streamGenerateContent"):
		reply = streamContent
	default:
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	results := resultsIn([]any{request["messages"], request["input"], request["contents"]})
	if tools, _ := request["tools"].([]any); len(tools) == 0 { // a client's own question, as for a title
		reply(w, 0, nil)
		return
	}
	reply(w, len(results), m.next(string(body), results))
}

// next checks the latest result, and gives the step that follows, or nil to end.
func (m *scriptedModel) next(request string, results []string) *step {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.opening == "" {
		m.opening = request
	}
	done := len(results)
	if done > 0 {
		last, result := m.steps[done-1], results[done-1]
		m.t.Logf("%s %v\n%s", last.tool, last.args, op.Clip(result, 700))
		if !strings.Contains(result, last.want) {
			m.t.Errorf("that result lacks %q", last.want)
			return nil
		}
	}
	m.answered = done
	if done == len(m.steps) {
		return nil
	}
	if before := m.steps[done].before; before != nil {
		before()
	}
	return &m.steps[done]
}

// resultsIn finds the results of tools in a conversation of any of the APIs.
func resultsIn(value any) (results []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			results = append(results, resultsIn(item)...)
		}
	case object:
		if kind := value["type"]; kind == "tool_result" || kind == "function_call_output" ||
			value["functionResponse"] != nil {
			return []string{fmt.Sprint(value)}
		}
		return resultsIn([]any{value["content"], value["parts"]})
	}
	return results
}

func spell(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func event(w io.Writer, kind string, data object) {
	data["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, spell(data))
}

func streamMessage(w io.Writer, serial int, call *step) {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if call != nil {
		block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", serial), "name": call.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": spell(call.args)}, "tool_use"
	}
	usage := object{"input_tokens": 10, "output_tokens": 10}
	event(w, "message_start", object{"message": object{
		"id": fmt.Sprint("msg_", serial), "type": "message", "role": "assistant", "model": "scripted",
		"content": []any{}, "usage": usage,
	}})
	event(w, "content_block_start", object{"index": 0, "content_block": block})
	event(w, "content_block_delta", object{"index": 0, "delta": delta})
	event(w, "content_block_stop", object{"index": 0})
	event(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": usage})
	event(w, "message_stop", object{})
}

func streamResponse(w io.Writer, serial int, call *step) {
	text := object{"type": "output_text", "text": "Done."}
	item := object{"type": "message", "role": "assistant", "content": []object{text}}
	if call != nil {
		item = object{
			"type": "function_call", "call_id": fmt.Sprint("call_", serial), "name": call.tool,
			"arguments": spell(call.args),
		}
		if call.namespace != "" {
			item["namespace"] = call.namespace
		}
	}
	response := object{"id": fmt.Sprint("resp_", serial)}
	event(w, "response.created", object{"response": response})
	event(w, "response.output_item.done", object{"item": item})
	event(w, "response.completed", object{"response": response})
}

func streamContent(w io.Writer, _ int, call *step) {
	part := object{"text": "Done."}
	if call != nil {
		part = object{"functionCall": object{"name": call.tool, "args": call.args}}
	}
	content := object{"role": "model", "parts": []object{part}}
	fmt.Fprintf(w, "data: %s\n\n", spell(object{
		"candidates":    []object{{"content": content, "finishReason": "STOP"}},
		"usageMetadata": object{"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
	}))
}
