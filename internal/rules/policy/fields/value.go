package fields

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kind is the type of a Value.
type Kind int

// The kinds of value. The zero Value is Absent.
const (
	Absent  Kind = iota
	Text         // a string
	Literal      // a number as it was written, true, false or null
	Object
	List
	Upload
)

// Value is a decoded query or body. Unlike a map, it keeps order and repeated names.
type Value struct {
	Kind    Kind
	Text    string
	Members []Member // of an Object or a List
	File    *File
}

// Member is a part of an Object, or of a List, where it has no name.
type Member struct {
	Name string
	Value
}

// String returns a value of kind Text.
func String(text string) Value { return Value{Kind: Text, Text: text} }

// With returns the object or list with one more member.
func (v Value) With(name string, member Value) Value {
	v.Members = append(slices.Clip(v.Members), Member{name, member})
	return v
}

// Add appends a member in place.
func (v *Value) Add(name string, member Value) { v.Members = append(v.Members, Member{name, member}) }

// All returns every member that a server may take for the named one, which is any that differs only in case.
func (v Value) All(name string) []Value {
	var found []Value
	for _, m := range v.Members {
		if v.Kind == Object && strings.EqualFold(strings.TrimSpace(m.Name), name) {
			found = append(found, m.Value)
		}
	}
	return found
}

// Get returns the first of All, or an Absent value.
func (v Value) Get(name string) Value {
	if found := v.All(name); len(found) > 0 {
		return found[0]
	}
	return Value{}
}

// Has reports whether the object has such a member.
func (v Value) Has(name string) bool { return len(v.All(name)) > 0 }

// Expanded returns the object or list that a text spells in JSON, and any other value as it is.
func (v Value) Expanded() Value {
	if v.Kind != Text || !looksLikeJSON(v.Text) {
		return v
	}
	inner, err := readJSON([]byte(v.Text))
	if err != nil {
		return v
	}
	return inner
}

// The errors of a request that is past a limit.
var (
	ErrTooDeep = fmt.Errorf("it is nested more than %d deep", MaxDepth)
	ErrTooMany = fmt.Errorf("it has more than %d fields", MaxFields)
)

// readJSON returns what it has read so far beside any error.
func readJSON(data []byte) (Value, error) {
	if !json.Valid(data) {
		return Value{}, errors.New("it is not valid JSON")
	}
	r := jsonReader{tokens: json.NewDecoder(bytes.NewReader(data))}
	r.tokens.UseNumber()
	return r.value(0)
}

// jsonReader walks tokens, because decoding into a map would hide a repeated key.
type jsonReader struct {
	tokens *json.Decoder
	leaves int
}

func (r *jsonReader) value(depth int) (Value, error) {
	token, err := r.tokens.Token()
	switch {
	case err != nil:
		return Value{}, err
	case depth > MaxDepth:
		return Value{}, ErrTooDeep
	case r.leaves >= MaxFields:
		return Value{}, ErrTooMany
	}
	v := Value{Kind: Literal, Text: "null"}
	switch token := token.(type) {
	case json.Delim:
		v, err = r.members(token, depth)
	case string:
		v = String(token)
	case json.Number:
		v.Text = string(token)
	case bool:
		v.Text = fmt.Sprint(token)
	}
	if len(v.Members) == 0 {
		r.leaves++
	}
	return v, err
}

func (r *jsonReader) members(open json.Delim, depth int) (Value, error) {
	v := Value{Kind: List}
	if open == '{' {
		v.Kind = Object
	}
	for r.tokens.More() {
		var name string
		if v.Kind == Object {
			token, err := r.tokens.Token()
			if err != nil {
				return v, err
			}
			name, _ = token.(string)
		}
		member, err := r.value(depth + 1)
		v.Add(name, member)
		if err != nil {
			return v, err
		}
	}
	_, err := r.tokens.Token()
	return v, err
}
