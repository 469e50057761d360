package task

import "slices"

// Field is one property of the objects in a list.
type Field struct {
	Input
	// Needed is set if the list's schema requires it, or requires nothing and gives it no default.
	Needed bool
}

// ItemFields returns the properties of a list's objects in the order written, and none for any other schema.
func (s *Schema) ItemFields() []Field {
	items := s.resolved.Schema().Items
	if items == nil {
		return nil
	}
	properties := s.node.Get("items").Get("properties")
	if properties == nil {
		return nil
	}
	var list []Field
	for _, e := range properties.Entries {
		field := Field{Input: Input{Name: e.Key.Text}}
		if field.UnmarshalNode(e.Value) != nil { // the schema true or false, which describes no value
			continue
		}
		field.Needed = slices.Contains(items.Required, field.Name) || items.Required == nil && !field.Optional()
		list = append(list, field)
	}
	return list
}

// KeyUses reports whether an input is part of the key.
func (t *Task) KeyUses(name string) bool {
	used := false
	f := filler{task: t, texts: map[string]string{}}
	for _, input := range t.Inputs {
		f.texts[input.Name] = ""
	}
	f.texts[name] = name
	f.expand(t.at("key"), t.Key, func(s slot) string {
		used = used || s.value == name
		return ""
	})
	return used
}
