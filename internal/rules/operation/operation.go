// Package operation reads a request into the operations that it asks for, and a
// reply into their outcomes. Applications that send everything to one address
// differ only in these. Each protocol has a file.
//
// Where servers could read a request in several ways, it gives every reading.
// It must never judge an operation, nor guess at a body that does not parse.
package operation

import (
	"cmp"
	"fmt"
	"mime"
	"slices"
	"strings"

	"belay/internal/rules/policy/fields"
)

// Protocol is the way in which a request names an operation.
type Protocol string

// The protocols. An operation with none is known by its method and path.
const (
	JSONRPC    Protocol = "JSON-RPC"
	XMLRPC     Protocol = "XML-RPC"
	GraphQL    Protocol = "GraphQL"
	OData      Protocol = "OData"
	SOAP       Protocol = "SOAP"
	FormAction Protocol = "form action" // a field of a form or a query, such as action
	JSONAction Protocol = "JSON action" // such a field in JSON, where it is as often mere data
)

// Effect is what the protocol itself says of an operation, whatever its name.
type Effect int

// The effects.
const (
	Unstated Effect = iota
	Reads           // a GraphQL query, or a GET in a batch
	Writes          // a mutation, or any other method in a batch
)

// maxName is the longest name of an operation, in bytes.
const maxName = 300

// Request is an HTTP request.
type Request struct {
	Path, Query string // as sent
	Header      map[string][]string
	Body        fields.Body // Read sets its ContentType and Labels
}

// Operation is one thing that a request asks for.
type Operation struct {
	Protocol Protocol
	// Names has the name, and then any other that a server may read in its place, as when a key is repeated.
	Names  []string
	Effect Effect
	// Command holds the verb where the name only says who is called, as in a bare "call".
	Command string
	// Hints are other parts of the request that may say what is done. They can only count against it.
	Hints []string
	// Query and Body are the operation's own, decoded, with numbers as they were written.
	Query, Body fields.Value
	// Part is the path of its place in a batch, such as requests[2], or "".
	Part string
	// Methods, Path and Resource are those of a request inside a batch. Resource is as written: Orders(4711).
	// A route in a query has Methods and Resource too.
	Methods        []string
	Path, Resource string

	id    string // what its reply is known by
	index int    // of its request in a batch
	group string // its change set, in a multipart batch
}

// Name returns the operation's name, or "" if it has none.
func (o Operation) Name() string {
	if len(o.Names) == 0 {
		return ""
	}
	return o.Names[0]
}

// Label is the name for a person to read, with the keys that Name leaves out.
func (o Operation) Label() string {
	if o.Resource != "" {
		return strings.Join(o.Methods, "|") + " " + o.Resource
	}
	return strings.Join(o.Names, "|")
}

// Fields lists the operation's own query and body.
func (o Operation) Fields() fields.Set { return fields.Of(o.Query, o.Body) }

