package sandbox

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"belay/internal/op"
)

// PartlyKey holds the step's name in what partly() returns.
const PartlyKey = "belay:partly"

// progress is op.Progress as the code gets it.
type progress struct {
	Steps, Done []string
	Kept        map[string]json.RawMessage
}

func (c *child) progress() (p progress) {
	_ = json.Unmarshal(must(json.Marshal(c.do(op.Call{Op: "progress"}).Value)), &p) // the parent made it
	return p
}

// step runs a block unless its step has happened. Outside a transaction every block runs.
func (c *child) step(call goja.FunctionCall) goja.Value {
	name := call.Argument(0).String()
	block, isFunction := goja.AssertFunction(call.Argument(1))
	if !isFunction {
		c.throw(op.Invalid("bad_argument", "step needs a name and a function").
			WithHint(`Write step("create", () => { ... })`))
	}
	p := c.progress()
	switch {
	case len(p.Steps) > 0 && !slices.Contains(p.Steps, name):
		c.throw(op.Invalid("no_step", "the task has no step %s", op.Quote(name)).
			WithHint("It has: %s", strings.Join(p.Steps, ", ")))
	case slices.Contains(p.Done, name):
		c.ask(message{Kind: askLog, Text: "the step " + name + " has happened, and is skipped"})
		return goja.Undefined()
	}
	value, err := block(goja.Undefined())
	if err != nil {
		panic(err) // goja throws it on, as the block's own exception
	}
	return value
}

func (c *child) partly(call goja.FunctionCall) goja.Value {
	answer := c.vm.NewObject()
	if values, ok := call.Argument(1).(*goja.Object); ok {
		for _, name := range values.Keys() {
			_ = answer.Set(name, values.Get(name)) // a plain object takes any name
		}
	}
	_ = answer.Set(PartlyKey, call.Argument(0).String())
	return answer
}

// keptValues is kept. Every read asks the run, since each step adds to it.
type keptValues struct{ child *child }

func (k keptValues) Get(name string) goja.Value {
	if value, found := k.child.progress().Kept[name]; found {
		return k.child.fromJSON(value)
	}
	return nil
}

func (k keptValues) Has(name string) bool      { return k.Get(name) != nil }
func (k keptValues) Keys() []string            { return slices.Sorted(maps.Keys(k.child.progress().Kept)) }
func (keptValues) Set(string, goja.Value) bool { return false }
func (keptValues) Delete(string) bool          { return false }
