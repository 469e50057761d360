package browser

import (
	"context"
	"encoding/json"
	"strconv"

	"belay/internal/browser/cdp"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// Member is the value of one member of the page's DOM.
type Member struct {
	Kind   string   `json:"kind"`
	Data   any      `json:"data,omitzero"`
	Handle string   `json:"handle,omitempty"`
	Items  []Member `json:"items,omitempty"`
}

// ReadDOM reads a member of an object of the main frame, or with arguments calls
// it. The page script answers only for members that change nothing.
func (t *Tab) ReadDOM(ctx context.Context, object, member string, arguments []any) (reading Member, err error) {
	err = t.onPage(ctx, func(w *world) error {
		request := args{"world": w.serial, "object": object, "member": member, "arguments": arguments}
		if member != "#ref" {
			return w.look(ctx, "readDOM", request, &reading)
		}
		var described struct{ Data snapshot.Line }
		err := w.look(ctx, "readDOM", request, &described)
		reading = Member{Kind: "data", Data: "@e" + strconv.Itoa(w.element(described.Data).Ref)}
		return err
	})
	if op.HasCode(err, op.CodeStaleRef) {
		err = op.Failed(op.CodePageChanged, "that element belongs to a page that has been replaced").
			WithHint("Query the document again")
	}
	return reading, err
}

// Shift scrolls the page, once it has been drawn at a new size, and gives the height of its content.
func (t *Tab) Shift(ctx context.Context, request op.Args) (content int, err error) {
	err = t.onPage(ctx, func(w *world) error { return w.call(ctx, "shiftPage", args(request), &content) })
	return content, err
}

// Evaluate runs source as a script of the page's own, and gives its value as JSON. A function is called.
func (t *Tab) Evaluate(ctx context.Context, source string) (json.RawMessage, error) {
	type evaluation struct {
		Result struct {
			Type, ObjectID string
			Value          json.RawMessage
		}
		ExceptionDetails *struct {
			Text      string
			Exception struct{ Description string }
		}
	}
	const group = "in-page"
	defer t.link.send("Runtime.releaseObjectGroup", cdp.Params{"objectGroup": group})
	var first, last evaluation
	err := t.do(ctx, "Runtime.evaluate",
		cdp.Params{"expression": source, "replMode": true, "awaitPromise": true, "objectGroup": group}, &first)
	last = first
	if err == nil && first.ExceptionDetails == nil && first.Result.ObjectID != "" {
		last = evaluation{}
		err = t.do(ctx, "Runtime.callFunctionOn", cdp.Params{
			"objectId":            first.Result.ObjectID,
			"functionDeclaration": `function () { return typeof this === "function" ? this() : this }`,
			"awaitPromise":        true,
			"returnByValue":       true,
		}, &last)
	}
	if thrown := last.ExceptionDetails; err == nil && thrown != nil {
		err = op.Failed(op.CodeScriptError, "the page's script threw %s",
			op.Quote(op.Clip(thrown.Text+" "+thrown.Exception.Description, 600)))
	}
	return last.Result.Value, gone(err)
}

// Versions asks the browser for its product and protocol versions, which shows that it answers.
func (c *Context) Versions(ctx context.Context) (product, protocol string, err error) {
	var version struct{ Product, ProtocolVersion string }
	err = c.browser.conn.Call(ctx, "", "Browser.getVersion", nil, &version)
	return version.Product, version.ProtocolVersion, explain(err)
}