// In reports whether the operation belongs to a share of its request's fields.
func (o Operation) In(share fields.Set) bool {
	return o.Part == "" || slices.ContainsFunc(share.Fields, func(f fields.Field) bool {
		rest, ok := strings.CutPrefix(f.Path, o.Part)
		return ok && !f.InQuery && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// Call is a request, decoded.
type Call struct {
	// Fields are those of the whole request. If they are unreadable, no operation has a name.
	Fields fields.Set
	// Operations has at least one. What no protocol accounts for is an operation with no name.
	Operations []Operation
	// Counters are the paths of the fields that only number the request, and say nothing of its content.
	Counters []string

	batch bool
}

// TooLarge returns the call as unreadable, for a caller that splits it into more than MaxOperations.
func (c Call) TooLarge() Call {
	set := c.Fields.Refused(errTooMany)
	return Call{Fields: set, Operations: []Operation{{Query: set.Query, Body: set.Body}}}
}

// message is a request while it is read.
type message struct {
	Request
	mediaType string
	params    map[string]string
	set       fields.Set
}

func (m *message) header(name string) []string { return headerValues(m.Header, name) }

func headerValues(header map[string][]string, name string) []string {
	var values []string
	for key, list := range header {
		if strings.EqualFold(key, name) {
			values = append(values, list...)
		}
	}
	return values
}

// labels are where an upload with no form around it names its file.
func (m *message) labels() string {
	labels := []string{m.Path, m.Query, strings.ReplaceAll(m.Query, "+", " ")}
	for name, values := range m.Header {
		if !strings.EqualFold(name, "Referer") && !strings.EqualFold(name, "Cookie") {
			labels = append(labels, values...)
		}
	}
	return fields.Unescape(strings.Join(labels, "\n"))
}

// pathHas reports whether a word of the request's path is one of those given.
func (m *message) pathHas(words ...string) bool {
	path := strings.ToLower(fields.Unescape(m.Path))
	return slices.ContainsFunc(fields.Words(path), func(word string) bool { return slices.Contains(words, word) })
}

// Read decodes a request. A body that claims a protocol and does not parse is unreadable.
func Read(r Request) Call {
	m := &message{Request: r}
	m.Body.ContentType = strings.Join(m.header("Content-Type"), ", ")
	m.mediaType, m.params, _ = mime.ParseMediaType(m.Body.ContentType)
	if m.Body.Incomplete {
		m.Body.Labels = m.labels()
	}
	m.set = fields.Parse(m.Query, m.Body)
	var call Call
	var err error
	if m.set.Unreadable == "" {
		call, err = m.read()
	}
	call.Fields = m.set
	if err := cmp.Or(err, checkNames(call.Operations)); err != nil {
		call.Fields = m.set.Refused(err)
	}
	if call.Fields.Unreadable != "" || !slices.ContainsFunc(call.Operations, Operation.named) {
		return Call{Fields: call.Fields, Operations: []Operation{m.unnamed(m.set.Body)}}
	}
	return call
}

func (m *message) unnamed(body fields.Value) Operation {
	return Operation{Query: m.set.Query, Body: body}
}

func (o Operation) named() bool { return len(o.Names) > 0 }

var errTooMany = fmt.Errorf("it is a batch of more than %d operations", fields.MaxOperations)

func checkNames(operations []Operation) error {
	if len(operations) > fields.MaxOperations {
		return errTooMany
	}
	for _, o := range operations {
		if len(o.Names) > fields.MaxOperations {
			return errTooMany
		}
		if slices.ContainsFunc(o.Names, func(name string) bool { return len(name) > maxName }) {
			return fmt.Errorf("an operation's name is longer than %d bytes", maxName)
		}
	}
	return nil
}

func (m *message) read() (Call, error) {
	var call Call
	var err error
	switch {
	case m.isMultipartBatch():
		call, err = m.readMultipartBatch()
	case m.set.Opaque:
		call, err = m.readText()
	case m.isJSONBatch():
		call, err = m.readJSONBatch()
	case m.set.Body.Kind == fields.List:
		call, err = m.readList()
	default:
		call.Operations, err = m.readObject(m.set.Body)
	}
	if err != nil {
		return Call{}, err
	}
	if slices.ContainsFunc(call.Operations, func(o Operation) bool { return o.Protocol == JSONRPC }) {
		call.Counters = append(call.Counters, "id")
	}
	call.Operations = m.withQuery(call.Operations)
	fromURL, err := m.mutationsInURL()
	call.Operations = append(call.Operations, fromURL...)
	return call, err
}

// readText reads a body that is neither JSON nor a form.
func (m *message) readText() (Call, error) {
	text := strings.TrimSpace(m.set.Body.Text)
	switch {
	case strings.HasPrefix(text, "<") || m.claimsSOAP():
		return m.readXML(text)
	case m.claimsJSONRPC(text):
		return Call{}, errJSONRPC
	}
	return Call{Operations: []Operation{m.unnamed(m.set.Body)}}, nil
}

// readList reads a JSON array, of which each item is a request of its own.
func (m *message) readList() (Call, error) {
	call := Call{batch: true}
	items := m.set.Body.Members
	if len(items) > fields.MaxOperations {
		return call, errTooMany
	}
	for i, item := range items {
		operations, err := m.readObject(item.Value)
		if err != nil {
			return call, err
		}
		for _, o := range operations {
			o.Part, o.index = fmt.Sprintf("[%d]", i), i
			call.Operations = append(call.Operations, o)
		}
		if len(call.Operations) > fields.MaxOperations {
			return call, errTooMany
		}
	}
	return call, nil
}

// readObject tries every protocol, since one body can be two at once.
func (m *message) readObject(body fields.Value) ([]Operation, error) {
	calls, callErr := m.readJSONRPC(body)
	selections, selectionErr := m.readGraphQL(body)
	actions, actionErr := m.readActions(body)
	operations := slices.Concat(calls, selections, actions)
	if len(operations) == 0 {
		operations = []Operation{m.unnamed(body)}
	}
	return operations, cmp.Or(callErr, selectionErr, actionErr)
}

// texts returns the distinct texts among values, less the empty one.
func texts(values []fields.Value) []string {
	var found []string
	for _, v := range values {
		if len(found) > fields.MaxOperations { // already too many for Read to accept
			break
		}
		if v.Kind == fields.Text && v.Text != "" && !slices.Contains(found, v.Text) {
			found = append(found, v.Text)
		}
	}
	return found
}

// hasOnly reports whether every member of an object has one of the names.
func hasOnly(object fields.Value, names ...string) bool {
	return !slices.ContainsFunc(object.Members, func(m fields.Member) bool { return !slices.Contains(names, m.Name) })
}

func lastSegment(path string) string {
	path = strings.TrimRight(path, "/")
	return fields.Unescape(path[strings.LastIndexByte(path, '/')+1:])
}
