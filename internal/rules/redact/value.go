package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Value returns a copy of v, as JSON would decode it, with Text applied to every
// key, string and number. A string under a sensitive key is hidden whole, and so
// is whatever JSON cannot encode.
func (r *Redactor) Value(v any) any { return r.value(v, false) }

func (r *Redactor) value(v any, sensitive bool) any {
	switch v := v.(type) {
	case nil, bool:
		return v
	case string:
		if sensitive && v != "" {
			return Mask
		}
		return r.Text(v)
	case json.Number, int, int64:
		return r.number(v, fmt.Sprint(v), sensitive)
	case float64:
		text, _ := json.Marshal(v)
		return r.number(v, string(text), sensitive)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = r.value(item, sensitive)
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[r.Text(key)] = r.value(item, SensitiveName(key))
		}
		return out
	}
	encoded, err := json.Marshal(v)
	if err != nil {
		return Mask
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var decoded any
	if decoder.Decode(&decoded) != nil {
		return Mask
	}
	return r.value(decoded, sensitive)
}

// number stays a number unless it has something to hide.
func (r *Redactor) number(v any, text string, sensitive bool) any {
	if shown := r.value(text, sensitive); shown != text {
		return shown
	}
	return v
}
