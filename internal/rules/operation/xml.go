package operation

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"belay/internal/rules/policy/fields"
)

var errXML = errors.New("it is not valid XML")

// element is an XML element, known by its local name.
type element struct {
	name       string
	attributes []xml.Attr
	text       []byte
	children   []*element
}

func (e *element) all(name string) []*element {
	var found []*element
	for _, child := range e.children {
		if child.name == name {
			found = append(found, child)
		}
	}
	return found
}

// find follows a path of first children, and returns an empty element where there is none.
func (e *element) find(path ...string) *element {
	for _, name := range path {
		found := e.all(name)
		if len(found) == 0 {
			return &element{}
		}
		e = found[0]
	}
	return e
}

// parseXML refuses a DOCTYPE, whose entities could make the server read other text than the approver does.
func parseXML(text string, maxElements int) (*element, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = charset.NewReaderLabel
	open := []*element{{}}
	for count := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(open[0].children) == 1 {
			return open[0].children[0], nil
		}
		if err != nil {
			return nil, errXML
		}
		parent := open[len(open)-1]
		switch token := token.(type) {
		case xml.StartElement:
			e := &element{name: token.Name.Local, attributes: token.Attr}
			parent.children = append(parent.children, e)
			open = append(open, e)
			count += 1 + len(token.Attr)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.text = append(parent.text, token...)
		case xml.Directive:
			return nil, errXML
		}
		// XML-RPC takes three elements for each level of a value.
		if len(open) > 3*fields.MaxDepth {
			return nil, fields.ErrTooDeep
		}
		if count > maxElements {
			return nil, fields.ErrTooMany
		}
	}
}

// value is the element's content. Attributes are members, and so is text beside them. Repeated children make a list.
func (e *element) value() fields.Value {
	object := fields.Value{Kind: fields.Object}
	for _, a := range e.attributes {
		isSyntax := a.Name.Space == "xmlns" || a.Name.Local == "xmlns" || strings.Contains(a.Name.Space, "XMLSchema")
		if !isSyntax {
			object.Add(a.Name.Local, fields.String(a.Value))
		}
	}
	if len(object.Members)+len(e.children) == 0 {
		return fields.String(string(e.text))
	}
	var names []string
	byName := map[string][]fields.Member{}
	for _, child := range e.children {
		if byName[child.name] == nil {
			names = append(names, child.name)
		}
		byName[child.name] = append(byName[child.name], fields.Member{Value: child.value()})
	}
	for _, name := range names {
		if items := byName[name]; len(items) > 1 {
			object.Add(name, fields.Value{Kind: fields.List, Members: items})
		} else {
			object.Add(name, items[0].Value)
		}
	}
	if text := strings.TrimSpace(string(e.text)); text != "" {
		object.Add("text", fields.String(text))
	}
	return object
}

// readXML reads XML-RPC and SOAP. Any other document is decoded, so that its secrets are masked by name.
func (m *message) readXML(text string) (Call, error) {
	_, rest, closed := strings.Cut(text, "?>")
	if closed && strings.HasPrefix(text, "<?xml") && m.params["charset"] != "" {
		text = rest // the header's charset outranks the document's, and has been applied
	}
	root, err := parseXML(text, 5*fields.MaxFields)
	claimed := m.claimsSOAP() || strings.Contains(text, "<methodCall") || strings.Contains(text, "Envelope")
	switch {
	case err != nil && claimed:
		return Call{}, err
	case err != nil:
	case root.name == "methodCall":
		return m.readXMLRPC(root)
	case root.name == "Envelope" || m.claimsSOAP():
		return m.readSOAP(root)
	case strings.HasSuffix(m.mediaType, "xml"):
		decoded := m.set.Decoded(fields.Value{Kind: fields.Object}.With(root.name, root.value()), false)
		if decoded.Unreadable == "" {
			m.set = decoded
		}
	}
	return Call{Operations: []Operation{m.unnamed(m.set.Body)}}, nil
}

// xml returns the root of a reply, or an empty element if it is not XML.
func (r *replyReader) xml() *element {
	if r.root != nil {
		return r.root
	}
	root, err := parseXML(string(r.Body), MaxReply)
	if err != nil {
		root = &element{}
	}
	r.root = root
	return root
}
