package fields

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	graphql "github.com/vektah/gqlparser/v2/parser"
)

const maxGraphQLTokens = 20_000

// GraphQL reports whether one operation's body is a GraphQL request and nothing
// else, and returns the root fields of every mutation in its document,
// whichever of them operationName picks.
func (s Set) GraphQL() (mutations []string, ok bool) {
	found, lookalikes := s.Find("query")
	if len(found) != 1 || len(lookalikes) > 0 || found[0].InQuery {
		return nil, false
	}
	envelope := []string{"query", "variables", "operationName", "extensions", "id"}
	if slices.ContainsFunc(s.Fields, func(f Field) bool { return !f.InQuery && !f.Under(envelope) }) {
		return nil, false
	}
	doc, err := graphql.ParseQueryWithTokenLimit(&ast.Source{Input: found[0].Value}, maxGraphQLTokens)
	if err != nil || len(doc.Operations) == 0 {
		return nil, false
	}
	for _, operation := range doc.Operations {
		if operation.Operation != ast.Mutation {
			continue
		}
		for _, selection := range operation.SelectionSet {
			name := "mutation" // a fragment hides which
			if field, ok := selection.(*ast.Field); ok {
				name = field.Name
			}
			mutations = append(mutations, name)
		}
	}
	return mutations, true
}
