package sandbox

import (
	"slices"
	"time"

	"github.com/dop251/goja"

	"belay/internal/op"
)

// rejection is a promise's reason, as an error.
type rejection struct{ reason goja.Value }

func (rejection) Error() string { return "a promise was rejected" }

// timer is a setTimeout that has not fired.
type timer struct {
	id  int
	due time.Time
	run goja.Callable
}

func (c *child) trackRejection(promise *goja.Promise, what goja.PromiseRejectionOperation) {
	if what == goja.PromiseRejectionReject {
		c.unhandled = append(c.unhandled, promise)
		return
	}
	c.unhandled = slices.DeleteFunc(c.unhandled, func(p *goja.Promise) bool { return p == promise })
}

// settle runs the timers, and gives what value resolves to. A failure that
// nothing awaited is still a failure.
func (c *child) settle(value goja.Value) (goja.Value, error) {
	var promise *goja.Promise
	if object, ok := value.(*goja.Object); ok && object.ExportType() == c.promiseType {
		promise, _ = object.Export().(*goja.Promise)
	}
	for len(c.unhandled) == 0 && len(c.timers) > 0 && (promise == nil || promise.State() == goja.PromiseStatePending) {
		next := c.timers[0]
		c.timers = c.timers[1:]
		c.ask(message{Kind: askSleep, Sleep: time.Until(next.due)})
		if time.Now().Before(next.due) {
			return nil, errTime()
		}
		if _, err := next.run(goja.Undefined()); err != nil {
			return nil, err
		}
	}
	switch {
	case len(c.unhandled) > 0:
		return nil, rejection{c.unhandled[0].Result()}
	case promise == nil:
		return value, nil
	case promise.State() == goja.PromiseStateRejected:
		return nil, rejection{promise.Result()}
	case promise.State() == goja.PromiseStatePending:
		return nil, op.Failed(op.CodeScriptError, "the code awaits a promise that nothing will resolve").
			WithHint("The page has no events here: use wait")
	}
	return promise.Result(), nil
}

func (c *child) setTimeout(call goja.FunctionCall) goja.Value {
	run, ok := goja.AssertFunction(call.Argument(0))
	if !ok {
		panic(c.vm.NewTypeError("setTimeout needs a function"))
	}
	c.lastTimer++
	c.timers = append(c.timers, timer{c.lastTimer, time.Now().Add(millis(call.Argument(1))), run})
	slices.SortStableFunc(c.timers, func(a, b timer) int { return a.due.Compare(b.due) })
	return c.vm.ToValue(c.lastTimer)
}

func (c *child) clearTimeout(id int) {
	c.timers = slices.DeleteFunc(c.timers, func(t timer) bool { return t.id == id })
}

func (c *child) sleep(call goja.FunctionCall) goja.Value {
	due := time.Now().Add(millis(call.Argument(0)))
	c.ask(message{Kind: askSleep, At: c.place(), Sleep: time.Until(due)})
	if time.Now().Before(due) {
		c.throw(errTime())
	}
	return goja.Undefined()
}

func millis(value goja.Value) time.Duration {
	return time.Duration(min(max(value.ToInteger(), 0), (24*time.Hour).Milliseconds())) * time.Millisecond
}
