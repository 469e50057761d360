package draft

import (
	"slices"

	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

// maxFields is the most fields of one operation that are worth remembering.
const maxFields = 200

// Of returns the write as one of its operations, with what a rule could require of that.
func (w Write) Of(o policy.Judged, request fields.Set) Write {
	w.Operations, w.Read = o.Names, o.Verdict == policy.Read
	if w.Read || request.Unreadable != "" {
		return w
	}
	set := request
	if len(o.Names) > 0 {
		set = o.Fields()
	}
	if set.Unreadable != "" || len(set.Fields) > maxFields {
		return w
	}
	w.Fields = slices.DeleteFunc(set.Masked(), func(f fields.Field) bool { return f.Under(envelope(o.Operation)) })
	for i, f := range w.Fields {
		if len(f.Value) > MaxValue {
			w.Fields[i].Value = Withheld
		}
	}
	return w
}

// envelope lists the fields that carry an operation, and are not what it is about.
func envelope(o operation.Operation) []string {
	switch o.Protocol {
	case operation.JSONRPC, operation.XMLRPC:
		return []string{"id", "jsonrpc", "method"}
	case operation.GraphQL:
		if o.Body.Has("arguments") {
			return []string{"query", "operationName", "extensions", "variables"}
		}
		return []string{"query", "operationName", "extensions"}
	default:
		return nil
	}
}
