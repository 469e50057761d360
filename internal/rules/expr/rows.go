package expr

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"belay/internal/rules/policy/fields"
)

// maxColumns bounds the work of rows(), which CEL counts as one operation.
const maxColumns = 50

// rows reads a form's flat fields as a list of objects. Each column has the name of its fields, with * where
// the line's number stands. A name with no * is one that is sent once for each line.
func rows(formVal, columnsVal ref.Val) ref.Val {
	form, isForm := formVal.(traits.Mapper)
	columns, areColumns := columnsVal.(traits.Mapper)
	if !isForm || !areColumns || columns.Size().(types.Int) > maxColumns {
		return types.NewErr(`rows needs a form and up to %d columns, such as {"qty": "lines[*][qty]"}`, maxColumns)
	}
	lines := map[string]map[ref.Val]ref.Val{}
	for names := columns.Iterator(); names.HasNext() == types.True; {
		column := names.Next()
		pattern, isText := columns.Get(column).(types.String)
		if !isText {
			return types.NewErr("the column %s needs a field's name", Value{column}.brief())
		}
		for number, value := range cells(form, string(pattern)) {
			if lines[number] == nil {
				lines[number] = map[ref.Val]ref.Val{}
			}
			lines[number][column] = value
		}
	}
	var filled []ref.Val
	for _, number := range slices.SortedFunc(maps.Keys(lines), CompareLineNumbers) {
		isFilled := func(value ref.Val) bool { return value != types.String("") }
		if slices.ContainsFunc(slices.Collect(maps.Values(lines[number])), isFilled) {
			filled = append(filled, object(lines[number]))
		}
	}
	return list(filled)
}

// CompareLineNumbers puts 9 before 10.
func CompareLineNumbers(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// cells gives a column's values by line. Any text counts as a line's number, and a name
// counts in any case, so that no line which a server would read goes unseen.
func cells(form traits.Mapper, pattern string) map[string]ref.Val {
	found := map[string]ref.Val{}
	before, after, isNumbered := strings.Cut(fields.Fold(pattern), "*")
	every(form, func(_ int, name ref.Val) bool {
		text, _ := name.(types.String)
		rest, starts := strings.CutPrefix(fields.Fold(string(text)), before)
		number, ends := strings.CutSuffix(rest, after)
		switch {
		case starts && ends && isNumbered:
			found[number] = form.Get(name)
		case starts && rest == "":
			values, isRepeated := form.Get(name).(traits.Lister)
			if !isRepeated {
				values = types.NewRefValList(types.DefaultTypeAdapter, []ref.Val{form.Get(name)})
			}
			every(values, func(i int, value ref.Val) bool {
				found[strconv.Itoa(i)] = value
				return true
			})
		}
		return true
	})
	return found
}
