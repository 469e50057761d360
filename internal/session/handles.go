package session

import (
	"context"

	"belay/internal/op"
)

// Handles reports whether Do can carry out an operation.
func Handles(name string) bool { return new(Session).query(name) != nil || handler(name) != nil }

// query is the handler of an operation that code asks so often that it is no step, or nil.
func (s *Session) query(name string) func(context.Context, op.Call) op.Result {
	switch name {
	case "document":
		return s.readDocument
	case "progress":
		return s.tellProgress
	}
	return nil
}
