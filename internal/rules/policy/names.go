package policy

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"belay/internal/rules/operation"
	"belay/internal/rules/yamlfile"
)

// NameSource says which replies tell what the site calls its ids of one kind.
type NameSource struct {
	Kind      string `json:"kind"`
	Operation Globs  `json:"operation,omitempty" yaml:"operation"`
	Request   string `json:"request,omitempty"   yaml:"request"`
	// Items is the path of a list in the reply, or of one item. ID and Name are paths in an item.
	Items string `json:"items,omitempty" yaml:"items"`
	ID    string `json:"id"              yaml:"id"`
	Name  string `json:"name"            yaml:"name"`
}

// NameSources are a task's names. A kind may have several.
type NameSources []NameSource

// UnmarshalNode implements yamlfile.Unmarshaler.
func (all *NameSources) UnmarshalNode(n *yamlfile.Node) error {
	const example = "Write supplier: {operation: query.suppliers, items: data.suppliers, id: id, name: name}"
	if n.Kind != yamlfile.Map {
		return n.Errorf("names must give each kind of id its source").WithHint(example)
	}
	for _, entry := range n.Entries {
		var sources []NameSource
		if err := entry.Value.Decode(&sources); err != nil {
			return err
		}
		for _, source := range sources {
			if source.ID == "" || source.Name == "" || source.Request == "" && len(source.Operation) == 0 {
				return entry.Key.Errorf("a source of names needs an operation or a request, an id and a name").
					WithHint(example)
			}
			if err := source.validate(); err != nil {
				return entry.Key.Errorf("%v", err)
			}
			source.Kind = entry.Key.Text
			*all = append(*all, source)
		}
	}
	return nil
}

func (s NameSource) validate() error {
	if s.Request != "" {
		if _, err := parseReadRoute(s.Request); err != nil {
			return err
		}
	}
	return s.Operation.validate()
}

// parseReadRoute is parseRoute for a request that may be a GET, which it takes for any method.
func parseReadRoute(request string) (route, error) {
	if path, isGet := strings.CutPrefix(strings.TrimSpace(request), "GET "); isGet {
		request = "* " + path
	}
	return parseRoute(request)
}

// Matches reports whether the reply to one operation of a request is a source of names. A near miss is not.
func (s NameSource) Matches(method, url string, o operation.Operation) bool {
	if len(s.Operation) > 0 && share(o.Names, s.Operation.Match) != yes {
		return false
	}
	if s.Request == "" {
		return true
	}
	route, err := parseReadRoute(s.Request)
	origin, originErr := ParseOrigin(url)
	if err != nil || originErr != nil || strings.HasPrefix(strings.TrimSpace(s.Request), "GET ") && method != "GET" {
		return false
	}
	_, _, rest := splitURL(url)
	path, _, _ := strings.Cut(rest, "?")
	return route.match(newTarget(origin, path, []string{method})) == yes
}

// Named is an id with what the site calls it.
type Named struct{ ID, Name string }

// Read lists the items of a reply that have both an id and a name.
func (s NameSource) Read(reply json.RawMessage) (found []Named) {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(reply))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil {
		return nil
	}
	for _, listed := range valuesAt(root, s.Items) {
		items, isList := listed.([]any)
		if !isList {
			items = []any{listed}
		}
		for _, item := range items {
			id, name := textAt(item, s.ID), textAt(item, s.Name)
			if id != "" && name != "" {
				found = append(found, Named{id, name})
			}
		}
	}
	return found
}

func textAt(item any, path string) string {
	values := valuesAt(item, path)
	if len(values) != 1 {
		return ""
	}
	if number, ok := values[0].(json.Number); ok {
		return string(number)
	}
	text, _ := values[0].(string)
	return strings.TrimSpace(text)
}

// valuesAt follows a path such as data.edges[].node or [0]. A name may itself hold dots.
func valuesAt(value any, path string) (found []any) {
	path = strings.TrimPrefix(path, ".")
	if path == "" {
		return []any{value}
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			rest, ok := strings.CutPrefix(path, name)
			if ok && name != "" && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				found = append(found, valuesAt(member, rest)...)
			}
		}
	case []any:
		index, rest, _ := strings.Cut(path, ".")
		if inside, ok := strings.CutPrefix(path, "["); ok {
			index, rest, _ = strings.Cut(inside, "]")
		}
		for i, item := range value {
			if index == "" || index == strconv.Itoa(i) {
				found = append(found, valuesAt(item, rest)...)
			}
		}
	}
	return found
}
