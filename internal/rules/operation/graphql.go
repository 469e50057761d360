package operation

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"belay/internal/rules/policy/fields"
)

const maxGraphQLTokens = 20_000

var errGraphQL = errors.New("it is not valid GraphQL")

// documentIDs are the members by which clients name a persisted query.
func documentIDs() []string { return []string{"id", "documentId", "doc_id", "queryId", "operationId"} }

func (m *message) atGraphQL() bool {
	return m.mediaType == "application/graphql" || m.pathHas("graphql", "gql")
}

// readGraphQL gives each root field of every operation in the document, whichever of them operationName picks.
func (m *message) readGraphQL(body fields.Value) ([]Operation, error) {
	if body.Has("map") && body.Has("operations") {
		return m.readGraphQLUpload(body)
	}
	documents := texts(body.All("query"))
	if len(documents) == 0 {
		return m.readPersisted(body)
	}
	var operations []Operation
	for _, document := range documents {
		selected, err := m.selections(document, body)
		if err != nil && (len(documents) > 1 && len(operations) > 0 || m.claimsGraphQL(body, document)) {
			return nil, err
		}
		if err != nil && len(documents) > 1 {
			selected = []Operation{m.unnamed(body)}
		}
		operations = append(operations, selected...)
		if len(operations) > fields.MaxOperations {
			return nil, errTooMany
		}
	}
	if len(operations) > 0 && !m.atGraphQL() && !isGraphQLOnly(body) {
		operations = append(operations, m.unnamed(body)) // a form that happens to have a field called query
	}
	return operations, nil
}

// claimsGraphQL tells a document that does not parse from the words of a search.
func (m *message) claimsGraphQL(body fields.Value, document string) bool {
	isMutation := strings.HasPrefix(strings.TrimSpace(document), "mutation") && strings.Contains(document, "{")
	return m.atGraphQL() || isMutation || body.Has("variables") || body.Has("operationName")
}

func isGraphQLOnly(body fields.Value) bool {
	return hasOnly(body, append(documentIDs(), "query", "variables", "operationName", "extensions")...)
}

// readPersisted reads a request for a document that the server has already.
func (m *message) readPersisted(body fields.Value) ([]Operation, error) {
	names := texts(body.All("operationName"))
	persisted := body.Get("extensions").Expanded().Has("persistedQuery") ||
		isGraphQLOnly(body) && (body.Has("variables") || m.atGraphQL()) ||
		m.atGraphQL() && slices.ContainsFunc(documentIDs(), body.Has)
	if len(names) == 0 || !persisted {
		return nil, nil
	}
	// A dot would let it pass for query.FIELD.
	if slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, ". ") }) {
		return nil, errGraphQL
	}
	return []Operation{{Protocol: GraphQL, Names: names, Query: m.set.Query, Body: body}}, nil
}

// readGraphQLUpload reads a multipart request, which has its JSON in the field operations.
func (m *message) readGraphQLUpload(body fields.Value) ([]Operation, error) {
	var operations []Operation
	for _, text := range body.All("operations") {
		requests := []fields.Member{{Value: text.Expanded()}}
		if requests[0].Kind == fields.List {
			requests = requests[0].Members
		}
		for _, request := range requests {
			if request.Has("operations") || len(operations) > fields.MaxOperations {
				return nil, errGraphQL
			}
			for _, file := range body.Members {
				if file.Kind == fields.Upload && request.Kind == fields.Object {
					request.Value = request.With(file.Name, file.Value)
				}
			}
			selected, err := m.readGraphQL(request.Value)
			if err != nil {
				return nil, err
			}
			operations = append(operations, selected...)
		}
	}
	operations = slices.DeleteFunc(operations, func(o Operation) bool { return !o.named() })
	isOther := func(m fields.Member) bool {
		return m.Kind != fields.Upload && m.Name != "operations" && m.Name != "map"
	}
	if len(operations) > 0 && slices.ContainsFunc(body.Members, isOther) {
		operations = append(operations, m.unnamed(body))
	}
	return operations, nil
}

// mutationsInURL finds those that a server may run in place of the body's document.
func (m *message) mutationsInURL() ([]Operation, error) {
	var mutations []Operation
	for _, document := range texts(m.set.Query.All("query")) {
		selected, err := m.selections(document, m.set.Body)
		if err != nil && m.claimsGraphQL(fields.Value{}, document) {
			return nil, err
		}
		selected = slices.DeleteFunc(selected, func(o Operation) bool { return o.Effect == Reads })
		mutations = append(mutations, selected...)
		if len(mutations) > fields.MaxOperations {
			return nil, errTooMany
		}
	}
	return mutations, nil
}

