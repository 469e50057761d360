package session

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"belay/internal/browser"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// maxFormFields bounds the fields of one form call.
const maxFormFields = 100

// formField is one field of a form call.
type formField struct {
	label  string
	target string
	values []string // several for a list that takes them
	secret bool     // its value names a stored secret
	given  []string // the arguments that it came from

	verb string
	args op.Args
}

// parseForm reads a form call's fields, those that take secrets last.
func parseForm(args op.Args) (fields []*formField, err error) {
	for _, name := range []string{"field", "secret"} {
		for i, given := range args.Strings(name) {
			label, value, ok := locator.CutField(given)
			if !ok { // it is not quoted: it may be a password
				return nil, op.Invalid("bad_argument", "%s %d of form is not LABEL=VALUE", name, i+1).
					WithHint(`Quote each whole, as in 'Unit Price=12.50'`)
			}
			field := &formField{
				label: strings.TrimSpace(label), target: locator.Field(label).String(), secret: name == "secret",
			}
			if last := len(fields) - 1; last >= 0 && fields[last].target == field.target && !field.secret {
				field = fields[last]
			} else {
				fields = append(fields, field)
			}
			field.values, field.given = append(field.values, value), append(field.given, given)
		}
	}
	switch {
	case len(fields) == 0 && !args.Has("submit") && !hasExpectations(args):
		return nil, op.Invalid("missing_argument", "form needs LABEL=VALUE").
			WithHint("For example: belay form Quantity=2 'Ship by=Air' Urgent=yes")
	case len(fields) > maxFormFields:
		return nil, op.Invalid("bad_argument", "form takes at most %d fields", maxFormFields).
			WithHint("Split it into several")
	case args.Has("submit"):
		_, err = locator.Parse(args.String("submit"))
	}
	return fields, err
}

// planForm finds each field and chooses its action, without changing the page.
func (st *step) planForm(ctx context.Context, fields []*formField) (planned []*formField, err error) {
	var faults []*op.Error
	found := map[int64]string{}
	for _, field := range fields {
		element, kind, err := st.findField(ctx, field, len(faults) == 0)
		if err == nil {
			if other, twice := found[element.Key]; twice {
				err = op.Invalid("bad_argument", "%s and %s both name %s", op.Quote(other), op.Quote(field.label),
					element.Label()).WithHint("Give it once")
			}
			found[element.Key] = field.label
		}
		if err == nil {
			var actions []*formField
			actions, err = field.actions(element, kind)
			planned = append(planned, actions...)
		}
		if err != nil {
			faults = append(faults, op.AsError(err))
		}
	}
	if len(faults) == 0 {
		return planned, nil
	}
	all := *faults[0]
	for _, other := range faults[1:] {
		if other.Message != faults[0].Message {
			all.Message += "; " + other.Message
		}
	}
	all.Message += ". No field was changed"
	return nil, &all
}

// findField waits for a field that the page may still be drawing, if patient.
func (st *step) findField(
	ctx context.Context, field *formField, patient bool,
) (element *browser.Element, kind browser.FieldKind, err error) {
	if patient {
		element, err = st.resolve(ctx, field.target)
	} else {
		element, err = st.tab.Locate(ctx, locator.Field(field.label))
	}
	if op.HasCode(err, op.CodeAmbiguous) {
		if only := st.onlyTaker(ctx, field); only != nil {
			element, err = only, nil
			field.target = "@e" + strconv.Itoa(only.Ref)
		}
	}
	if err == nil {
		kind, err = element.Kind(ctx)
	}
	if cause, ok := errors.AsType[*op.Error](err); ok && cause.Code == op.CodeNoMatch {
		err = cause.WithHint("A field that only an earlier one brings up needs a second call")
	}
	return element, kind, err
}

// onlyTaker is the one match of a field's label whose kind can take its value, or nil.
func (st *step) onlyTaker(ctx context.Context, field *formField) (only *browser.Element) {
	matches, err := st.tab.Match(ctx, locator.Field(field.label), false)
	if err != nil || matches.Count > len(matches.Elements) {
		return nil
	}
	for _, element := range matches.Elements {
		kind, err := element.Kind(ctx)
		if err != nil {
			return nil
		}
		trial := *field
		if _, err := trial.actions(element, kind); err != nil || field.secret && kind == browser.ToggleField {
			continue
		}
		if only != nil {
			return nil
		}
		only = element
	}
	return only
}

// actions are the steps that give a field its values.
func (f *formField) actions(element *browser.Element, kind browser.FieldKind) ([]*formField, error) {
	f.args = op.Args{"target": f.target}
	switch {
	case len(f.values) > 1 && kind != browser.ListField && kind != browser.CheckboxGroup:
		return nil, op.Invalid("bad_argument", "%s takes one value, and was given %d", element.Label(), len(f.values)).
			WithHint("Give it once")
	case f.secret:
		f.verb, f.args["secret"] = "fill", f.values[0]
	case kind == browser.TextField, kind == browser.ListField && f.values[0] == "" && len(element.Options) == 0:
		f.verb, f.args["text"] = "fill", f.values[0]
	case kind == browser.ListField:
		f.verb, f.args["option"] = "select", f.values
	case kind == browser.ToggleField:
		if f.verb = toggleVerb(f.values[0]); f.verb == "" {
			return nil, op.Invalid("bad_argument", "%s takes yes or no, not %s", element.Label(),
				op.Quote(op.Clip(f.values[0], 40))).WithHint("Write it as %s", op.Quote(f.label+"=yes"))
		}
	default:
		var actions []*formField
		for i, value := range f.values {
			member := f.target + " > " + string(kind) + " " + locator.Quote(value)
			actions = append(actions,
				&formField{label: f.label, given: f.given[i : i+1], verb: "check", args: op.Args{"target": member}})
		}
		return actions, nil
	}
	return []*formField{f}, nil
}

func toggleVerb(value string) string {
	switch value = strings.ToLower(strings.TrimSpace(value)); {
	case slices.Contains([]string{"yes", "true", "on", "1", "checked"}, value):
		return "check"
	case slices.Contains([]string{"no", "false", "off", "0", "unchecked"}, value):
		return "uncheck"
	}
	return ""
}
