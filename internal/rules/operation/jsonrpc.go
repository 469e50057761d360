package operation

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

var errJSONRPC = errors.New("it is not valid JSON-RPC")

func (m *message) claimsJSONRPC(text string) bool {
	isJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
	return strings.Contains(m.mediaType, "json-rpc") || m.mediaType == "application/jsonrequest" ||
		isJSON && (strings.Contains(text, `"jsonrpc"`) || strings.Contains(text, `"method"`))
}

// readJSONRPC knows version 2 by its jsonrpc member, and version 1 by method beside params.
func (m *message) readJSONRPC(body fields.Value) ([]Operation, error) {
	methods := body.All("method")
	claimed := body.Has("jsonrpc")
	if !claimed && (len(methods) == 0 || !body.Has("params")) {
		return nil, nil
	}
	if len(methods) == 0 || slices.ContainsFunc(methods, isNoName) {
		return nil, errJSONRPC
	}
	o := Operation{Protocol: JSONRPC, Query: m.set.Query, Body: body, id: body.Get("id").Text}
	for _, method := range texts(methods) {
		o.Names = append(o.Names, dispatched(method, body.All("params"))...)
	}
	if len(o.Names) == 1 && isDispatcher(o.Names[0]) {
		o.Command = lastSegment(m.Path)
	}
	return []Operation{o}, nil
}

func isNoName(v fields.Value) bool { return v.Kind != fields.Text || strings.TrimSpace(v.Text) == "" }

// isDispatcher reports whether a name only asks the server to run what the parameters or the address name.
func isDispatcher(name string) bool {
	verb := name[strings.LastIndexAny(name, "./$:")+1:]
	return slices.Contains([]string{"call", "invoke", "execute", "dispatch"}, strings.ToLower(verb))
}

// dispatched returns the names of what a call runs: {"model": "sale.order",
// "method": "write"} under a dispatcher is sale.order.write.
func dispatched(name string, allParams []fields.Value) []string {
	if !isDispatcher(name) || len(allParams) == 0 {
		return []string{name}
	}
	var names []string
	for _, params := range allParams[:min(len(allParams), fields.MaxOperations+1)] {
		methods := texts(params.All("method"))
		if len(methods) == 0 {
			names = append(names, name)
		}
		owners := texts(slices.Concat(params.All("model"), params.All("classname"), params.All("service")))
		for _, method := range methods {
			if len(owners) == 0 {
				names = append(names, method)
			}
			for _, owner := range owners {
				names = append(names, owner+"."+method)
			}
			if len(names) > fields.MaxOperations { // already too many for Read to accept
				return names
			}
		}
	}
	return names
}

func (r *replyReader) jsonRPC(o Operation) Outcome {
	outcome := r.whole
	if r.call.batch && len(r.list()) > 0 {
		outcome.JSON = r.answerTo(o)
	}
	answer := members(outcome.JSON)
	if isEmpty(answer["error"]) {
		return outcome
	}
	outcome.Error = errorWords(answer["error"])
	outcome.Refused = isNull(answer["result"])
	return outcome
}

// answerTo finds an operation's answer in a batch, where they come in any order. An id used twice has none.
func (r *replyReader) answerTo(o Operation) json.RawMessage {
	twin := func(other Operation) bool { return other.id == o.id && other.index != o.index }
	if o.id == "" || slices.ContainsFunc(r.call.Operations, twin) {
		return nil
	}
	if r.byID == nil {
		r.byID = map[string]json.RawMessage{}
		for _, item := range r.list() {
			r.byID[idText(members(item)["id"])] = item
		}
	}
	return r.byID[o.id]
}

func idText(id json.RawMessage) string {
	var text string
	if json.Unmarshal(id, &text) == nil {
		return text
	}
	return string(id)
}
