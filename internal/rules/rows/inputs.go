package rows

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
	"belay/internal/rules/task"
)

// kind is what a cell is read as before its schema judges it.
type kind int

const (
	textKind kind = iota
	integerKind
	numberKind
	booleanKind
	dateKind
)

func (k kind) numeric() bool { return k == integerKind || k == numberKind }

// input is what a column can fill: an input of the task, or a field of its list's items.
type input struct {
	*task.Input
	kind    kind
	choices []string // the texts in its enum
	needed  bool
	inKey   bool
	list    *input   // for a field, the list that it belongs to
	folded  []string // the names that its column may have
	headers []string // those that --column gave it, which replace them
}

func newInput(declared *task.Input, needed bool) *input {
	in := &input{Input: declared, needed: needed, folded: []string{fold(declared.Name)}}
	var s schema
	// task.Parse has checked it, and a part that is only true or false says nothing of types.
	_ = json.Unmarshal(in.JSON, &s)
	switch types := s.types(); {
	case s.Format == "date":
		in.kind = dateKind
	case slices.Contains(types, "string"):
	case slices.Contains(types, "number"):
		in.kind = numberKind
	case slices.Contains(types, "integer"):
		in.kind = integerKind
	case slices.Contains(types, "boolean"):
		in.kind = booleanKind
	}
	for _, choice := range s.Enum {
		if text, ok := choice.(string); ok {
			in.choices = append(in.choices, text)
		}
	}
	return in
}

// fullName is such as ref or lines.product.
func (in *input) fullName() string {
	if in.list != nil {
		return in.list.Name + "." + in.Name
	}
	return in.Name
}

// inputs has the task's own first, so that one of them wins a name that a field has too.
type inputs []*input

// inputsOf lists a task's inputs and, if just one is a list of objects, that list's fields.
func inputsOf(t *task.Task) inputs {
	var all, fields inputs
	lists := 0
	for i := range t.Inputs {
		in := newInput(&t.Inputs[i], !t.Inputs[i].Optional())
		in.inKey = t.KeyUses(in.Name)
		all = append(all, in)
		declared := in.ItemFields()
		if len(declared) > 0 {
			lists++
		}
		for j := range declared {
			field := newInput(&declared[j].Input, declared[j].Needed)
			field.list = in
			field.folded = append(field.folded, fold(field.fullName()))
			fields = append(fields, field)
		}
	}
	if lists != 1 {
		return all
	}
	return append(all, fields...)
}

// rename applies each HEADER=INPUT.
func (list inputs) rename(pairs []string) error {
	renamed := map[string]*input{}
	for _, pair := range pairs {
		at := strings.LastIndexByte(pair, '=')
		if at < 0 || blank(pair[:at]) {
			return op.Invalid("bad_argument", "--column %s names no header and input", shown(pair)).
				WithHint("Write --column HEADER=INPUT")
		}
		header, in := spelling(pair[:at]), list.find(pair[at+1:])
		if in == nil {
			return op.Invalid("bad_argument", "--column %s: the task has no input %s", shown(pair), shown(pair[at+1:])).
				WithHint("Write --column HEADER=INPUT, with one of: %s", list)
		}
		if renamed[header] != nil {
			return op.Invalid("bad_argument", "--column names the header %s twice", shown(pair[:at])).
				WithHint("Give it once")
		}
		renamed[header] = in
	}
	for _, header := range slices.Sorted(maps.Keys(renamed)) {
		renamed[header].headers = append(renamed[header].headers, header)
	}
	return nil
}

// spelling drops only a header's case and spacing, so that "Price €" and "Price $" stay two.
func spelling(header string) string {
	return strings.ToLower(strings.Join(strings.Fields(norm.NFC.String(plain(header))), " "))
}

// find returns the input that a column names, or nil.
func (list inputs) find(column string) *input {
	if blank(column) {
		return nil
	}
	exact, folded := plain(column), fold(column)
	for _, names := range []func(*input) bool{
		func(in *input) bool { return in.headers != nil && slices.Contains(in.headers, spelling(column)) },
		func(in *input) bool { return in.headers == nil && in.fullName() == exact },
		func(in *input) bool { return in.headers == nil && folded != "" && slices.Contains(in.folded, folded) },
	} {
		if at := slices.IndexFunc(list, names); at >= 0 {
			return list[at]
		}
	}
	return nil
}

// named returns the inputs that these cells name.
func (list inputs) named(cells []string) inputs {
	var found inputs
	for _, cell := range cells {
		if in := list.find(cell); in != nil && !slices.Contains(found, in) {
			found = append(found, in)
		}
	}
	return found
}

// under returns the inputs that the columns of this header fill, and the list if that has one row for
// each item. A list that has a column of its own is given whole, as JSON.
func (list inputs) under(header []string) (filled inputs, lines *input) {
	named := list.named(header)
	at := slices.IndexFunc(named, isField)
	if at < 0 || slices.Contains(named, named[at].list) {
		return slices.DeleteFunc(slices.Clone(list), isField), nil
	}
	lines = named[at].list
	return slices.DeleteFunc(slices.Clone(list), func(in *input) bool { return in == lines }), lines
}

func isField(in *input) bool { return in.list != nil }

// fieldsOf returns the fields of a list's items.
func (list inputs) fieldsOf(in *input) inputs {
	return slices.DeleteFunc(slices.Clone(list), func(field *input) bool { return field.list != in })
}

// String names the columns that a header could have.
func (list inputs) String() string {
	var names []string
	for _, in := range list {
		if len(list.fieldsOf(in)) == 0 {
			names = append(names, in.fullName())
		}
	}
	return strings.Join(names, ", ")
}

// schema is the part of a JSON Schema that says which types a value may have.
type schema struct {
	Type                any
	Format              string
	Enum                []any
	AnyOf, OneOf, AllOf []schema
}

func (s schema) types() (types []string) {
	switch declared := s.Type.(type) {
	case string:
		return []string{declared}
	case []any:
		for _, name := range declared {
			text, _ := name.(string)
			types = append(types, text)
		}
		return types
	}
	for _, choice := range s.Enum {
		switch choice.(type) {
		case string:
			types = append(types, "string")
		case float64:
			types = append(types, "number")
		case bool:
			types = append(types, "boolean")
		}
	}
	for _, part := range slices.Concat(s.AnyOf, s.OneOf, s.AllOf) {
		types = append(types, part.types()...)
	}
	return types
}

// fold makes "Cost Centre " and cost_centre one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFC.String(name))
}
