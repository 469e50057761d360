// Package sandbox runs an agent's TypeScript in a child process of this binary.
// The child has no files, network, environment or processes, and bounded time
// and memory. All that it can do is ask its parent, which decides.
//
// It must never compile or run that code in the parent, nor in a page.
package sandbox

import (
	"encoding/json"
	"time"

	"belay/internal/op"
)

// The limits on one process.
const (
	// MaxMemory is the most memory that code may hold, in bytes.
	MaxMemory = 256 << 20
	// MaxCompute is how long code may compute without calling its parent.
	MaxCompute = 5 * time.Second

	maxMessage = 32 << 20
	maxValue   = 8 << 20
	maxStack   = 2000
)

// childCommand is the hidden first argument that makes this binary a sandbox.
const childCommand = "__sandbox"

// exitMemory is also the code with which Go's runtime ends a process that gets no more heap or stack.
const exitMemory = 2

type kind string

// What the parent sends. Each of the first four ends in a done or a failed.
const (
	orderScript     kind = "script"
	orderExpression kind = "expression"
	orderLoad       kind = "load"
	orderInvoke     kind = "invoke"
	orderReply      kind = "reply"
)

// What the child sends. Each of the first six gets a reply.
const (
	askCall    kind = "call"
	askRead    kind = "read"
	askBundled kind = "bundled"
	askSleep   kind = "sleep"
	askLog     kind = "log"
	askForged  kind = "forged"
	endDone    kind = "done"
	endFailed  kind = "failed"
)

// order is a line from the parent.
type order struct {
	Kind   kind
	Name   string            `json:",omitempty"`
	Source string            `json:",omitempty"` // of a load, its bundle if that is known
	Args   []json.RawMessage `json:",omitempty"`
	Result *op.Result        `json:",omitempty"`
	Left   time.Duration     // how long the child may compute from now
}

// message is a line from the child.
type message struct {
	Kind  kind
	At    string          `json:",omitempty"` // FILE:LINE in the TypeScript
	Call  *op.Call        `json:",omitempty"`
	Text  string          `json:",omitempty"`
	Sleep time.Duration   `json:",omitempty"`
	Value json.RawMessage `json:",omitempty"`

	// A failure is an error of the child's own, or else that of its Step'th call.
	Status op.Status `json:",omitempty"`
	Error  *op.Error `json:",omitempty"`
	Step   int       `json:",omitempty"`
}
