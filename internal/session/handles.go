package session

import (
	"context"

	"belay/internal/op"
)

// Handles reports whether Do can carry out an operation.
func Handles(name string) bool { return new(Session).query(name) != nil || handler(name) != nil }

// query is the handler of an operation that is not one step, or nil. Code asks some too often, and form is several.
func (s *Session) query(name string) func(context.Context, op.Call) op.Result {
	switch name {
	case "document":
		return s.readDocument
	case "form":
		return s.form
	case "progress":
		return s.tellProgress
	}
	return nil
}
