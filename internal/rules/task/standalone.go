package task

import "belay/internal/rules/yamlfile"

// ParseSchema reads the JSON Schema of an input that is declared outside a task file.
func ParseSchema(name string, data []byte) (*Schema, error) {
	node, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	schema := &Schema{}
	return schema, schema.UnmarshalNode(node)
}

// Convert gives a value as JSON that fits the schema, reading text as Bind does.
func (s *Schema) Convert(value any) ([]byte, error) { return s.convert(value) }

// Default is the schema's default as JSON, or nil.
func (s *Schema) Default() []byte { return s.resolved.Schema().Default }
