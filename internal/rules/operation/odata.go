package operation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"belay/internal/rules/policy/fields"
)

var errBatch = errors.New("it is not a valid batch")

func (m *message) atBatch() bool { return lastSegment(m.Path) == "$batch" }

func (m *message) isMultipartBatch() bool {
	holdsRequests := m.mediaType == "multipart/mixed" && strings.Contains(m.set.Body.Text, "application/http")
	return m.set.Opaque && (m.atBatch() || holdsRequests)
}

// isJSONBatch also knows the batches that other APIs have modelled on OData's.
func (m *message) isJSONBatch() bool {
	requests := m.set.Body.Get("requests")
	holdsRequests := requests.Kind == fields.List && len(requests.Members) > 0 && requests.Members[0].Has("method")
	return m.atBatch() || holdsRequests && m.pathHas("batch")
}

// readMultipartBatch gives the batch the fields that it would have in JSON.
func (m *message) readMultipartBatch() (Call, error) {
	parts, err := splitBatch(m.Body.ContentType, m.set.Body.Text, "")
	if err != nil {
		return Call{}, err
	}
	requests := fields.Value{Kind: fields.List}
	for _, part := range parts {
		request, err := part.request()
		if err != nil {
			return Call{}, err
		}
		requests.Add("", request)
	}
	m.set = m.set.Decoded(fields.Value{Kind: fields.Object}.With("requests", requests), true)
	call, err := m.readRequests(requests)
	for i := range call.Operations {
		call.Operations[i].group = parts[i].group
	}
	return call, err
}

func (p httpPart) request() (fields.Value, error) {
	method, rest, _ := strings.Cut(p.line, " ")
	end := strings.LastIndex(rest, " HTTP/")
	if end < 0 {
		return fields.Value{}, errBatch
	}
	request := fields.Value{Kind: fields.Object}
	request.Add("method", fields.String(method))
	request.Add("url", fields.String(rest[:end]))
	if p.id != "" {
		request.Add("id", fields.String(p.id))
	}
	if strings.TrimSpace(p.body) != "" {
		body := fields.Body{ContentType: strings.Join(p.header.Values("Content-Type"), ", "), Data: []byte(p.body)}
		set := fields.Parse("", body)
		if set.Unreadable != "" {
			return request, errors.New("in one of its parts, " + set.Unreadable)
		}
		request.Add("body", set.Body)
	}
	if len(p.header) > 0 {
		request.Add("headers", p.headerValue())
	}
	return request, nil
}

func (m *message) readJSONBatch() (Call, error) {
	requests := m.set.Body.All("requests")
	if len(requests) != 1 || requests[0].Kind != fields.List {
		return Call{}, errBatch
	}
	call, err := m.readRequests(requests[0])
	if !m.atBatch() && !hasOnly(m.set.Body, "requests", "validation") {
		call.Operations = append(call.Operations, m.unnamed(m.set.Body))
	}
	return call, err
}

func (m *message) readRequests(requests fields.Value) (Call, error) {
	if len(requests.Members) == 0 {
		return Call{}, errBatch
	}
	if len(requests.Members) > fields.MaxOperations {
		return Call{}, errTooMany
	}
	call := Call{batch: true, Counters: []string{"requests[].atomicityGroup"}}
	created := map[string]string{} // the resource of each id, to which a later part may refer as $id
	refers := false
	for i, request := range requests.Members {
		o, err := m.readRequest(request.Value, created)
		if err != nil {
			return Call{}, err
		}
		o.Part, o.index = fmt.Sprintf("requests[%d]", i), i
		refers = refers || strings.HasPrefix(o.Resource, "$")
		call.Operations = append(call.Operations, o)
	}
	if !refers {
		call.Counters = append(call.Counters, "requests[].id", "requests[].headers.Content-Id")
	}
	return call, nil
}

func (m *message) readRequest(request fields.Value, created map[string]string) (Operation, error) {
	urls := slices.Concat(request.All("url"), request.All("path"))
	methods := request.All("method")
	if len(urls) != 1 || len(methods) != 1 || isNoName(urls[0]) || isNoName(methods[0]) ||
		len(request.All("body")) > 1 {
		return Operation{}, errBatch
	}
	address, rawQuery, _ := strings.Cut(urls[0].Text, "?")
	query := fields.Parse(rawQuery, fields.Body{})
	body := request.Get("body")
	o := Operation{Protocol: OData, Effect: Reads, id: request.Get("id").Text, Query: query.Query, Body: body}
	o.Path, o.Resource = m.locate(address)
	resource := withoutKeys(o.Resource)
	first, rest, _ := strings.Cut(resource, "/")
	if earlier, refers := created[first]; refers {
		resource = path.Join(earlier, rest)
	}
	if o.id != "" {
		created["$"+o.id] = resource
	}
	o.Methods = partMethods(methods[0].Text, request.All("headers"), query.Query)
	for _, method := range o.Methods {
		o.Names = append(o.Names, method+" "+resource)
		isQuery := method == "POST" && path.Base(resource) == "$query" // a GET whose options are too long for a URL
		if method != "GET" && method != "HEAD" && !isQuery {
			o.Effect = Writes
		}
	}
	// A lenient server could take the body of a GET for the next request.
	hasBody := body.Kind == fields.Text && body.Text != "" || len(body.Members) > 0
	if o.Methods[0] == "GET" && hasBody || query.Unreadable != "" {
		return o, errBatch
	}
	return o, nil
}

