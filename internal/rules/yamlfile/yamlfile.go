// Package yamlfile reads the YAML files that people type. It keeps each value's
// line and exact spelling, so that every error names its place and "007" or
// "0.10" never turn into something else. It never opens a file, and never
// ignores a field that it does not know.
package yamlfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"belay/internal/op"
	"belay/internal/rules/charset"
)

// Limits on one file. Values, text and depth are counted with aliases expanded.
const (
	MaxSize   = 256 << 10
	MaxValues = 20_000
	MaxText   = 1 << 20
	MaxDepth  = 32
)

// Parse reads one YAML document. The name is used in errors only.
func Parse(name string, data []byte) (root *Node, err error) {
	top := &Node{File: name, Line: 1}
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	defer func() {
		// The YAML library indexes past its tokens on some broken input.
		if recover() != nil {
			root, err = nil, top.Errorf("this is not valid YAML")
		}
	}()
	tokens := rejoinColons(lexer.Tokenize(text))
	if err := screen(name, tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, syntaxError(name, text, err)
	}
	b := builder{file: name, anchors: map[string]ast.Node{}}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType || doc.Body.Type() == ast.CommentType {
			continue
		}
		if root != nil {
			return nil, b.at(doc.Body).Errorf("a second document starts here").WithHint("Keep one document in the file")
		}
		root, err = b.build(doc.Body, 0)
		if err != nil {
			return nil, err
		}
	}
	if root == nil || root.Kind == Null {
		return nil, top.Errorf("the file is empty").WithHint("Start it with version: 1")
	}
	return root, nil
}

// Text returns the file as UTF-8 with LF line ends and no byte-order mark.
func Text(name string, data []byte) (string, error) {
	at := &Node{File: name, Line: 1}
	if len(data) > MaxSize {
		return "", at.Errorf("the file is larger than %d KB", MaxSize>>10).WithHint("Check that this is the right file")
	}
	text := string(data)
	if saved := charset.Of(data); saved.IsUTF16() {
		var err error
		text, err = saved.Decode(data)
		if err != nil || strings.ContainsRune(text, utf8.RuneError) {
			return "", at.Errorf("the file is damaged UTF-16").WithHint("Save it as UTF-8")
		}
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimLeft(text, charset.BOM))
	for line := range strings.Lines(text) {
		if !utf8.ValidString(line) {
			return "", at.Errorf("this line is not UTF-8 text").WithHint("Save the file as UTF-8")
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' }) {
			return "", at.Errorf("this line has a control character").WithHint("Remove it, and save the file as UTF-8")
		}
		if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, "\u00a0") {
			return "", at.Errorf("this line is indented with a no-break space").WithHint("Indent with ordinary spaces")
		}
		key, rest, ok := strings.Cut(strings.TrimLeft(line, " -"), ":")
		if ok && !strings.ContainsAny(key, ` "'#`) && strings.HasPrefix(rest, "\u00a0") {
			return "", at.Errorf("a no-break space follows the colon after %s", op.Quote(key)).
				WithHint("Type an ordinary space there")
		}
		at.Line++
	}
	return unfence(text), nil
}

// unfence blanks the Markdown fence around a file that was copied from a chat or a page, and keeps its line numbers.
func unfence(text string) string {
	start := len(text) - len(strings.TrimLeft(text, " \n"))
	if !strings.HasPrefix(text[start:], "```") {
		return text
	}
	_, inside, _ := strings.Cut(text[start:], "\n")
	if inside, closed := strings.CutSuffix(strings.TrimRight(inside, " \n"), "\n```"); closed {
		return text[:start] + "\n" + inside + "\n"
	}
	return text
}

// screen refuses what the parser's cost grows with the square of: nesting, names and documents.
func screen(name string, tokens token.Tokens) error {
	flow, prefixes, names, markers := 0, 0, 0, 0
	for _, t := range tokens {
		at := Node{File: name, Line: t.Position.Line}
		switch t.Type {
		case token.SequenceEntryType, token.MappingKeyType, token.AnchorType, token.TagType:
			prefixes++
		default:
			if t.Prev == nil || t.Prev.Type != token.AnchorType {
				prefixes = 0
			}
		}
		switch t.Type {
		case token.MappingStartType, token.SequenceStartType:
			flow++
			if t.Type == token.MappingStartType && t.Next != nil && t.Next.Type == token.MappingStartType {
				return at.Errorf("a value that starts with {{ needs quotes").WithHint(`Write it as "{{name}}"`)
			}
		case token.MappingEndType, token.SequenceEndType:
			flow = max(flow-1, 0)
		case token.MappingValueType, token.MappingKeyType:
			names++
		case token.DocumentHeaderType, token.DocumentEndType:
			markers++
		}
		switch {
		case flow > MaxDepth || prefixes > MaxDepth:
			return at.Errorf("values are nested more than %d deep", MaxDepth)
		case 2*names > MaxValues:
			return at.Errorf("the file has more than %d values", MaxValues)
		case markers > MaxDepth:
			return at.Errorf("the file has many documents").WithHint("Keep one document in the file")
		}
	}
	return nil
}

func syntaxError(name, text string, err error) error {
	at, cause := &Node{File: name, Line: 1}, err.Error()
	if ye, ok := errors.AsType[yaml.Error](err); ok {
		cause = ye.GetMessage()
		at = nodeAt(name, ye.GetToken())
	}
	hint := `Check the indentation, and put quotes around a value that has ": ", "{{", "[" or a leading "*"`
	if strings.Contains(text, "\n\t") {
		hint = "Indent with spaces, not tabs"
	}
	return at.Errorf("this is not valid YAML: %s", strings.Join(strings.Fields(cause), " ")).WithHint("%s", hint)
}

