package sandbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dop251/goja"

	"belay/internal/op"
)

// IsChild reports whether this process was started as a sandbox.
func IsChild() bool { return len(os.Args) == 2 && os.Args[1] == childCommand }

// Serve is the sandbox's main function. It exits when its parent goes.
func Serve() {
	_ = time.Local.String() // the local zone is read from a file, on first use
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(MaxMemory * 3 / 4)
	debug.SetMaxStack(MaxMemory / 4)
	lockErr := lockDown()
	c := &child{orders: make(chan order), out: json.NewEncoder(os.Stdout)}
	c.out.SetEscapeHTML(false)
	go c.listen()
	c.prepare()
	for o := range c.orders {
		if lockErr != nil {
			cause := op.Failed(op.CodeNoSandbox, "the sandbox could not be locked: %v", lockErr)
			c.send(failure("", cause.WithHint("Run belay doctor")))
			continue
		}
		c.send(c.carryOut(o))
	}
}

// child is the sandbox's side of the pipe, and its interpreter.
type child struct {
	asking sync.Mutex // the bundler reads files from several goroutines
	orders chan order
	out    *json.Encoder
	alarm  *time.Timer
	calls  int

	vm          *goja.Runtime
	promiseType reflect.Type
	parseJSON   goja.Callable
	stringify   goja.Callable
	export      *goja.Object
	thrown      map[*goja.Object]message // errors of our own making, by what the code may catch
	unhandled   []*goja.Promise
	timers      []timer
	lastTimer   int
	handles     map[string]*goja.Object
	methods     map[string]bool // the DOM's members that are known to be methods
	watchStart  sync.Once
}

// listen runs beside the interpreter, so that even code that cannot be interrupted ends with its parent.
func (c *child) listen() {
	lines := json.NewDecoder(bufio.NewReaderSize(os.Stdin, 64<<10))
	for {
		var o order
		if lines.Decode(&o) != nil {
			os.Exit(0)
		}
		c.orders <- o
	}
}

func watchMemory() {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(sample)
		if sample[0].Value.Uint64() > MaxMemory {
			os.Exit(exitMemory)
		}
	}
}

func (c *child) send(m message) {
	if c.out.Encode(m) != nil {
		os.Exit(0)
	}
}

func (c *child) ask(m message) order {
	c.asking.Lock()
	defer c.asking.Unlock()
	c.alarm.Stop()
	c.send(m)
	reply := <-c.orders
	c.allow(reply.Left)
	return reply
}

// allow interrupts the code after left.
func (c *child) allow(left time.Duration) {
	cause := errTime()
	if left >= MaxCompute {
		cause = op.Failed(op.CodeTimeout, "the code computed for %s without calling the browser", MaxCompute).
			WithHint("Look for an endless loop")
	}
	c.alarm = time.AfterFunc(left, func() { c.vm.Interrupt(cause) })
}

func (c *child) carryOut(o order) (end message) {
	c.watchStart.Do(func() { go watchMemory() })
	c.vm.ClearInterrupt()
	c.unhandled, c.timers = nil, nil
	c.allow(o.Left)
	defer func() {
		c.alarm.Stop()
		switch cause := recover().(type) {
		case nil:
		case error:
			end = c.explain(cause)
		default:
			end = failure("", op.Failed(op.CodeScriptError, "the interpreter failed: %v", cause))
		}
	}()
	value, err := c.evaluate(o)
	if err == nil {
		value, err = c.settle(value)
	}
	if err == nil {
		end.Value, err = c.toJSON(value)
	}
	if err != nil {
		return c.explain(err)
	}
	end.Kind = endDone
	return end
}