// partMethods returns a part's method, and then those that it asks the server to use instead.
func partMethods(method string, headers []fields.Value, query fields.Value) []string {
	asked := []fields.Value{fields.String(method)}
	for _, from := range append(headers, query) {
		for name := range strings.FieldsSeq("X-HTTP-Method X-HTTP-Method-Override X-Method-Override _method $method") {
			asked = append(asked, from.All(name)...)
		}
	}
	var methods []string
	for _, text := range texts(asked) {
		text = strings.ToUpper(strings.TrimSpace(text))
		if !slices.Contains(methods, text) {
			methods = append(methods, text)
		}
	}
	return methods
}

// locate returns a part's path from the server's root, and from the service's.
func (m *message) locate(address string) (absolute, resource string) {
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme && strings.HasPrefix(address, "http") {
		_, address, _ = strings.Cut(rest, "/")
		address = "/" + address
	}
	service := m.Path[:strings.LastIndexByte(m.Path, '/')+1]
	if !strings.HasPrefix(address, "/") {
		address = cmp.Or(service, "/") + address
	}
	return address, fields.Unescape(strings.TrimPrefix(strings.TrimPrefix(address, service), "/"))
}

// withoutKeys turns Orders(4711)/Items('a/b') and Orders/4711/Items into Orders/Items.
func withoutKeys(resource string) string {
	var b strings.Builder
	depth, quoted := 0, false
	for _, r := range resource {
		switch {
		case depth > 0 && r == '\'':
			quoted = !quoted
		case quoted:
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case depth == 0:
			b.WriteRune(r)
		}
	}
	return strings.Join(slices.DeleteFunc(strings.Split(path.Clean("/"+b.String()), "/"), isKey), "/")
}

// isKey reports whether a segment is empty, a number or a UUID.
func isKey(segment string) bool {
	const uuidLength = 36
	isUUID := len(segment) == uuidLength && strings.Trim(strings.ToLower(segment), "0123456789abcdef-") == ""
	return isUUID || strings.Trim(segment, "0123456789") == ""
}

// partReply is the answer to one part of a batch, or to a whole change set that failed.
type partReply struct {
	Outcome
	id, group string
}

func (r *replyReader) batchPart(o Operation) Outcome {
	if r.parts == nil {
		r.parts = r.partReplies()
	}
	// Multipart answers come in the order of the change sets, and within one in any order.
	var peers []Operation
	for _, other := range r.call.Operations {
		if other.Protocol == OData && other.group == o.group {
			peers = append(peers, other)
		}
	}
	answers := slices.DeleteFunc(slices.Clone(r.parts), func(p partReply) bool { return p.group != o.group })
	byID := slices.IndexFunc(answers, func(p partReply) bool { return o.id != "" && p.id == o.id })
	failed := slices.IndexFunc(answers, func(p partReply) bool { return p.Error != "" && p.id == "" })
	switch {
	case byID >= 0:
		return answers[byID].Outcome
	case o.group != "" && len(answers) == 1 && answers[0].Error != "":
		return answers[0].Outcome // a change set fails as a whole
	case len(answers) == len(peers):
		return answers[slices.IndexFunc(peers, func(peer Operation) bool { return peer.index == o.index })].Outcome
	case failed >= 0: // it is not known whose error it is
		return Outcome{Status: r.Status, Error: answers[failed].Error}
	}
	return Outcome{Status: r.Status}
}

func (r *replyReader) partReplies() []partReply {
	replies := []partReply{}
	var answers []map[string]json.RawMessage
	if json.Unmarshal(members(r.whole.JSON)["responses"], &answers) == nil {
		for _, answer := range answers {
			status, _ := strconv.Atoi(idText(answer["status"]))
			headers := members(answer["headers"])
			location := cmp.Or(idText(headers["location"]), idText(headers["Location"]))
			outcome := partOutcome(status, location, answer["body"])
			replies = append(replies, partReply{Outcome: outcome, id: idText(answer["id"])})
		}
		return replies
	}
	// A reply that does not parse holds no error.
	parts, _ := splitBatch(strings.Join(headerValues(r.Header, "Content-Type"), ", "), string(r.Body), "")
	for _, part := range parts {
		_, rest, _ := strings.Cut(part.line, " ")
		code, _, _ := strings.Cut(rest, " ")
		status, _ := strconv.Atoi(code)
		outcome := partOutcome(status, part.header.Get("Location"), []byte(part.body))
		replies = append(replies, partReply{outcome, part.id, part.group})
	}
	return replies
}

func partOutcome(status int, location string, body []byte) Outcome {
	outcome := Outcome{Status: status, Location: location}
	if json.Valid(body) {
		outcome.JSON = body
	}
	if status < 400 {
		return outcome
	}
	words := string(body)
	if root, err := parseXML(words, MaxReply); err == nil {
		words = string(root.find("message").text)
	} else if outcome.JSON != nil {
		words = errorWords(body)
	}
	outcome.Error = tidy(fmt.Sprint(status, " ", words))
	outcome.Refused = status < 500 // a server that fails may have committed first
	return outcome
}
