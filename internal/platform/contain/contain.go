// Package contain keeps a panic to the one call, job or chore that it happened in.
// It must never let one pass without a line in the log.
package contain

import (
	"log/slog"
	"runtime/debug"
)

// Panic recovers from a panic, logs its stack, and calls failed if that is not nil. It must be deferred directly.
// The panic's value is left out of the log, since it may quote a secret.
func Panic(during string, failed func()) {
	if recover() == nil {
		return
	}
	slog.Error("panic", "during", during, "stack", string(debug.Stack()))
	if failed != nil {
		failed()
	}
}

// Run calls do, and returns even if that panics.
func Run(what string, do func()) {
	defer Panic(what, nil)
	do()
}
