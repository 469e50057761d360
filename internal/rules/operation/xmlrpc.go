package operation

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// multicall is the method that carries a batch.
const multicall = "system.multicall"

var errXMLRPC = errors.New("it is not valid XML-RPC")

// readXMLRPC gives a call the fields that it would have in JSON-RPC: method and params.
func (m *message) readXMLRPC(root *element) (Call, error) {
	methods := root.all("methodName")
	name := strings.TrimSpace(string(root.find("methodName").text))
	if len(methods) != 1 || name == "" || len(methods[0].children) > 0 || len(root.all("params")) > 1 {
		return Call{}, errXMLRPC
	}
	params := fields.Value{Kind: fields.List}
	for _, param := range root.find("params").children {
		value, err := rpcValue(param.children)
		if err != nil {
			return Call{}, err
		}
		params.Add("", value)
	}
	m.set = m.set.Decoded(rpcBody(name, params), false)
	if name != multicall {
		o := Operation{Protocol: XMLRPC, Names: []string{name}, Query: m.set.Query, Body: m.set.Body}
		return Call{Operations: []Operation{o}}, nil
	}
	if len(params.Members) != 1 || params.Members[0].Kind != fields.List {
		return Call{}, errXMLRPC
	}
	call := Call{batch: true}
	for i, item := range params.Members[0].Members {
		names := texts(item.All("methodName"))
		if len(names) == 0 || len(item.All("params")) > 1 {
			return Call{}, errXMLRPC
		}
		call.Operations = append(call.Operations, Operation{
			Protocol: XMLRPC, Names: names, Part: fmt.Sprintf("params[0][%d]", i), index: i,
			Query: m.set.Query, Body: rpcBody(names[0], item.Get("params")),
		})
		if i == fields.MaxOperations {
			return Call{}, errTooMany
		}
	}
	return call, nil
}

func rpcBody(method string, params fields.Value) fields.Value {
	return fields.Value{Kind: fields.Object}.With("method", fields.String(method)).With("params", params)
}

// rpcValue reads what must be exactly one value element.
func rpcValue(elements []*element) (fields.Value, error) {
	if len(elements) != 1 || elements[0].name != "value" || len(elements[0].children) > 1 {
		return fields.Value{}, errXMLRPC
	}
	if len(elements[0].children) == 0 {
		return fields.String(string(elements[0].text)), nil
	}
	typed := elements[0].children[0]
	text := strings.TrimSpace(string(typed.text))
	_, isNumber := fields.Number(text)
	switch {
	case typed.name == "struct":
		return rpcStruct(typed)
	case typed.name == "array":
		return rpcArray(typed)
	case len(typed.children) > 0:
		return fields.Value{}, errXMLRPC
	case typed.name == "nil":
		return fields.Value{Kind: fields.Literal, Text: "null"}, nil
	case typed.name == "boolean" && (text == "0" || text == "1"):
		return fields.Value{Kind: fields.Literal, Text: fmt.Sprint(text == "1")}, nil
	case isNumber && slices.Contains([]string{"int", "i4", "i8", "double", "bigdecimal"}, typed.name):
		return fields.Value{Kind: fields.Literal, Text: strings.TrimPrefix(text, "+")}, nil
	case typed.name == "base64": // in one piece, where a secret can be found
		return fields.String(strings.Join(strings.Fields(text), "")), nil
	}
	return fields.String(string(typed.text)), nil
}

func rpcStruct(e *element) (fields.Value, error) {
	object := fields.Value{Kind: fields.Object}
	for _, member := range e.children {
		value, err := rpcValue(member.all("value"))
		if err != nil || len(member.all("name")) != 1 {
			return object, errXMLRPC
		}
		object.Add(string(member.find("name").text), value)
	}
	return object, nil
}

func rpcArray(e *element) (fields.Value, error) {
	list := fields.Value{Kind: fields.List}
	for _, data := range e.children {
		for _, item := range data.children {
			value, err := rpcValue([]*element{item})
			if err != nil {
				return list, err
			}
			list.Add("", value)
		}
	}
	return list, nil
}

func (r *replyReader) xmlRPC(o Operation) Outcome {
	outcome := r.whole
	root := r.xml()
	values := root.find("fault").children
	failed := len(root.all("fault")) > 0
	// In a batch, a result comes in an array of one, and a fault as a struct.
	results := root.find("params", "param", "value", "array", "data").children
	if r.call.batch && !failed && o.index < len(results) {
		values = results[o.index : o.index+1]
		failed = len(values[0].all("struct")) > 0
	}
	if failed {
		fault, _ := rpcValue(values) // a malformed fault is a fault with no message
		outcome.Error, outcome.Refused = tidy(fault.Get("faultString").Text), true
	}
	return outcome
}
