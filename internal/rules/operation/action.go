package operation

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// actionNames returns the values of the fields that say what a form is for.
func actionNames(object fields.Value) []string {
	var values []fields.Value
	for name := range strings.FieldsSeq("action _action __EVENTTARGET op operation cmd command do intent descriptor") {
		values = append(values, object.All(name)...)
	}
	var names []string
	for _, name := range texts(values) {
		if len(name) <= maxName { // anything longer is content
			names = append(names, dispatched(name, object.All("params"))...)
		}
	}
	return names
}

func (m *message) actionProtocol() Protocol {
	isForm := m.mediaType == "application/x-www-form-urlencoded" || m.mediaType == "multipart/form-data"
	if isForm || m.set.Body.Kind == fields.Absent {
		return FormAction
	}
	return JSONAction
}

// readActions reads the action that a body names, and each of a list of actions.
func (m *message) readActions(body fields.Value) ([]Operation, error) {
	var operations []Operation
	if names := actionNames(body); len(names) > 0 {
		o := Operation{Protocol: m.actionProtocol(), Names: names, Query: m.set.Query, Body: body}
		// A postback's argument such as Page$2 or Delete$0 says what its target is to do.
		for _, argument := range texts(body.All("__EVENTARGUMENT")) {
			command, _, hasValue := strings.Cut(argument, "$")
			o.Hints = append(o.Hints, command)
			if hasValue {
				o.Command = command
			}
		}
		operations = append(operations, o)
	}
	for path, list := range actionLists(body) {
		if len(list.Members) > fields.MaxOperations {
			return nil, errTooMany
		}
		for i, item := range list.Members {
			o := Operation{Names: actionNames(item.Value), Part: fmt.Sprintf("%s[%d]", path, i)}
			o.Query, o.Body = m.set.Query, item.Value
			if o.named() {
				o.Protocol = m.actionProtocol()
			}
			operations = append(operations, o)
		}
		if len(operations) > fields.MaxOperations {
			return nil, errTooMany
		}
	}
	return operations, nil
}

// actionLists yields each list called actions that names one, in the body or in one of its members.
func actionLists(body fields.Value) iter.Seq2[string, fields.Value] {
	namesOne := func(item fields.Member) bool { return len(actionNames(item.Value)) > 0 }
	return func(yield func(string, fields.Value) bool) {
		holders := []fields.Member{{Value: body}}
		for _, m := range body.Members {
			if m.Kind == fields.Object || strings.Contains(m.Text, `"actions"`) {
				holders = append(holders, fields.Member{Name: m.Name + ".", Value: m.Expanded()})
			}
		}
		for _, holder := range holders {
			for _, m := range holder.Members {
				isList := m.Name == "actions" && m.Kind == fields.List && slices.ContainsFunc(m.Members, namesOne)
				if isList && !yield(holder.Name+m.Name, m.Value) {
					return
				}
			}
		}
	}
}

// withQuery adds the action that the URL names. It is the name of an operation
// that has none, another reading of a form's, and a hint about any other.
func (m *message) withQuery(operations []Operation) []Operation {
	names := slices.Concat(actionNames(m.set.Query), texts(m.set.Query.All("method")))
	if len(names) == 0 {
		return operations
	}
	for i := range operations {
		o := &operations[i]
		switch o.Protocol {
		case "":
			o.Protocol, o.Names = FormAction, names
		case FormAction, JSONAction:
			for _, name := range names {
				if !slices.Contains(o.Names, name) {
					o.Names = append(slices.Clip(o.Names), name)
				}
			}
		default:
			o.Hints = slices.Concat(o.Hints, names)
		}
	}
	return operations
}