func (m *message) selections(text string, body fields.Value) ([]Operation, error) {
	document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err != nil || len(document.Operations) == 0 {
		return nil, errGraphQL
	}
	var operations []Operation
	for _, definition := range document.Operations {
		roots, err := rootFields(document, definition.SelectionSet, map[string]bool{})
		if err != nil {
			return nil, err
		}
		if len(operations)+len(roots) > fields.MaxOperations {
			return nil, errTooMany
		}
		for _, root := range roots {
			o := Operation{Protocol: GraphQL, Effect: Reads, id: cmp.Or(root.Alias, root.Name)}
			o.Query, o.Body = m.set.Query, withArguments(body, root, definition)
			o.Names = []string{string(definition.Operation) + "." + root.Name}
			if definition.Operation == ast.Mutation {
				o.Effect = Writes
			}
			operations = append(operations, o)
		}
	}
	// Clients add __typename to every selection.
	isTypename := func(o Operation) bool { return strings.HasSuffix(o.Name(), ".__typename") }
	if others := slices.DeleteFunc(slices.Clone(operations), isTypename); len(others) > 0 {
		return others, nil
	}
	return operations, nil
}

// rootFields follows fragments. A server runs a fragment once, however often it is spread.
func rootFields(document *ast.QueryDocument, set ast.SelectionSet, spread map[string]bool) ([]*ast.Field, error) {
	var roots []*ast.Field
	for _, selection := range set {
		var inner ast.SelectionSet
		switch selection := selection.(type) {
		case *ast.Field:
			roots = append(roots, selection)
		case *ast.InlineFragment:
			inner = selection.SelectionSet
		case *ast.FragmentSpread:
			if spread[selection.Name] {
				continue
			}
			spread[selection.Name] = true
			for _, fragment := range document.Fragments {
				if fragment.Name == selection.Name {
					inner = append(inner, fragment.SelectionSet...)
				}
			}
			if inner == nil {
				return nil, errGraphQL
			}
		}
		more, err := rootFields(document, inner, spread)
		if err != nil {
			return nil, err
		}
		roots = append(roots, more...)
	}
	return roots, nil
}

// withArguments adds the member arguments: what the field is really given, whether by a variable or in the document.
func withArguments(body fields.Value, root *ast.Field, definition *ast.OperationDefinition) fields.Value {
	if len(root.Arguments) == 0 || body.Kind != fields.Object {
		return body
	}
	variables := body.Get("variables").Expanded()
	arguments := fields.Value{Kind: fields.Object}
	for _, argument := range root.Arguments {
		addArgument(&arguments, argument.Name, argument.Value, variables, definition.VariableDefinitions)
	}
	return body.With("arguments", arguments)
}

func addArgument(to *fields.Value, name string, v *ast.Value, given fields.Value, defined ast.VariableDefinitionList) {
	switch v.Kind {
	case ast.Variable:
		found := false
		for _, m := range given.Members {
			if m.Name == v.Raw {
				to.Add(name, m.Value)
				found = true
			}
		}
		if variable := defined.ForName(v.Raw); !found && variable != nil && variable.DefaultValue != nil {
			addArgument(to, name, variable.DefaultValue, fields.Value{}, nil)
		}
	case ast.ObjectValue, ast.ListValue:
		inner := fields.Value{Kind: fields.Object}
		if v.Kind == ast.ListValue {
			inner.Kind = fields.List
		}
		for _, child := range v.Children {
			addArgument(&inner, child.Name, child.Value, given, defined)
		}
		to.Add(name, inner)
	case ast.IntValue, ast.FloatValue, ast.BooleanValue, ast.NullValue:
		to.Add(name, fields.Value{Kind: fields.Literal, Text: v.Raw})
	default:
		to.Add(name, fields.String(v.Raw))
	}
}

// graphQLError is one of a reply's errors.
type graphQLError struct {
	Message string
	Path    []any
}

func (r *replyReader) graphQL(o Operation) Outcome {
	outcome := r.whole
	if items := r.list(); r.call.batch && len(items) > 0 {
		outcome.JSON = nil
		if o.index < len(items) {
			outcome.JSON = items[o.index]
		}
	}
	answer := members(outcome.JSON)
	if isEmpty(answer["errors"]) {
		return outcome
	}
	var list []graphQLError
	if json.Unmarshal(answer["errors"], &list) != nil {
		list = []graphQLError{{Message: errorWords(answer["errors"])}}
	}
	var messages []string
	ran := false
	for _, e := range list {
		if o.id == "" || len(e.Path) == 0 || e.Path[0] == o.id {
			messages = append(messages, e.Message)
			// An error below the root field came after the field had run, though it may have nulled its data.
			ran = ran || len(e.Path) > 1
		}
	}
	if messages == nil {
		return outcome
	}
	outcome.Error = tidy(strings.Join(slices.Compact(messages), "; "))
	outcome.Refused = !ran && r.gaveNoData(o, answer["data"], list)
	return outcome
}

// gaveNoData reports whether a reply's data shows that the operation did not run to its end.
func (r *replyReader) gaveNoData(o Operation, data json.RawMessage, list []graphQLError) bool {
	results := members(data)
	if o.id == "" { // a persisted query, whose root fields are not known
		for _, result := range results {
			if !isNull(result) {
				return false
			}
		}
		return true
	}
	// One failed field can null all the data, and with it the results of the fields that ran before it.
	sibling := func(other Operation) bool { return other.index == o.index && other.id != o.id }
	named := func(e graphQLError) bool { return len(e.Path) == 1 && e.Path[0] == o.id }
	if string(data) == "null" && slices.ContainsFunc(r.call.Operations, sibling) {
		return slices.ContainsFunc(list, named)
	}
	return isNull(results[o.id])
}
