package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// worldName names the isolated world in which our script runs, out of the page's reach.
const worldName = "belay"

// maxRootDepth bounds how many closed roots, one inside another, a call will open.
const maxRootDepth = 12

// world is our script in one document.
type world struct {
	frame    *frame
	link     *link
	id       int
	unique   string
	serial   int64        // unique in its context
	refs     map[int]int  // the context's ref for each of the script's
	searched atomic.Int64 // the last offer of its text that was searched for secrets
	masked   sync.Map     // each redact.Piece that it has been told of
}

// args are the argument of a page script's method.
type args map[string]any

func errPageChanged() *op.Error {
	return op.Failed(op.CodePageChanged,
		"the page was replaced while belay was using it").WithHint("Take a new snapshot")
}

// worldOf gives the script in a frame's document, starting it if Chrome has not.
func (t *Tab) worldOf(ctx context.Context, f *frame) (*world, error) {
	b := t.context.browser
	if w := locked(b, func() *world { return f.world }); w != nil {
		return w, nil
	}
	l := locked(b, func() *link { return f.link })
	var made struct{ ExecutionContextID int }
	err := t.await(ctx, l.send("Page.createIsolatedWorld", cdp.Params{"frameId": f.id, "worldName": worldName}),
		2*hangTimeout, &made)
	if err == nil {
		err = t.await(
			ctx,
			l.send("Runtime.evaluate",
				cdp.Params{"expression": b.scripts.isolated, "contextId": made.ExecutionContextID}),
			hangTimeout,
			nil,
		)
	}
	w := locked(b, func() *world { return f.world })
	if err == nil && w == nil {
		err = errPageChanged()
	}
	return w, gone(err)
}

// gone reads Chrome's refusal of a call to a document as that document's end.
func gone(err error) error {
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return errPageChanged()
	}
	return err
}

func (w *world) run(function string, extra cdp.Params, arguments ...cdp.Params) *cdp.Reply {
	params := cdp.Params{"functionDeclaration": function, "uniqueContextId": w.unique}
	if len(arguments) > 0 {
		params["arguments"] = arguments
	}
	for name, value := range extra {
		params[name] = value
	}
	return w.link.send("Runtime.callFunctionOn", params)
}

type answer struct {
	Value    json.RawMessage
	Refusal  *refusal
	Suspects int // elements that may hide a closed shadow root
}

func (w *world) receive(ctx context.Context, reply *cdp.Reply, timeout time.Duration) (answer, error) {
	return w.receiveLine(ctx, reply, ownLine, timeout)
}

