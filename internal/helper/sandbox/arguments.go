package sandbox

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dop251/goja"

	"belay/internal/op"
	"belay/internal/rules/locator"
)

// IsTarget reports whether a parameter names an element, and so may be given as an object.
func IsTarget(p op.Param) bool { return p.Name == "target" || strings.Contains(p.Value, "TARGET") }

// IsFields reports whether a parameter pairs labels with values, and so may be given as an object.
func IsFields(p op.Param) bool { return strings.HasPrefix(p.Value, "LABEL=") }

// fieldsOf spells an object's entries as LABEL=VALUE, in the order of labels. An array is several options.
func fieldsOf(object map[string]any, labels []string) (fields []string) {
	for _, label := range labels {
		values, isList := object[label].([]any)
		if !isList && object[label] != nil {
			values = []any{object[label]}
		}
		for _, value := range values {
			text, isText := value.(string)
			if !isText {
				text = string(must(json.Marshal(value)))
			}
			fields = append(fields, locator.JoinField(label, text))
		}
	}
	return fields
}

// OptionName is how code spells a parameter: expectText for expect_text.
func OptionName(p op.Param) string {
	words := strings.Split(p.Name, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
	}
	return strings.Join(words, "")
}

func parameterName(option string) string {
	var name strings.Builder
	for _, r := range option {
		if unicode.IsUpper(r) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

// callFor reads a function's arguments: the operation's positional ones, and then an object of options.
func (c *child) callFor(spec op.Spec, values []goja.Value) (op.Call, error) {
	call := op.Call{Op: spec.Name, Args: op.Args{}}
	positionals := spec.Positionals()
	for i, given := range values {
		value, err := c.plain(given)
		if err != nil {
			return call, err
		}
		options, isObject := value.(map[string]any)
		switch {
		case isObject && i < len(positionals) && IsFields(positionals[i]):
			call.Args[positionals[i].Name] = fieldsOf(options, given.ToObject(c.vm).Keys())
		case isObject && i == len(values)-1 && (i >= len(positionals) || !takesObject(spec, positionals[i], options)):
			for name, option := range options {
				call.Args[parameterName(name)] = option
			}
		case i < len(positionals):
			call.Args[positionals[i].Name] = value
		case value != nil:
			return call, op.Invalid("bad_argument", "%s takes %s and then an object of options", spec.Name,
				op.Count(len(positionals), "argument"))
		}
	}
	if limit := call.Args["timeout"]; limit != nil {
		call.Timeout = duration(limit)
		if call.Timeout <= 0 {
			return call, op.Invalid("bad_argument", `timeout must be milliseconds, or text such as "5s"`)
		}
	}
	delete(call.Args, "timeout")
	for _, p := range spec.Params {
		if object, ok := call.Args[p.Name].(map[string]any); ok && IsFields(p) {
			call.Args[p.Name] = fieldsOf(object, slices.Sorted(maps.Keys(object)))
		} else if ok && IsTarget(p) {
			steps, err := targetOf(object)
			if err != nil {
				return call, err
			}
			call.Args[p.Name] = steps.String()
		}
	}
	return call, nil
}

// plain is a value as JSON would decode it. An element of the document becomes its ref.
func (c *child) plain(value goja.Value) (plain any, err error) {
	if object, ok := value.(*goja.Object); ok {
		if _, isFunction := goja.AssertFunction(object); isFunction {
			return object.String(), nil
		}
		if node := c.viewOf(object); node != nil {
			return node.read("#ref", nil).Data, nil
		}
	}
	data, err := c.toJSON(value)
	if _, ours := err.(*op.Error); err != nil && !ours { //nolint:errorlint // toJSON wraps nothing
		panic(err)
	}
	if data != nil {
		err = json.Unmarshal(data, &plain)
	}
	return plain, err
}

// takesObject tells click({role: "button"}) from snapshot({find: "x"}).
func takesObject(spec op.Spec, p op.Param, object map[string]any) bool {
	if p.Type == op.Pairs || !IsTarget(p) {
		return p.Type == op.Pairs
	}
	for key := range object {
		isOption := slices.ContainsFunc(spec.Params, func(p op.Param) bool { return p.Name == parameterName(key) })
		if !isOption && slices.Contains(targetKeys(), key) {
			return true
		}
	}
	return p.Required
}

func duration(value any) time.Duration {
	if ms, ok := value.(float64); ok {
		return time.Duration(min(ms, 1e9) * float64(time.Millisecond))
	}
	text, _ := value.(string)
	limit, _ := time.ParseDuration(text)
	return limit
}

func targetKeys() []string {
	return []string{
		"role",
		"name",
		"exact",
		"in",
		locator.ByLabel,
		locator.ByField,
		locator.ByText,
		locator.ByPlaceholder,
		locator.ByTestID,
		locator.ByCSS,
	}
}

// targetOf reads a target that was given as an object. Its texts never pass through locator syntax.
func targetOf(target any) (steps locator.Locator, err error) {
	object, ok := target.(map[string]any)
	if !ok {
		text, _ := target.(string)
		return locator.Parse(text)
	}
	bad := func(problem string) error {
		return op.Invalid("bad_target", "%s", problem).
			WithHint(`Write it as {role: "button", name: "Save", in: {role: "row", name: "Alice"}}`)
	}
	if object["in"] != nil {
		steps, err = targetOf(object["in"])
		if err != nil {
			return nil, err
		}
	}
	step := locator.Step{Exact: object["exact"] == true}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		text, isText := object[key].(string)
		if number, isNumber := object[key].(float64); isNumber {
			text, isText = string(must(json.Marshal(number))), true
		}
		switch {
		case !slices.Contains(targetKeys(), key):
			return nil, bad("a target has no " + op.Quote(key))
		case key == "in" || key == "exact":
		case !isText:
			return nil, bad("a target's " + key + " must be text")
		case key == "name":
			step.Value, step.Named = text, true
		case step.By != "" || key != "role" && object["name"] != nil:
			return nil, bad("a target takes a role and a name, or one of label, field, text, placeholder, testid, css")
		case key == "role" && !slices.Contains(locator.Roles(), text):
			return nil, bad(op.Quote(text) + " is not a role")
		case key == "role":
			step.By, step.Role = locator.ByRole, text
		default:
			step.By, step.Value, step.Named = key, text, true
		}
	}
	if step.By == "" {
		return nil, bad("a target needs a role")
	}
	step.Exact = step.Exact && step.Named
	return append(steps, step), nil
}
