package task

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/mail"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/rules/yamlfile"
)

// Schema is a JSON Schema from a task file.
type Schema struct {
	JSON json.RawMessage

	node     *yamlfile.Node
	resolved *jsonschema.Resolved
}

// UnmarshalNode implements yamlfile.Unmarshaler.
func (s *Schema) UnmarshalNode(n *yamlfile.Node) error { return s.read(n, new(patternBudget)) }

func (s *Schema) read(n *yamlfile.Node, patterns *patternBudget) (err error) {
	if n.Kind != yamlfile.Map {
		return n.Errorf("this must be a JSON Schema").WithHint("Write it as {type: string}")
	}
	if err := checkKeywords(n, patterns); err != nil {
		return err
	}
	var schema jsonschema.Schema
	s.JSON, err = json.Marshal(n.JSON())
	if err == nil {
		err = json.Unmarshal(s.JSON, &schema)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		keyword := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		if at := n.Get(keyword); at != nil {
			n = at
		}
		return n.Errorf("in this JSON Schema, %s cannot be of type %s", keyword, wrong.Value)
	}
	if err == nil {
		s.resolved, err = schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	}
	if err != nil {
		return n.Errorf("this is not a valid JSON Schema: %s", plain(err))
	}
	s.node = n
	return nil
}

// References are left out, as one that leads back to itself would never finish validating.
const (
	valueKeywords = `type enum const default title description examples format minimum maximum exclusiveMinimum
		exclusiveMaximum multipleOf minLength maxLength pattern minItems maxItems uniqueItems minContains
		maxContains required dependentRequired minProperties maxProperties $comment`
	schemaKeywords = `items prefixItems contains additionalProperties propertyNames allOf anyOf oneOf not if
		then else`
	schemaMapKeywords = `properties patternProperties dependentSchemas`
)

// patternBudget is the growth of the patterns that are kept compiled together.
type patternBudget int

func (b *patternBudget) spend(pattern *yamlfile.Node) error {
	growth, err := policy.CheckPattern(pattern.Text)
	if err != nil {
		return pattern.Errorf("%v", err)
	}
	*b += patternBudget(growth)
	if *b > 10*policy.MaxPatternGrowth {
		return pattern.Errorf("the patterns of the schemas are too costly together").
			WithHint("Write * or + in place of large counts")
	}
	return nil
}

// checkKeywords refuses what JSON Schema would ignore: "maximun: 5" must not mean no maximum.
func checkKeywords(n *yamlfile.Node, patterns *patternBudget) error {
	known := strings.Fields(valueKeywords + " " + schemaKeywords + " " + schemaMapKeywords)
	types := strings.Fields("string integer number boolean array object null")
	for _, e := range n.Entries {
		var children []*yamlfile.Node
		switch key := e.Key.Text; {
		case !slices.Contains(known, key):
			return e.Key.Unknown("field", known)
		case e.Value.Kind == yamlfile.Null && key != "default" && key != "const":
			return e.Key.Errorf("%s has no value", key)
		case key == "pattern":
			if err := patterns.spend(e.Value); err != nil {
				return err
			}
		case key == "type":
			for _, item := range items(e.Value) {
				if !slices.Contains(types, item.Text) {
					return item.Unknown("type", types)
				}
			}
		case slices.Contains(strings.Fields(schemaKeywords), key):
			children = items(e.Value)
		case slices.Contains(strings.Fields(schemaMapKeywords), key):
			for _, property := range e.Value.Entries {
				if key == "patternProperties" {
					if err := patterns.spend(property.Key); err != nil {
						return err
					}
				}
				children = append(children, property.Value)
			}
		}
		for _, child := range children {
			if child.Kind != yamlfile.Map && child.Kind != yamlfile.Bool {
				return child.Errorf("this must be a JSON Schema").WithHint("Write it as {type: string}")
			}
			if err := checkKeywords(child, patterns); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Schema) check(data []byte) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	if err := s.resolved.Validate(value); err != nil {
		return errors.New(plain(err))
	}
	if text, ok := value.(string); ok {
		return checkFormat(s.resolved.Schema().Format, text)
	}
	return nil
}

func checkFormat(format, text string) (err error) {
	switch format {
	case "date":
		_, err = time.Parse(time.DateOnly, text)
		format = "date such as 2030-12-31"
	case "date-time":
		_, err = time.Parse(time.RFC3339, text)
		format = "time such as 2030-12-31T09:00:00Z"
	case "email":
		_, err = mail.ParseAddress(text)
	case "uri":
		_, err = url.ParseRequestURI(text)
	}
	if err != nil {
		return fmt.Errorf("it is not a valid %s", format)
	}
	return nil
}

// plain tidies the validator's message, which spells 9 as 9/1 and 5 as 5.000000.
func plain(err error) string {
	text := strings.NewReplacer("validating root: ", "", "validating ", "at ", "/1 ", " ", ".000000", "").
		Replace(err.Error())
	return op.Clip(strings.Join(strings.Fields(text), " "), 300)
}

// ParseSchema reads the JSON Schema of an input that is declared outside a task file.
func ParseSchema(name string, data []byte) (*Schema, error) {
	node, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	schema := &Schema{}
	return schema, schema.UnmarshalNode(node)
}

// Default is the schema's default as JSON, or nil.
func (s *Schema) Default() []byte { return s.resolved.Schema().Default }
