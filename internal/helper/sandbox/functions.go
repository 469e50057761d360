package sandbox

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"belay/internal/op"
)

// Operations are those that sandboxed code has as functions of the same name.
func Operations() []op.Spec {
	return slices.DeleteFunc(slices.Concat(op.Table(), op.Primitives()), func(s op.Spec) bool {
		wrapped := slices.Contains([]string{"mouse", "keyboard", "document", "viewport", "progress"}, s.Name)
		return wrapped || strings.Contains(s.Name, " ") ||
			s.Group != op.Looking && s.Group != op.Acting && s.Name != "call"
	})
}

// Exports are the names that the module "belay" has. Each is a global too.
func Exports() []string {
	names := []string{
		"helper",
		"document",
		"window",
		"location",
		"getComputedStyle",
		"mouse",
		"keyboard",
		"newTab",
		"waitForLoad",
		"sleep",
		"step",
		"kept",
		"partly",
	}
	for _, spec := range Operations() {
		names = append(names, spec.Name)
	}
	return names
}

type function = func(goja.FunctionCall) goja.Value

// prepare makes the interpreter. Its functions are all in Go, where the code cannot replace their parts.
func (c *child) prepare() {
	c.vm = goja.New()
	c.vm.SetMaxCallStackSize(maxStack)
	c.vm.SetPromiseRejectionTracker(c.trackRejection)
	c.promiseType = reflect.TypeFor[*goja.Promise]()
	c.thrown, c.handles, c.methods = map[*goja.Object]message{}, map[string]*goja.Object{}, map[string]bool{}
	codec := c.vm.Get("JSON").ToObject(c.vm)
	c.parseJSON, _ = goja.AssertFunction(codec.Get("parse"))
	c.stringify, _ = goja.AssertFunction(codec.Get("stringify"))

	globals := map[string]any{
		"helper":       func(call goja.FunctionCall) goja.Value { return call.Argument(0) },
		"sleep":        c.sleep,
		"step":         c.step,
		"kept":         c.vm.NewDynamicObject(keptValues{c}),
		"partly":       c.partly,
		"setTimeout":   c.setTimeout,
		"clearTimeout": c.clearTimeout,
		"newTab":       c.shorthand("tab", "new"),
		"waitForLoad":  c.shorthand("wait"),
		"console": c.object(
			map[string]function{"log": c.log, "info": c.log, "warn": c.log, "error": c.log, "debug": c.log},
		),
		"mouse": c.object(map[string]function{
			"move":  c.shorthand("mouse", "move"),
			"down":  c.shorthand("mouse", "down"),
			"up":    c.shorthand("mouse", "up"),
			"click": c.shorthand("mouse", "click"),
			"wheel": c.wheel,
		}),
		"keyboard": c.object(map[string]function{
			"down":  c.shorthand("keyboard", "down"),
			"up":    c.shorthand("keyboard", "up"),
			"press": c.shorthand("press"),
			"type":  c.typeKeys,
		}),
	}
	for _, spec := range Operations() {
		globals[spec.Name] = func(call goja.FunctionCall) goja.Value { return c.perform(spec, call.Arguments) }
	}
	for name, value := range globals {
		_ = c.vm.Set(name, value) // a new global object refuses nothing
	}
	c.prepareDocument()
}

func (c *child) object(methods map[string]function) *goja.Object {
	object := c.vm.NewObject()
	for name, method := range methods {
		_ = object.Set(name, method) // a plain object takes any name
	}
	return object
}

// shorthand is an operation with its first arguments given.
func (c *child) shorthand(name string, first ...any) function {
	return func(call goja.FunctionCall) goja.Value {
		spec, _ := op.Lookup(name)
		var values []goja.Value
		for _, value := range first {
			values = append(values, c.vm.ToValue(value))
		}
		return c.perform(spec, append(values, call.Arguments...))
	}
}

func (c *child) wheel(call goja.FunctionCall) goja.Value {
	args := op.Args{"do": "wheel", "dx": call.Argument(0).ToInteger(), "dy": call.Argument(1).ToInteger()}
	return c.outcome(c.do(op.Call{Op: "mouse", Args: args}))
}

// typeKeys presses Enter and Tab as steps of their own, so that each is judged by the control it then works.
func (c *child) typeKeys(call goja.FunctionCall) goja.Value {
	last := op.OK("")
	for text := strings.ReplaceAll(call.Argument(0).String(), "\r", ""); text != ""; {
		end := strings.IndexAny(text, "\n\t")
		if end == 0 {
			key := map[byte]string{'\n': "Enter", '\t': "Tab"}[text[0]]
			last = c.do(op.Call{Op: "press", Args: op.Args{"key": key}})
			text = text[1:]
			continue
		}
		if end < 0 {
			end = len(text)
		}
		last = c.do(op.Call{Op: "keyboard", Args: op.Args{"do": "type", "text": text[:end]}})
		text = text[end:]
	}
	return c.outcome(last)
}

func (c *child) log(call goja.FunctionCall) goja.Value {
	words := make([]string, len(call.Arguments))
	for i, value := range call.Arguments {
		words[i] = value.String()
		if object, ok := value.(*goja.Object); ok && object.ClassName() != "Error" {
			if data, err := c.toJSON(value); err == nil && data != nil {
				words[i] = string(data)
			}
		}
	}
	c.ask(message{Kind: askLog, Text: op.Clip(strings.Join(words, " "), op.Budget)})
	return goja.Undefined()
}

func (c *child) perform(spec op.Spec, values []goja.Value) goja.Value {
	call, err := c.callFor(spec, values)
	if err != nil {
		c.throw(op.AsError(err))
	}
	result := c.do(call)
	switch {
	case spec.Group == op.Acting:
		return c.outcome(result)
	case result.Value != nil || spec.Name == "call" || spec.Name == "js":
		return c.fromGo(result.Value)
	default:
		return c.vm.ToValue(result.Text)
	}
}

func (c *child) outcome(result op.Result) goja.Value { return c.fromGo(result) }

func (c *child) fromGo(value any) goja.Value {
	if value == nil {
		return goja.Undefined()
	}
	return c.fromJSON(must(json.Marshal(value)))
}

// do asks the parent for an operation, and throws unless it went well.
func (c *child) do(call op.Call) op.Result {
	if len(c.unhandled) > 0 { // a step failed inside an async function that nothing awaits
		c.vm.Interrupt(c.explainThrown(c.unhandled[0].Result(), ""))
		c.throw(op.Failed(op.CodeScriptError, "an earlier step failed"))
	}
	at := c.place()
	result := *c.ask(message{Kind: askCall, At: at, Call: &call}).Result
	c.calls++
	if err := result.Err(); err != nil {
		c.raise(op.AsError(err), message{Kind: endFailed, At: at, Step: c.calls})
	}
	return result
}

func (c *child) throw(cause *op.Error) { c.raise(cause, failure(c.place(), cause)) }

// raise throws an Error that has cause's code. If nothing catches it, end is what the parent hears.
func (c *child) raise(cause *op.Error, end message) {
	if end.Error == nil {
		end.Status, end.Error = cause.Status, cause
	}
	thrown := c.vm.NewTypeError("%s", cause.Message)
	for name, value := range map[string]string{"name": "BelayError", "code": cause.Code, "status": string(cause.Status),
		"hint": cause.Hint} {
		_ = thrown.Set(name, value) // a new error takes any name
	}
	c.thrown[thrown] = end
	panic(thrown)
}
