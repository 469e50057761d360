package rows

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"belay/internal/rules/task"
	"belay/internal/rules/yamlfile"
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

type input struct {
	*task.Input
	folded  string
	kind    kind
	choices []string // the texts in its enum
}

type inputs []*input

func inputsOf(t *task.Task) inputs {
	var list inputs
	for i := range t.Inputs {
		in := &input{Input: &t.Inputs[i], folded: fold(t.Inputs[i].Name)}
		var s schema
		_ = json.Unmarshal(
			in.JSON, &s,
		) // task.Parse has checked it; a part that is only true or false says nothing of types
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
		list = append(list, in)
	}
	return list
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

// find returns the input that a column names, or nil.
func (list inputs) find(column string) *input {
	at := slices.IndexFunc(list, func(in *input) bool { return in.Name == plain(column) })
	if folded := fold(column); at < 0 && folded != "" {
		at = slices.IndexFunc(list, func(in *input) bool { return in.folded == folded })
	}
	if at < 0 {
		return nil
	}
	return list[at]
}

// named counts the inputs that these cells name.
func (list inputs) named(cells []string) int {
	found := map[*input]bool{}
	for _, cell := range cells {
		if in := list.find(cell); in != nil {
			found[in] = true
		}
	}
	return len(found)
}

func (list inputs) String() string {
	names := make([]string, len(list))
	for i, in := range list {
		names[i] = in.Name
	}
	return strings.Join(names, ", ")
}

// columns gives each kept name its input, as an empty cell. A column that is no input is
// harmless only while every input has one: otherwise it may be that input under another
// name, and its values would give way to the default.
func (f *File) columns(row int, names []string, kept []int, wrong *faults) (columns []Cell, ok bool) {
	columns, before := make([]Cell, len(names)), wrong.count
	taken := map[*input]string{}
	var unused []string
	for _, at := range kept {
		name := names[at]
		in := f.inputs.find(name)
		columns[at] = Cell{Column: name, input: in}
		switch other, twice := taken[in]; {
		case twice:
			wrong.cell(row, name, "the column %s is the input %s already; delete or rename one", shown(other), in.Name)
		case in != nil:
			taken[in] = name
		case !blank(name):
			unused = append(unused, name)
		}
	}
	for _, in := range f.inputs {
		switch _, has := taken[in]; {
		case has, in.Optional() && len(unused) == 0:
		case len(unused) == 0:
			wrong.row(row, "no column is named %s, which the task needs", in.Name)
		case in.Optional():
			wrong.cell(row, yamlfile.Nearest(in.Name, unused),
				"it is no input, and the input %s has no column; rename it, or add an empty %s to take the default",
				in.Name, in.Name)
		default:
			wrong.row(row, "no column is named %s, which the task needs; the nearest is %s", in.Name,
				shown(yamlfile.Nearest(in.Name, unused)))
		}
	}
	for _, name := range unused {
		if len(f.Unused) < MaxColumns && !slices.Contains(f.Unused, name) {
			f.Unused = append(f.Unused, name)
		}
	}
	return columns, wrong.count == before
}
