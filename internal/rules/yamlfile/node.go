package yamlfile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
)

// Kind is what YAML took a value for.
type Kind int

// The kinds of value.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Map
)

// Node is a value and its place in the file.
type Node struct {
	File    string
	Line    int
	Column  int // where the text of a scalar begins, or 0 for one that is not spelled on one line
	Kind    Kind
	Text    string // a scalar, spelled as in the file
	Items   []*Node
	Entries []Entry
}

// Entry is one name and value of a mapping.
type Entry struct{ Key, Value *Node }

// Get returns the value of a mapping's key, or nil. It may be called on nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, e := range n.Entries {
		if e.Key.Text == key {
			return e.Value
		}
	}
	return nil
}

// Without returns the mapping less one key.
func (n *Node) Without(key string) *Node {
	rest := *n
	rest.Entries = slices.DeleteFunc(slices.Clone(n.Entries), func(e Entry) bool { return e.Key.Text == key })
	return &rest
}

// Errorf returns an invalid-file error that names this value's file and line.
func (n *Node) Errorf(format string, args ...any) *op.Error {
	return n.fault("bad_file", fmt.Sprintf(format, args...))
}

func (n *Node) fault(code, cause string) *op.Error {
	return op.Invalid(code, "%s line %d: %s", n.File, n.Line, cause).WithHint("Correct that line and try again")
}

// Unknown returns the error for a name, held by n, that is none of the known ones.
func (n *Node) Unknown(what string, known []string) *op.Error {
	cause := fmt.Sprintf("unknown %s %s", what, op.Quote(n.Text))
	if near := Nearest(n.Text, known); near != "" {
		cause += fmt.Sprintf("; the nearest is %q", near)
	}
	return n.fault("unknown_"+strings.ReplaceAll(what, " ", "_"), cause).
		WithHint("Use one of: %s", strings.Join(known, ", "))
}

// Nearest returns the known name that is the fewest edits from name.
func Nearest(name string, known []string) string {
	name = strings.ToLower(norm.NFKC.String(name[:min(len(name), 64)]))
	best, least := "", 0
	for _, k := range known {
		d := levenshtein.ComputeDistance(name, strings.ToLower(k))
		if len(name) > 2 && (strings.HasPrefix(name, k) || strings.HasPrefix(k, name)) {
			d = min(d, 2)
		}
		if best == "" || d < least {
			best, least = k, d
		}
	}
	return best
}

// JSON returns the value in encoding/json's types. A number that JSON cannot
// spell, such as 007, stays text.
func (n *Node) JSON() any {
	switch n.Kind {
	case Null:
		return nil
	case Bool:
		return strings.EqualFold(n.Text, "true")
	case Number:
		if json.Valid([]byte(n.Text)) {
			return json.Number(n.Text)
		}
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.JSON()
		}
		return items
	case Map:
		m := make(map[string]any, len(n.Entries))
		for _, e := range n.Entries {
			m[e.Key.Text] = e.Value.JSON()
		}
		return m
	}
	return n.Text
}

func (n *Node) describe() string {
	switch n.Kind {
	case Null:
		return "nothing"
	case List:
		return "a list"
	case Map:
		return "a mapping"
	}
	return op.Quote(n.Text)
}
