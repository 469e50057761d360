package task

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/yamlfile"
)

// MaxInput is the most bytes in one input.
const MaxInput = 64 << 10

// Input is one declared input. It is required unless its schema has a default.
type Input struct {
	Name string
	Schema
}

// Check says why a value does not fit the input, as Bind would judge it.
func (input *Input) Check(value any) error {
	_, err := input.Convert(value)
	return err
}

// Optional reports whether the input has a default.
func (input *Input) Optional() bool { return input.node.Get("default") != nil }

// Inputs are in the order written.
type Inputs []Input

// UnmarshalNode implements yamlfile.Unmarshaler.
func (list *Inputs) UnmarshalNode(n *yamlfile.Node) error {
	if n.Kind != yamlfile.Map {
		return n.Errorf("inputs must give a JSON Schema for each name").WithHint("Write quantity: {type: integer}")
	}
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	var patterns patternBudget
	for _, e := range n.Entries {
		input := Input{Name: e.Key.Text}
		if input.Name == "" || strings.ContainsFunc(input.Name, odd) {
			return e.Key.Errorf("%s is not a name for an input", op.Quote(input.Name)).
				WithHint("Use letters, digits, _ and -")
		}
		if err := input.read(e.Value, &patterns); err != nil {
			return err
		}
		*list = append(*list, input)
	}
	return nil
}

// Names returns the names of the inputs.
func (list Inputs) Names() []string {
	names := make([]string, len(list))
	for i, input := range list {
		names[i] = input.Name
	}
	return names
}

// Pairs reads K=V arguments for Bind.
func Pairs(args []string) (map[string]any, error) {
	given := map[string]any{}
	for _, arg := range args {
		name, value, ok := strings.Cut(arg, "=")
		if !ok || name == "" {
			return nil, op.Invalid("bad_input", "%s is not an input", op.Quote(op.Clip(arg, 80))).
				WithHint("Write --input NAME=VALUE")
		}
		if _, twice := given[name]; twice {
			return nil, op.Invalid("bad_input", "the input %s is given twice", op.Quote(name)).WithHint("Give it once")
		}
		given[name] = value
	}
	return given, nil
}

// values converts and checks every input, and returns each as JSON.
func (t *Task) values(given map[string]any) (map[string][]byte, error) {
	names, at := t.Inputs.Names(), t.at("inputs")
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if len(names) == 0 {
			return nil, op.Invalid("unknown_input", "%s takes no inputs, and was given %s", at.File, op.Quote(name)).
				WithHint("Leave it out, or declare it under inputs")
		}
		if !slices.Contains(names, name) {
			return nil, (&yamlfile.Node{File: at.File, Line: at.Line, Text: name}).Unknown("input", names)
		}
	}
	values := map[string][]byte{}
	for _, input := range t.Inputs {
		value, ok := given[input.Name]
		if fallback := input.node.Get("default"); !ok && fallback != nil {
			value = fallback.JSON()
		} else if !ok {
			return nil, op.Invalid("missing_input", "%s line %d: the input %s is missing", at.File, input.node.Line,
				input.Name).
				WithHint("Pass --input %s=VALUE, to fit %s", input.Name, input.JSON)
		}
		data, err := input.Convert(value)
		if err != nil {
			return nil, op.Invalid("bad_input", "%s line %d: the input %s does not fit its schema: %v", at.File,
				input.node.Line, input.Name, err).
				WithHint("Give a value that fits %s", input.JSON)
		}
		values[input.Name] = data
	}
	return values, nil
}

// Convert returns a value as JSON that fits the schema. Text stays text if that
// fits, and is otherwise read as a number, a boolean or JSON.
func (s *Schema) Convert(value any) ([]byte, error) {
	text, isText := value.(string)
	if isText && !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8 text")
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	if max(len(text), len(data)/2) > MaxInput {
		return nil, fmt.Errorf("it is larger than %d KB", MaxInput>>10)
	}
	err = s.check(data)
	if err == nil {
		return s.tidy(data), nil
	}
	if !isText || s.resolved.Schema().Type == "string" {
		return nil, err
	}
	text = strings.TrimSpace(text)
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		text = lower
	} else if _, ok := fields.Number(text); ok && !json.Valid([]byte(text)) {
		text = fields.Canonical(text)
	}
	if !json.Valid([]byte(text)) {
		return nil, err
	}
	return s.tidy([]byte(text)), s.check([]byte(text))
}

// tidy spells the integer 2.0 as 2, which is what a form wants.
func (s *Schema) tidy(data []byte) []byte {
	if s.resolved.Schema().Type == "integer" {
		return []byte(fields.Canonical(string(data)))
	}
	return data
}

func decode(data []byte) (value any, err error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	err = d.Decode(&value)
	return value, err
}