func (w *world) receiveLine(ctx context.Context, reply *cdp.Reply, line int, timeout time.Duration) (answer, error) {
	var called struct {
		Result           struct{ Value any }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	var a answer
	if err := w.frame.tab.await(ctx, reply, timeout, &called); err != nil {
		return a, gone(err)
	}
	if called.ExceptionDetails != nil {
		return a, fmt.Errorf("belay's page script failed: %s",
			op.Quote(op.Clip(called.ExceptionDetails.Exception.Description, 400)))
	}
	text, _ := called.Result.Value.(string)
	lines := strings.Split(text, "\n")
	if line >= len(lines) {
		return a, errors.New("belay's page script gave no answer")
	}
	return a, json.Unmarshal([]byte(lines[line]), &a)
}

func (w *world) decode(a answer, result any) error {
	if a.Refusal != nil {
		return a.Refusal.explain(w)
	}
	if result == nil || a.Value == nil {
		return nil
	}
	return json.Unmarshal(a.Value, result)
}

// call runs a method of the page script once.
func (w *world) call(ctx context.Context, method string, request args, result any) error {
	return w.callWithin(ctx, 0, method, request, result)
}

// callWithin is call for a method that may itself take up to limit.
func (w *world) callWithin(ctx context.Context, limit time.Duration, method string, request args, result any) error {
	if err := w.frame.tab.Obstacle(); err != nil {
		return err
	}
	a, err := w.receive(ctx, w.send(method, request), limit+hangTimeout)
	if err != nil {
		return err
	}
	return w.decode(a, result)
}

// look runs a method that only reads, and again whenever that turns up a closed shadow root or a secret.
func (w *world) look(ctx context.Context, method string, request args, result any) error {
	if err := w.frame.tab.Obstacle(); err != nil {
		return err
	}
	if err := w.adoptFrames(ctx); err != nil {
		return err
	}
	timeout := hangTimeout
	if budget, limited := request["budget"]; limited && budget == 0 || method == "readMarkdown" || method == "allText" {
		timeout *= 8 // the whole of a very large page
	}
	for depth := 0; ; depth++ {
		offer := w.offer(method, request)
		reply := w.sendThen(method, request, offer)
		a, err := w.receive(ctx, reply, timeout)
		found := false
		if err == nil && offer != nil {
			found, err = w.maskSecrets(ctx, reply, afterLine)
		}
		if found && depth > 2*maxRootDepth {
			return op.Failed("secret_shown", "the page keeps showing new secrets, so it cannot be searched or pictured").
				WithHint("Use a ref from belay snapshot")
		}
		if err == nil && !found && a.Suspects > 0 && depth < maxRootDepth {
			found, err = w.adoptRoots(ctx)
		}
		if err != nil {
			return err
		}
		if !found {
			return w.decode(a, result)
		}
	}
}

// adoptRoots asks Chrome which suspects host a closed root, and hands those roots to the script.
func (w *world) adoptRoots(ctx context.Context) (found bool, err error) {
	var suspects struct {
		Result struct {
			DeepSerializedValue struct {
				Value []struct {
					Value struct {
						ShadowRoot *struct{ Value struct{ BackendNodeID int } }
					}
				}
			}
		}
	}
	reply := w.run(
		"() => belay.takeSuspects()",
		cdp.Params{"objectGroup": worldName, "serializationOptions": cdp.Params{
			"serialization":        "deep",
			"maxDepth":             1,
			"additionalParameters": cdp.Params{"maxNodeDepth": 0, "includeShadowTree": "all"},
		}},
	)
	defer w.link.send("Runtime.releaseObjectGroup", cdp.Params{"objectGroup": worldName})
	if err := w.frame.tab.await(ctx, reply, hangTimeout, &suspects); err != nil {
		return false, gone(err)
	}
	var roots []*cdp.Reply
	for _, host := range suspects.Result.DeepSerializedValue.Value {
		if root := host.Value.ShadowRoot; root != nil {
			roots = append(roots, w.resolveNode(root.Value.BackendNodeID))
		}
	}
	for _, root := range roots {
		if err := w.hand(ctx, root, "(root) => belay.adoptRoot(root)"); err != nil {
			return false, err
		}
	}
	return len(roots) > 0, nil
}

func (w *world) resolveNode(backendID int) *cdp.Reply {
	return w.link.send("DOM.resolveNode",
		cdp.Params{"backendNodeId": backendID, "executionContextId": w.id, "objectGroup": worldName})
}

// hand passes a node that is being resolved to a function of the script. A node that has gone is skipped.
func (w *world) hand(ctx context.Context, resolving *cdp.Reply, function string, more ...cdp.Params) error {
	var node struct{ Object struct{ ObjectID string } }
	err := w.frame.tab.await(ctx, resolving, hangTimeout, &node)
	if _, refused := errors.AsType[*cdp.Error](err); refused {
		return nil
	}
	if err == nil {
		w.run(function, nil, append([]cdp.Params{{"objectId": node.Object.ObjectID}}, more...)...)
	}
	return err
}

// adoptFrames tells the script which frame each of its iframes holds.
func (w *world) adoptFrames(ctx context.Context) error {
	t := w.frame.tab
	owners := map[string]*cdp.Reply{}
	t.context.browser.mu.Lock()
	for id, f := range t.frames {
		if f.parent == w.frame && f.adoptedBy != w {
			f.adoptedBy = w
			owners[id] = w.link.send("DOM.getFrameOwner", cdp.Params{"frameId": id})
		}
	}
	t.context.browser.mu.Unlock()
	for id, reply := range owners {
		var owner struct{ BackendNodeID int }
		err := t.await(ctx, reply, hangTimeout, &owner)
		if err == nil {
			err = w.hand(ctx, w.resolveNode(owner.BackendNodeID), "(owner, id) => belay.adoptFrame(owner, id)",
				cdp.Params{"value": id})
		}
		if _, refused := errors.AsType[*cdp.Error](err); err != nil && !refused {
			return err
		}
	}
	return nil
}
