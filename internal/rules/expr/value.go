package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"golang.org/x/text/unicode/norm"

	"belay/internal/op"
	"belay/internal/rules/policy/fields"
	"belay/internal/rules/redact"
)

// text composes accents, so that the two spellings of one are equal, and undoes what a form does to line ends.
func text(s string) types.String {
	return types.String(norm.NFC.String(strings.ReplaceAll(s, "\r\n", "\n")))
}

func number(spelled string) ref.Val {
	if n, err := strconv.ParseInt(spelled, 10, 64); err == nil {
		return types.Int(n)
	}
	if d, ok := parseDecimal(spelled); ok {
		return d
	}
	return types.NewErr("the number %s is too long", op.Clip(spelled, 20))
}

func list(items []ref.Val) ref.Val { return types.NewRefValList(types.DefaultTypeAdapter, items) }

func object(members map[ref.Val]ref.Val) ref.Val {
	return types.NewRefValMap(types.DefaultTypeAdapter, members)
}

// FromFields is a decoded query or body. A name that is repeated, even in another case, gives the
// list of all its values: servers differ on which one counts, so it equals none of them.
func FromFields(v fields.Value) Value {
	if v.Kind == fields.Absent {
		v.Kind = fields.Object
	}
	return Value{fromFields(v.Expanded())}
}

func fromFields(v fields.Value) ref.Val {
	switch v.Kind {
	case fields.Text:
		return text(v.Text)
	case fields.Upload:
		return Of(map[string]any{"name": v.File.Name, "size": v.File.Size, "sha256": v.File.SHA256}).val
	case fields.List:
		items := make([]ref.Val, len(v.Members))
		for i, m := range v.Members {
			items[i] = fromFields(m.Value)
		}
		return list(items)
	case fields.Object:
		return objectFromFields(v.Members)
	}
	switch v.Text {
	case "true", "false":
		return types.Bool(v.Text == "true")
	case "", "null":
		return types.NullValue
	}
	return number(v.Text)
}

func objectFromFields(members []fields.Member) ref.Val {
	alike := make(map[string][]ref.Val, len(members))
	for _, m := range members {
		name := fields.Fold(m.Name)
		alike[name] = append(alike[name], fromFields(m.Expanded()))
	}
	values := make(map[ref.Val]ref.Val, len(members))
	for _, m := range members {
		all := alike[fields.Fold(m.Name)]
		value := all[0]
		if len(all) > 1 {
			value = list(all)
		}
		values[types.String(m.Name)] = value
	}
	return object(values)
}

// FromJSON reads JSON with its numbers exact. What does not parse is null.
func FromJSON(data []byte) Value {
	var decoded any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return Value{types.NullValue}
	}
	return Of(decoded)
}

// Of converts what encoding/json decodes with UseNumber. It may also hold ints and Values.
func Of(native any) Value {
	switch v := native.(type) {
	case Value:
		return v
	case string:
		return Value{text(v)}
	case json.Number:
		return Value{number(string(v))}
	case []any:
		items := make([]ref.Val, len(v))
		for i, item := range v {
			items[i] = Of(item).val
		}
		return Value{list(items)}
	case map[string]any:
		members := make(map[ref.Val]ref.Val, len(v))
		for name, member := range v {
			members[types.String(name)] = Of(member).val
		}
		return Value{object(members)}
	}
	return Value{types.DefaultTypeAdapter.NativeToValue(native)}
}

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.val == types.NullValue }

// Native is the value in encoding/json's types, with numbers as json.Number.
func (v Value) Native() any { return native(v.val, false) }

func native(val ref.Val, masked bool) any {
	if d, ok := asDecimal(val); ok {
		return json.Number(d.String())
	}
	switch val := val.(type) {
	case types.Null:
		return nil
	case types.Bool:
		return bool(val)
	case traits.Lister:
		items := []any{}
		every(val, func(_ int, item ref.Val) bool {
			items = append(items, native(item, masked))
			return true
		})
		return items
	case traits.Mapper:
		members := map[string]any{}
		every(val, func(_ int, key ref.Val) bool {
			name := fmt.Sprint(key.Value())
			members[name] = native(val.Get(key), masked)
			if masked && fields.Sensitive(name) {
				members[name] = redact.Mask
			}
			return true
		})
		return members
	}
	return fmt.Sprint(val.Value())
}

func asJSON(native any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(native) // it holds only JSON's own types
	return strings.TrimSpace(out.String())
}

// brief is the value for a message. It is cut short only after redaction could have seen a secret whole.
func (v Value) brief() string { return op.Printable(op.Clip(asJSON(native(v.val, true)), 1000)) }

func cell(native any) string {
	switch v := native.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	return asJSON(native)
}

// Shown is what the expression's value looks like to an approver. A list of objects is a table,
// whose columns are in the order in which the expression names them.
func (e *Expr) Shown(label string, v Value) op.Shown {
	value := native(v.val, true)
	items, _ := value.([]any)
	shown := op.Shown{Label: label}
	for _, item := range items {
		row, isObject := item.(map[string]any)
		if !isObject {
			return op.Shown{Label: label, Value: cell(value)}
		}
		for column := range row {
			if !slices.Contains(shown.Columns, column) {
				shown.Columns = append(shown.Columns, column)
			}
		}
	}
	if len(shown.Columns) == 0 {
		return op.Shown{Label: label, Value: cell(value)}
	}
	place := func(column string) int {
		return max(strings.Index(e.Source, `"`+column+`"`), strings.Index(e.Source, "'"+column+"'"))
	}
	slices.SortFunc(shown.Columns, func(a, b string) int { return cmp.Or(place(a)-place(b), strings.Compare(a, b)) })
	for _, item := range items {
		row := make([]string, len(shown.Columns))
		for i, column := range shown.Columns {
			row[i] = cell(item.(map[string]any)[column])
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}