type builder struct {
	file    string
	anchors map[string]ast.Node
	values  int
	text    int // bytes
}

func (b *builder) at(n ast.Node) *Node { return nodeAt(b.file, n.GetToken()) }

// nodeAt is an empty node at a token, which may be nil. Only a string on one line gets a column.
func nodeAt(file string, t *token.Token) *Node {
	at := &Node{File: file, Line: 1}
	if t != nil {
		at.Line = t.Position.Line
		switch {
		case strings.Contains(strings.TrimSpace(t.Origin), "\n"):
		case t.Type == token.StringType:
			at.Column = t.Position.Column
		case t.Type == token.SingleQuoteType, t.Type == token.DoubleQuoteType:
			at.Column = t.Position.Column + 1
		}
	}
	return at
}

func (b *builder) build(src ast.Node, depth int) (*Node, error) {
	n := b.at(src)
	b.values++
	if b.values > MaxValues {
		return nil, n.Errorf("the file has more than %d values once its aliases are expanded", MaxValues)
	}
	if depth > MaxDepth {
		return nil, n.Errorf("values are nested more than %d deep", MaxDepth)
	}
	switch src := src.(type) {
	case *ast.AnchorNode:
		built, err := b.build(src.Value, depth)
		b.anchors[src.Name.GetToken().Value] = src.Value
		return built, err
	case *ast.AliasNode:
		name := src.Value.GetToken().Value
		target, ok := b.anchors[name]
		if !ok {
			return nil, n.Errorf("no anchor is named %s", op.Quote(name)).
				WithHint("Put quotes around a value that starts with *")
		}
		return b.build(target, depth+1)
	case *ast.TagNode:
		built, err := b.build(src.Value, depth+1)
		if err != nil {
			return nil, err
		}
		if src.Start.Value != "!!str" || built.Kind == Map || built.Kind == List {
			return nil, n.Errorf("the tag %s is not supported", op.Quote(src.Start.Value))
		}
		built.Kind = String
		return built, nil
	case *ast.MappingNode:
		return b.mapping(n, src.Values, depth)
	case *ast.MappingValueNode:
		return b.mapping(n, []*ast.MappingValueNode{src}, depth)
	case *ast.SequenceNode:
		n.Kind = List
		for _, v := range src.Values {
			item, err := b.build(v, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case *ast.NullNode:
	case *ast.BoolNode:
		n.Kind, n.Text = Bool, src.Token.Value
	case *ast.IntegerNode, *ast.FloatNode:
		n.Kind, n.Text = Number, src.GetToken().Value
	case *ast.StringNode:
		n.Kind, n.Text = String, src.Value
	case *ast.LiteralNode:
		n.Kind, n.Text = String, src.Value.Value
	case ast.ScalarNode:
		n.Kind, n.Text = String, src.GetToken().Value
	default:
		return nil, n.Errorf("this kind of YAML is not supported").WithHint("Write plain name: value lines")
	}
	b.text += len(n.Text)
	if b.text > MaxText {
		return nil, n.Errorf("the file has more than %d MB of text once its aliases are expanded", MaxText>>20)
	}
	return n, nil
}

func (b *builder) mapping(n *Node, pairs []*ast.MappingValueNode, depth int) (*Node, error) {
	n.Kind = Map
	lines := map[string]int{}
	var merged []Entry
	for _, pair := range pairs {
		key, err := b.build(pair.Key, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := b.build(pair.Value, depth+1)
		if err != nil {
			return nil, err
		}
		if pair.Key.IsMergeKey() {
			if value.Kind != Map {
				return nil, key.Errorf("<< needs an alias of a mapping")
			}
			merged = append(merged, value.Entries...)
			continue
		}
		if first, ok := lines[key.Text]; ok {
			return nil, key.Errorf("%s is given twice, first on line %d", op.Quote(key.Text), first).
				WithHint("Keep one of them")
		}
		lines[key.Text] = key.Line
		n.Entries = append(n.Entries, Entry{key, value})
	}
	for _, e := range merged {
		if _, ok := lines[e.Key.Text]; !ok {
			lines[e.Key.Text] = e.Key.Line
			n.Entries = append(n.Entries, e)
		}
	}
	return n, nil
}

// Load parses a file, checks that its version is from 1 to newest, and decodes it into v.
func Load(name string, data []byte, newest int, v any) (*Node, error) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, err
	}
	if root.Kind != Map {
		return nil, root.Errorf("the file must be name: value lines, not %s", root.describe()).
			WithHint("Start it with version: %d", newest)
	}
	// The version comes first: a newer file's unknown fields are not its real fault.
	at := root.Get("version")
	if at == nil {
		return nil, root.Errorf("version is missing").WithHint("Add the line version: %d", newest)
	}
	switch version, err := strconv.Atoi(strings.TrimSuffix(at.Text, ".0")); {
	case err != nil || version < 1:
		return nil, at.Errorf("version must be a whole number from 1, not %s", at.describe()).
			WithHint("Write version: %d", newest)
	case version > newest:
		return nil, at.fault("newer_format",
			fmt.Sprintf("version %d is newer than this belay reads (%d)", version, newest)).
			WithHint("Upgrade belay")
	}
	return root, root.Without("version").Decode(v)
}