func (c *child) evaluate(o order) (goja.Value, error) {
	if o.Kind == orderInvoke {
		function, ok := goja.AssertFunction(c.export.Get(o.Name))
		if !ok {
			return nil, op.Invalid("bad_helper", "%s is not a function", o.Name)
		}
		args := make([]goja.Value, len(o.Args))
		for i, arg := range o.Args {
			args[i] = c.fromJSON(arg)
		}
		return function(c.export, args...)
	}
	program, err := c.compile(o)
	if err != nil {
		return nil, err
	}
	value, err := c.vm.RunProgram(program)
	if err == nil {
		value, err = c.settle(value)
	}
	if err != nil {
		return nil, err
	}
	if o.Kind == orderLoad {
		return c.adopt(o.Name, value)
	}
	if function, ok := goja.AssertFunction(value); ok {
		return function(goja.Undefined())
	}
	return value, nil
}

// adopt keeps a module's export for Invoke, and describes it.
func (c *child) adopt(path string, export goja.Value) (goja.Value, error) {
	var ok bool
	c.export, ok = export.(*goja.Object)
	if !ok {
		return nil, op.Invalid("bad_helper", "%s does not export a helper", path).
			WithHint("End it with export default helper({…})")
	}
	described := c.vm.NewObject()
	for _, name := range c.export.Keys() {
		value := c.export.Get(name)
		if _, isFunction := goja.AssertFunction(value); isFunction {
			value = c.vm.ToValue(true)
		}
		_ = described.Set(name, value) // a plain object takes any name
	}
	return described, nil
}

func (c *child) fromJSON(data []byte) goja.Value {
	if len(data) == 0 {
		return goja.Undefined()
	}
	return must(c.parseJSON(goja.Undefined(), c.vm.ToValue(string(data))))
}

func (c *child) toJSON(value goja.Value) (json.RawMessage, error) {
	text, err := c.stringify(goja.Undefined(), value)
	if err != nil || goja.IsUndefined(text) {
		return nil, err
	}
	data := text.String()
	if len(data) > maxValue {
		return nil, op.Failed(op.CodeTooLarge, "a value is larger than %d MB", maxValue>>20).
			WithHint("Return less, or use extract --out")
	}
	if !json.Valid([]byte(data)) {
		return nil, op.Failed(op.CodeTooLarge, "a value is nested too deeply").WithHint("Return something flatter")
	}
	return json.RawMessage(data), nil
}

// must passes an error from the interpreter back through it, as a function of ours has to.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure(at string, cause *op.Error) message {
	return message{Kind: endFailed, At: at, Status: cause.Status, Error: cause}
}

// explain says why the code stopped, and where.
func (c *child) explain(err error) message {
	if stop, ok := errors.AsType[*goja.InterruptedError](err); ok {
		if ended, isOurs := stop.Value().(message); isOurs {
			return ended
		}
		cause, _ := stop.Value().(*op.Error)
		return failure(placeOf(stop.Stack()), cause)
	}
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return failure(
			placeOf(overflow.Stack()),
			op.Failed("stack_overflow", "calls are nested more than %d deep", maxStack).
				WithHint("Look for a function that calls itself without end"),
		)
	}
	if exception, ok := errors.AsType[*goja.Exception](err); ok {
		return c.explainThrown(exception.Value(), placeOf(exception.Stack()))
	}
	if refused, ok := errors.AsType[rejection](err); ok {
		return c.explainThrown(refused.reason, "")
	}
	if placed, ok := errors.AsType[*Failure](err); ok {
		return failure(placed.At, op.AsError(placed.Result.Err()))
	}
	return failure("", op.AsError(err))
}

func (c *child) explainThrown(value goja.Value, at string) message {
	object, isObject := value.(*goja.Object)
	if ours, ok := c.thrown[object]; ok {
		return ours
	}
	text := "an error that cannot be shown"
	_ = c.vm.Try(func() { // the code's own toString may throw
		if isObject && object.Get("stack") != nil {
			if made := placeInStack(object.Get("stack").String()); made != "" {
				at = made
			}
		}
		text = value.String()
	})
	return failure(at, op.Failed(op.CodeScriptError, "the code threw %s", op.Quote(op.Clip(text, 600))))
}
