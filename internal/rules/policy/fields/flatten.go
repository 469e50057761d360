package fields

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Of returns the fields of a decoded query and body.
func Of(query, body Value) Set {
	f := flattener{inQuery: true}
	err := f.value(place{}, query)
	if err == nil {
		f.inQuery = false
		err = f.value(place{}, body)
	}
	set := Set{Fields: f.fields, Query: query, Body: body}
	if err != nil {
		set.Unreadable = err.Error()
	}
	return set
}

// Decoded returns an opaque set with the parts that its text decodes to. Rules
// can still name the text as "body". If the parts are lossless, the digest
// leaves the text out, so that a new multipart boundary is no new content.
func (s Set) Decoded(parts Value, lossless bool) Set {
	f := flattener{fields: slices.Clone(s.Fields)}
	for i, field := range f.fields {
		if !field.InQuery {
			f.fields[i].Encoded, f.fields[i].redundant = true, lossless
		}
	}
	err := f.value(place{exact: strconv.Quote(wholeBody) + "/"}, parts)
	if err != nil {
		return s.Refused(err)
	}
	s.Fields, s.Body = f.fields, parts
	return s
}

// Refused returns the set marked as unreadable, unless it is so already.
func (s Set) Refused(why error) Set {
	if s.Unreadable == "" {
		s.Unreadable = why.Error()
	}
	return s
}

// wholeBody names a body that has no named parts.
const wholeBody = "body"

// flattener lists the leaves of a value, and those of the encodings nested in its texts.
type flattener struct {
	fields  []Field
	inQuery bool
	nested  int // bytes decoded a second time
}

type place struct {
	path, exact string
	depth       int
}

func (at place) key(name string) place {
	path := name
	if at.path != "" {
		path = at.path + "." + name
	}
	return place{path, at.exact + strconv.Quote(name), at.depth + 1}
}

func (at place) index(i int) place {
	step := "[" + strconv.Itoa(i) + "]"
	return place{at.path + step, at.exact + step, at.depth + 1}
}

func (f *flattener) room(at place) error {
	switch {
	case at.depth > MaxDepth:
		return ErrTooDeep
	case len(at.path) > MaxPath:
		return fmt.Errorf("a field's name is longer than %d bytes", MaxPath)
	case len(f.fields) >= MaxFields:
		return ErrTooMany
	}
	return nil
}

func (f *flattener) add(at place, field Field) error {
	if at.depth == 0 {
		at = at.key(wholeBody)
	}
	if err := f.room(at); err != nil {
		return err
	}
	field.Path, field.exact, field.InQuery = at.path, at.exact+field.exact, f.inQuery
	f.fields = append(f.fields, field)
	return nil
}

func (f *flattener) value(at place, v Value) error {
	switch v.Kind {
	case Text:
		return f.text(at, v.Text)
	case Literal:
		return f.add(at, Field{Value: v.Text, exact: "="})
	case Upload:
		return f.add(at, Field{Value: v.File.Name, File: v.File})
	case Object, List:
		return f.members(at, v)
	default:
		return nil
	}
}

func (f *flattener) members(at place, v Value) error {
	switch {
	case len(v.Members) > 0:
	case at.depth == 0:
		return nil
	case v.Kind == List:
		return f.add(at, Field{Value: "[]", exact: "="})
	default:
		return f.add(at, Field{Value: "{}", exact: "="})
	}
	if err := f.room(at); err != nil {
		return err
	}
	for i, m := range v.Members {
		var child place
		if v.Kind == List {
			child = at.index(i)
		} else {
			child = at.key(m.Name)
		}
		if err := f.value(child, m.Value); err != nil {
			return err
		}
	}
	return nil
}

// text adds a string and, if it is JSON or a form, its parts.
func (f *flattener) text(at place, text string) error {
	if at.depth == 0 {
		at = at.key(wholeBody)
	}
	isJSON := looksLikeJSON(text) && json.Valid([]byte(text))
	isForm := !isJSON && strings.Contains(text, "&") && looksLikeForm(text)
	err := f.add(at, Field{Value: text, Encoded: isJSON || isForm})
	if err != nil || !isJSON && !isForm {
		return err
	}
	f.nested += len(text)
	if f.nested > MaxBody {
		return fmt.Errorf("its nested values are larger than %d MB", MaxBody>>20)
	}
	var parts Value
	if isForm {
		parts, err = readForm(text, nil)
	} else {
		parts, err = readJSON([]byte(text))
	}
	if err != nil {
		return err
	}
	at.exact += "/"
	return f.value(at, parts)
}
