package draft

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
	"belay/internal/rules/policy/fields"
)

const (
	// maxFields is the most fields of one operation that a require is drafted from.
	maxFields = 200
	// maxBody is the most of one write, or of its reply, that is worth remembering, in bytes.
	maxBody = 128 << 10
)

// Write is one operation of a write that left.
type Write struct {
	Method, URL string
	At          time.Time
	Operations  []string // its name, and any other that a server may read in its place
	Fields      []fields.Field
	Query, Body fields.Value // as expressions see them, less the envelope

	Read       bool // it was judged to change nothing
	ByVerb     bool // its verb alone made it a read
	IsQuery    bool // GraphQL says that it only reads
	Tracking   bool
	Upkeep     bool // it looks like a heartbeat, or like saving the page's layout
	Unprompted bool // the page sent it by itself

	Reply    json.RawMessage
	Location string
	Refused  bool
}

// Of returns the write as one of its operations, with what a rule could require of that.
func (w Write) Of(o policy.Judged, request fields.Set) Write {
	w.Operations, w.Read = o.Names, o.Verdict == policy.Read
	w.IsQuery = o.Protocol == operation.GraphQL && o.Effect == operation.Reads
	if w.Read || request.Unreadable != "" {
		return w
	}
	set := request
	if len(o.Names) > 0 {
		set = o.Fields()
	}
	if set.Unreadable != "" {
		return w
	}
	w.Query, w.Body = withoutSecrets(o.Query), withoutSecrets(o.Body.Expanded())
	w.Body.Members = slices.DeleteFunc(w.Body.Members,
		func(m fields.Member) bool { return slices.Contains(envelope(o.Operation), m.Name) })
	if weight(w.Query)+weight(w.Body) > maxBody {
		w.Query, w.Body = fields.Value{}, fields.Value{}
	}
	if len(set.Fields) > maxFields {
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

// Answered returns the write with what its reply said.
func (w Write) Answered(o operation.Outcome) Write {
	w.Refused = o.Refused || o.Status/100 == 4
	if len(o.JSON)+len(o.Location) <= maxBody {
		w.Reply, w.Location = o.JSON, o.Location
	}
	return w
}

// Redacted returns a copy in which all text has been through redact.
func (w Write) Redacted(redact func(string) string) Write {
	w.URL, w.Location, w.Reply = redact(w.URL), redact(w.Location), json.RawMessage(redact(string(w.Reply)))
	w.Operations, w.Fields = slices.Clone(w.Operations), slices.Clone(w.Fields)
	for i, name := range w.Operations {
		w.Operations[i] = redact(name)
	}
	for i, f := range w.Fields {
		w.Fields[i].Path, w.Fields[i].Value = redact(f.Path), redact(f.Value)
	}
	w.Query, w.Body = redacted(w.Query, redact), redacted(w.Body, redact)
	return w
}

func redacted(v fields.Value, redact func(string) string) fields.Value {
	v.Text, v.Members = redact(v.Text), slices.Clone(v.Members)
	for i, m := range v.Members {
		v.Members[i] = fields.Member{Name: redact(m.Name), Value: redacted(m.Value, redact)}
	}
	return v
}

// withoutSecrets copies a value, with JSON in its texts expanded as expressions have it.
func withoutSecrets(v fields.Value) fields.Value {
	if len(v.Text) > MaxValue || v.Kind == fields.Upload {
		return fields.String(Withheld)
	}
	v.Text, v.Members = strings.Clone(v.Text), slices.Clone(v.Members)
	for i, m := range v.Members {
		switch {
		case v.Kind == fields.List:
			v.Members[i].Value = withoutSecrets(m.Value)
		case fields.Sensitive(m.Name):
			v.Members[i].Value = fields.String(Withheld)
		default:
			v.Members[i].Value = withoutSecrets(m.Expanded())
		}
	}
	return v
}

func weight(v fields.Value) int {
	total := len(v.Text) + 1
	for _, m := range v.Members {
		total += len(m.Name) + weight(m.Value)
	}
	return total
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
