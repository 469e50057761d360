package sandbox

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"belay/internal/op"
)

// reading is the answer to a document operation.
type reading struct {
	Kind   string // data, missing, object, list, method, or for what the view lacks: changes or private
	Data   any
	Handle string
	Items  []reading
}

// view stands for an object of the page. Every read asks the page; nothing can be written.
type view struct {
	child  *child
	handle string
}

// record is a copy of something of the page's, such as a dataset, that refuses assignment as its source would.
type record struct {
	child  *child
	fields map[string]any
}

func (c *child) prepareDocument() {
	global := c.vm.GlobalObject()
	window := c.handle("window")
	for _, name := range []string{"window", "document", "location"} {
		c.guard(global, name, func() goja.Value { return c.handle(name) })
	}
	for _, name := range strings.Fields("getComputedStyle innerWidth innerHeight scrollX scrollY devicePixelRatio localStorage sessionStorage indexedDB") {
		c.guard(global, name, func() goja.Value {
			if name == "getComputedStyle" { // importing it must not ask the page
				return (&view{c, "window"}).method(name)
			}
			return window.Get(name)
		})
	}
	for _, name := range strings.Fields("Event CustomEvent MouseEvent PointerEvent KeyboardEvent InputEvent") {
		c.guard(global, name, func() goja.Value { c.refuse("makes a " + name); return nil })
	}
}

func (c *child) guard(object *goja.Object, name string, get func() goja.Value) {
	getter := func(goja.FunctionCall) goja.Value { return get() }
	setter := func(goja.FunctionCall) goja.Value { c.refuse("assigns to " + name); return nil }
	// It cannot fail, as the name is new.
	_ = object.DefineAccessorProperty(name, c.vm.ToValue(getter), c.vm.ToValue(setter),
		goja.FLAG_FALSE, goja.FLAG_FALSE)
}

// refuse throws, and tells the parent in case the code catches that.
func (c *child) refuse(what string) {
	c.ask(message{Kind: askForged, At: c.place(), Text: what})
	c.throw(
		op.Failed("read_only", "the document is a read-only view, and the code %s", what).
			WithHint("Change the page with real input: click, fill, press or mouse"),
	)
}

// handle gives the same object for the same thing, so that === works.
func (c *child) handle(id string) *goja.Object {
	if c.handles[id] == nil {
		c.handles[id] = c.vm.NewDynamicObject(&view{c, id})
	}
	return c.handles[id]
}

func (c *child) viewOf(object *goja.Object) *view {
	if object.ExportType() != reflect.TypeFor[*view]() {
		return nil
	}
	v, _ := object.Export().(*view)
	return v
}

func (v *view) read(member string, arguments []any) (r reading) {
	args := op.Args{"object": v.handle, "member": member}
	if arguments != nil {
		args["arguments"] = string(must(json.Marshal(arguments)))
	}
	result := v.child.do(op.Call{Op: "document", Args: args})
	if err := json.Unmarshal(must(json.Marshal(result.Value)), &r); err != nil {
		panic(err)
	}
	return r
}

// Get implements goja.DynamicObject.
func (v *view) Get(name string) goja.Value {
	c := v.child
	switch {
	case name == "toJSON" || name == "toString":
		return c.vm.ToValue(func(goja.FunctionCall) goja.Value { return c.vm.ToValue(v.read("#text", nil).Data) })
	case name == "then" || name == "valueOf" || name == "constructor" || strings.HasPrefix(name, "#"):
		return nil
	case c.methods[name]:
		return v.method(name)
	}
	r := v.read(name, nil)
	if r.Kind == "method" {
		c.methods[name] = true
		return v.method(name)
	}
	return c.valueOf(name, r)
}

func (v *view) method(name string) goja.Value {
	return v.child.vm.ToValue(func(call goja.FunctionCall) goja.Value {
		arguments := make([]any, len(call.Arguments))
		for i, value := range call.Arguments {
			if object, ok := value.(*goja.Object); !ok {
				arguments[i] = value.Export()
			} else if other := v.child.viewOf(object); other != nil {
				arguments[i] = map[string]string{"handle": other.handle}
			} else {
				arguments[i] = object.String()
			}
		}
		return v.child.valueOf(name, v.read(name, arguments))
	})
}

func (c *child) valueOf(name string, r reading) goja.Value {
	switch r.Kind {
	case "missing":
		return goja.Undefined()
	case "changes":
		c.refuse("calls " + op.Quote(name))
	case "private":
		c.throw(
			op.Failed("not_readable", "the document view has no %s", op.Quote(name)).
				WithHint("It has the DOM's reading methods, and no events, cookies, storage or frames"),
		)
	case "object":
		return c.handle(r.Handle)
	case "list":
		return c.list(r.Items)
	}
	if fields, ok := r.Data.(map[string]any); ok {
		return c.vm.NewDynamicObject(&record{c, fields})
	}
	return c.vm.ToValue(r.Data)
}

// list is an array with the reading methods of the DOM's lists.
func (c *child) list(items []reading) goja.Value {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = c.valueOf(strconv.Itoa(i), item)
	}
	array := c.vm.NewArray(values...)
	for name, same := range map[string]string{"item": "at", "contains": "includes"} {
		// It cannot fail, as the name is new.
		_ = array.DefineDataProperty(name, array.Get(same), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE)
	}
	for _, name := range []string{"add", "remove", "toggle", "replace"} {
		c.guard(array, name, func() goja.Value { c.refuse("calls " + op.Quote(name)); return nil })
	}
	return array
}

// Set implements goja.DynamicObject.
func (v *view) Set(name string, _ goja.Value) bool {
	v.child.refuse("assigns to " + op.Quote(name))
	return false
}

// Delete implements goja.DynamicObject.
func (v *view) Delete(name string) bool { v.child.refuse("deletes " + op.Quote(name)); return false }

// Has implements goja.DynamicObject.
func (v *view) Has(name string) bool {
	return !slices.Contains([]string{"missing", "changes", "private"}, v.read(name, nil).Kind)
}

// Keys implements goja.DynamicObject. As in a browser, a node has no members of its own.
func (v *view) Keys() []string { return nil }

// Get implements goja.DynamicObject.
func (r *record) Get(name string) goja.Value {
	if value, ok := r.fields[name]; ok {
		return r.child.vm.ToValue(value)
	}
	return nil
}

// Set implements goja.DynamicObject.
func (r *record) Set(name string, _ goja.Value) bool {
	r.child.refuse("assigns to " + op.Quote(name))
	return false
}

// Delete implements goja.DynamicObject.
func (r *record) Delete(name string) bool { r.child.refuse("deletes " + op.Quote(name)); return false }

// Has implements goja.DynamicObject.
func (r *record) Has(name string) bool { _, ok := r.fields[name]; return ok }

// Keys implements goja.DynamicObject.
func (r *record) Keys() []string { return slices.Sorted(maps.Keys(r.fields)) }
