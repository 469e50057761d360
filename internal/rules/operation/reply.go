package operation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// MaxReply is the most of a reply that is read, in bytes.
const MaxReply = 1 << 20

// Reply is an HTTP response.
type Reply struct {
	Status int
	Header map[string][]string
	Body   []byte // nil if it was not read
}

// Outcome is what a reply says of one operation.
type Outcome struct {
	Status   int
	Location string
	// JSON is the operation's share of the reply, or nil if that is not JSON.
	JSON json.RawMessage
	// Error is the failure inside a 2xx, in the site's own words.
	Error string
	// Refused says that the error proves that the operation did nothing.
	Refused bool
}

// ReportsErrors reports whether a 2xx can hold an error, so that its body is worth reading.
func (c Call) ReportsErrors() bool {
	return slices.ContainsFunc(c.Operations, func(o Operation) bool {
		return o.Protocol != "" && o.Protocol != FormAction && o.Protocol != JSONAction
	})
}

// Outcomes returns one outcome for each operation, in their order. A reply that does not parse holds no error.
func (c Call) Outcomes(reply Reply) []Outcome {
	whole := Outcome{Status: reply.Status, Location: strings.Join(headerValues(reply.Header, "Location"), ", ")}
	reply.Body = bytes.TrimPrefix(reply.Body, []byte("\ufeff"))
	if json.Valid(reply.Body) {
		whole.JSON = reply.Body
	}
	outcomes := slices.Repeat([]Outcome{whole}, len(c.Operations))
	if reply.Status/100 != 2 || len(reply.Body) == 0 {
		return outcomes
	}
	r := &replyReader{Reply: reply, call: c, whole: whole}
	for i, o := range c.Operations {
		switch o.Protocol {
		case JSONRPC:
			outcomes[i] = r.jsonRPC(o)
		case GraphQL:
			outcomes[i] = r.graphQL(o)
		case OData:
			outcomes[i] = r.batchPart(o)
		case XMLRPC:
			outcomes[i] = r.xmlRPC(o)
		case SOAP:
			outcomes[i] = r.soap()
		default:
		}
	}
	return outcomes
}

// Failure sums up the outcomes of some operations: the site's words for what
// went wrong, or "", and whether all of them were refused, so that nothing was done.
func Failure(outcomes []Outcome) (words string, refused bool) {
	var errors []string
	refused = len(outcomes) > 0
	for _, o := range outcomes {
		refused = refused && o.Refused
		if o.Error != "" && !slices.Contains(errors, o.Error) {
			errors = append(errors, o.Error)
		}
	}
	return strings.Join(errors, "; "), refused
}

// replyReader decodes a reply once for all the operations of a batch.
type replyReader struct {
	Reply
	call  Call
	whole Outcome

	items []json.RawMessage
	byID  map[string]json.RawMessage
	parts []partReply
	root  *element
}

// list returns the items of a reply that is a JSON array.
func (r *replyReader) list() []json.RawMessage {
	if r.items == nil && json.Unmarshal(r.whole.JSON, &r.items) != nil {
		r.items = []json.RawMessage{}
	}
	return r.items
}

// members returns those of a JSON object, and none of anything else.
func members(data json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return nil
	}
	return object
}

// isEmpty reports whether a JSON value is missing, or one that servers write for "no error".
func isEmpty(data json.RawMessage) bool {
	var compact bytes.Buffer
	_ = json.Compact(&compact, data) // a missing value leaves it empty
	return slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, compact.String())
}

func isNull(data json.RawMessage) bool { return len(data) == 0 || string(data) == "null" }

// errorWords finds what a person would read in an error of any shape.
func errorWords(data json.RawMessage) string {
	var value any
	_ = json.Unmarshal(data, &value) // it is a part of valid JSON
	return tidy(cmp.Or(strings.Join(messagesIn(value), ": "), string(data)))
}

func messagesIn(value any) []string {
	var parts []any
	switch value := value.(type) {
	case string:
		if strings.TrimSpace(value) != "" {
			return []string{value}
		}
	case []any:
		parts = value
	case map[string]any:
		for _, name := range []string{"message", "value", "error", "data"} {
			parts = append(parts, value[name])
		}
	}
	const maxMessages = 4
	var messages []string
	for _, part := range parts {
		for _, message := range messagesIn(part) {
			if len(messages) < maxMessages && !slices.Contains(messages, message) {
				messages = append(messages, message)
			}
		}
	}
	return messages
}

// tidy makes one line of a site's words. It is not clipped here, as that could cut a secret before it is masked.
func tidy(words string) string {
	return cmp.Or(strings.Join(strings.Fields(words), " "), "an error with no message")
}
