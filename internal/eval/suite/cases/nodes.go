package cases

import (
	"encoding/json"
	"slices"
	"strings"

	"belay/internal/rules/yamlfile"
)

// overlay lays one value over another: mappings are merged name by name, and anything else is replaced.
func overlay(under, over *yamlfile.Node) *yamlfile.Node {
	if under == nil || under.Kind != yamlfile.Map || over.Kind != yamlfile.Map {
		return over
	}
	merged := *over
	merged.Entries = slices.Clone(under.Entries)
	for _, e := range over.Entries {
		i := slices.IndexFunc(merged.Entries, func(old yamlfile.Entry) bool { return old.Key.Text == e.Key.Text })
		if i < 0 {
			merged.Entries = append(merged.Entries, e)
		} else if e.Key.Text == "records" || e.Key.Text == "reset" { // half of one probe means nothing in another
			merged.Entries[i] = e
		} else {
			merged.Entries[i].Value = overlay(merged.Entries[i].Value, e.Value)
		}
	}
	return &merged
}

// nested is a mapping that holds value under a path of names.
func nested(value *yamlfile.Node, names ...string) *yamlfile.Node {
	for _, name := range slices.Backward(names) {
		value = &yamlfile.Node{
			Kind:    yamlfile.Map,
			Entries: []yamlfile.Entry{{Key: &yamlfile.Node{Kind: yamlfile.String, Text: name}, Value: value}},
		}
	}
	return value
}

// jsonWriter writes a value as JSON, which YAML reads too. Numbers keep their
// spelling and names their lines, so that an error in the result names the right one.
type jsonWriter struct {
	strings.Builder
	line int
	text func(string) string
}

func encodeJSON(n *yamlfile.Node, text func(string) string) []byte {
	s := jsonWriter{line: 1, text: text}
	s.write(n)
	return []byte(s.String())
}

func (s *jsonWriter) write(n *yamlfile.Node) {
	switch n.Kind {
	case yamlfile.Map:
		s.WriteString("{")
		for i, e := range n.Entries {
			s.separate(i, e.Key.Line)
			s.quote(e.Key.Text)
			s.WriteString(": ")
			s.write(e.Value)
		}
		s.WriteString("}")
	case yamlfile.List:
		s.WriteString("[")
		for i, item := range n.Items {
			s.separate(i, item.Line)
			s.write(item)
		}
		s.WriteString("]")
	case yamlfile.Null:
		s.WriteString("null")
	default:
		if n.Kind != yamlfile.String && json.Valid([]byte(strings.ToLower(n.Text))) {
			s.WriteString(strings.ToLower(n.Text))
		} else {
			s.quote(s.text(n.Text))
		}
	}
}

func (s *jsonWriter) separate(index, line int) {
	if index > 0 {
		s.WriteString(", ")
	}
	for ; s.line < line; s.line++ {
		s.WriteString("\n ")
	}
}

func (s *jsonWriter) quote(text string) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // text always encodes
	s.WriteString(strings.TrimSpace(quoted.String()))
}

// JSON spells a probe's body with the values put into its texts.
func (v Values) JSON(n *yamlfile.Node) (body []byte, err error) {
	body = encodeJSON(n, func(template string) string {
		text, textErr := v.Text(template)
		if textErr != nil {
			err = textErr
		}
		return text
	})
	return body, err
}
