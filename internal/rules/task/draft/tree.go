package draft

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"belay/internal/rules/policy/fields"
	"belay/internal/rules/task"
)

// node is a part of a request or a reply, with the expression that reaches it.
type node struct {
	fields.Value
	code   string
	key    string // its own, or that of the list that it is in
	parent *node
	parts  []*node
	table  *table // for a list that flat fields spell
}

// treeOf leaves out a member that no expression could name, or that is repeated.
func treeOf(code string, v fields.Value) *node {
	n := &node{Value: v, code: code}
	n.grow()
	return n
}

func (n *node) grow() {
	count := map[string]int{}
	for _, m := range n.Members {
		count[strings.ToLower(strings.TrimSpace(m.Name))]++
	}
	for i, m := range n.Members {
		part := &node{Value: m.Value, code: n.code + "[" + strconv.Itoa(i) + "]", key: n.key, parent: n}
		if n.Kind == fields.Object {
			part.code, part.key = n.code+member(m.Name), m.Name
			if count[strings.ToLower(strings.TrimSpace(m.Name))] > 1 || !isSpellable(m.Name) {
				continue
			}
		}
		part.grow()
		n.parts = append(n.parts, part)
	}
}

func isSpellable(name string) bool {
	return len(name) <= 100 && utf8.ValidString(name) && !isMasked(name) && !strings.Contains(name, "{{") &&
		!strings.Contains(name, task.Blank)
}

func jsonTree(code string, data json.RawMessage) *node {
	return treeOf(code, fields.Parse("", fields.Body{ContentType: "application/json", Data: data}).Body)
}

// pathTree has the segments of an address's path. Each has the one before for its key, as /orders/7 names an order.
func pathTree(address string) *node {
	segments := fields.Value{Kind: fields.List}
	for segment := range strings.SplitSeq(strings.TrimPrefix(pathOf(address), "/"), "/") {
		segments.Add("", fields.String(fields.Unescape(segment)))
	}
	path := treeOf("path", segments)
	for i, n := range path.parts[1:] {
		n.key = path.parts[i].Text
	}
	return path
}

// addressParts lists the segments and parameters of an address that an expression gives. Any other text has none.
func addressParts(code, address string) (parts []*node) {
	if !strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "http") {
		return nil
	}
	path, query, _ := strings.Cut(address, "?")
	segments := strings.Split(path, "/")
	first := 1
	if segments[0] != "" || strings.HasPrefix(path, "//") {
		first = 3 // after the origin
	}
	for i := first; i < len(segments); i++ {
		part := fmt.Sprintf(`%s.split("?")[0].split("/")[%d]`, code, i)
		parts = append(parts, &node{Value: fields.String(segments[i]), code: part, key: segments[i-1]})
	}
	lead := "?"
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); isIdentifier(name) && !fields.Sensitive(name) {
			part := fmt.Sprintf(`%s.split("%s%s=")[1].split("&")[0]`, code, lead, name)
			parts = append(parts, &node{Value: fields.String(value), code: part, key: name})
		}
		lead = "&"
	}
	return parts
}

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`) })

func isIdentifier(name string) bool {
	const reserved = `true false null in as break const continue else for function if import let loop package
		namespace return var void while`
	return identifier().MatchString(name) && !slices.Contains(strings.Fields(reserved), name)
}

func member(name string) string {
	if isIdentifier(name) {
		return "." + name
	}
	return "[" + strconv.Quote(name) + "]"
}

// walk lists the node and all below it, in the order sent.
func (n *node) walk() []*node {
	all := []*node{n}
	for _, part := range n.parts {
		all = append(all, part.walk()...)
	}
	return all
}

// find gives the node below n that an expression reaches, or nil.
func (n *node) find(code string) *node {
	if n.code == code {
		return n
	}
	for _, part := range n.parts {
		if !strings.HasPrefix(code, part.code) {
			continue
		}
		if found := part.find(code); found != nil {
			return found
		}
	}
	return nil
}

func (n *node) within(outer *node) bool {
	return n != nil && (n == outer || n.parent.within(outer))
}

func (n *node) isNumber() bool {
	_, ok := fields.Number(n.Text)
	return ok
}

// isValue reports whether the node is a text or a number that says something.
func (n *node) isValue() bool {
	return n.Kind == fields.Text && n.Text != "" && !isMasked(n.Text) || n.Kind == fields.Literal && n.isNumber()
}

// isAmongIDs reports whether the node is in a long list of numbers, where one is bound to equal any small number.
func (n *node) isAmongIDs() bool {
	return n.parent != nil && n.parent.Kind == fields.List && len(n.parent.parts) > 4 &&
		!slices.ContainsFunc(n.parent.parts, func(part *node) bool { return !part.isNumber() })
}

// isRecords reports whether the node is a list of objects.
func (n *node) isRecords() bool {
	return n.Kind == fields.List && len(n.parts) > 0 &&
		!slices.ContainsFunc(n.parts, func(part *node) bool { return part.Kind != fields.Object })
}

// isWrapped reports whether the node's own key only says what type it has, as in price: {decimal: "12.5"}.
func (n *node) isWrapped() bool {
	const wrappers = "decimal $numberDecimal value amount id"
	return slices.Contains(strings.Fields(wrappers), n.key) && n.parent != nil && n.parent.parent != nil &&
		n.parent.parent.Kind == fields.Object && n.parent.parent.parent != nil && len(n.parent.Members) <= 2
}

// name is what the site calls the value.
func (n *node) name() string {
	if n.isWrapped() {
		return n.parent.key
	}
	return fields.Field{Path: n.key}.Name()
}

// date gives the expressions of a date's year, month and day, and their values. It has none for any other node.
func (n *node) date(code string) (codes []string, values []int) {
	texts := []string{n.Get("year").Text, n.Get("month").Text, n.Get("day").Text}
	codes = []string{code + ".year", code + ".month", code + ".day"}
	if len(n.Text) >= 10 && n.Text[4] == '-' && n.Text[7] == '-' {
		texts = []string{n.Text[:4], n.Text[5:7], n.Text[8:10]}
		for i, span := range []string{"0, 4", "5, 7", "8, 10"} {
			codes[i] = "int(" + code + ".substring(" + span + "))"
		}
	}
	if values = integers(texts); values == nil {
		return nil, nil
	}
	return codes, values
}

// integers is nil unless every text is one.
func integers(texts []string) (values []int) {
	for _, text := range texts {
		value, err := strconv.Atoi(text)
		if err != nil {
			return nil
		}
		values = append(values, value)
	}
	return values
}
