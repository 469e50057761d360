package browser

import (
	"context"
	"time"

	"belay/internal/browser/cdp"
	"belay/internal/op"
)

// chooserTimeout is how long a clicked control has to ask for a file.
const chooserTimeout = 3 * time.Second

// chooser is a page's request for files.
type chooser struct {
	link          *link
	Mode          string
	BackendNodeID int
}

// TakesFiles reports whether e is, labels or alone holds a file input, shown or not.
func (e *Element) TakesFiles(ctx context.Context) (takes bool, err error) {
	err = e.world.call(ctx, "takesFiles", args{"ref": e.id, "count": 1}, &takes)
	return takes, err
}

// Attach gives files to e's file input. If it has none, e is clicked and the chooser that opens is answered.
// If none opens, they are dropped on it.
func (e *Element) Attach(ctx context.Context, paths []string) (dropped bool, err error) {
	err = e.attach(ctx, paths)
	if !op.HasCode(err, "not_a_file_field") {
		return false, err
	}
	if dropped, failure := e.dropFiles(ctx, paths); dropped {
		return true, failure
	}
	return false, err
}

func (e *Element) attach(ctx context.Context, paths []string) error {
	w, t := e.world, e.world.frame.tab
	var takes bool
	if err := w.call(ctx, "takesFiles", args{"ref": e.id, "count": len(paths)}, &takes); err != nil {
		return err
	}
	if !takes {
		return e.attachByChooser(ctx, paths)
	}
	var input struct{ Result struct{ ObjectID string } }
	defer w.link.send("Runtime.releaseObjectGroup", cdp.Params{"objectGroup": worldName})
	found := w.run("(ref) => belay.fileInput(ref)", cdp.Params{"objectGroup": worldName}, cdp.Params{"value": e.id})
	if err := t.await(ctx, found, hangTimeout, &input); err != nil {
		return gone(err)
	}
	set := w.link.send("DOM.setFileInputFiles", cdp.Params{"objectId": input.Result.ObjectID, "files": paths})
	return gone(t.await(ctx, set, hangTimeout, nil))
}

func (e *Element) attachByChooser(ctx context.Context, paths []string) error {
	t := e.world.frame.tab
	before := locked(t.context.browser, func() int { return t.choosers })
	if err := e.Click(ctx, Press{}); err != nil {
		return err
	}
	limit := chooserTimeout
	if e.Role == "text" { // nothing says that it can be clicked
		limit /= 4
	}
	opening, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if t.until(opening, func() bool { return t.choosers > before }) != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return op.Failed("not_a_file_field", "%s was clicked, and it did not ask for a file or take a drop", e.Label()).
			WithHint("Name the control that does, or the input itself as css=input[type=file]")
	}
	asked := locked(t.context.browser, func() chooser { t.choosers = before; return t.chooser }) // it is answered here
	if len(paths) > 1 && asked.Mode != "selectMultiple" {
		return op.Failed("one_file", "%s takes one file", e.Label()).WithHint("Upload them one at a time")
	}
	set := asked.link.send("DOM.setFileInputFiles", cdp.Params{"backendNodeId": asked.BackendNodeID, "files": paths})
	return gone(t.await(ctx, set, hangTimeout, nil))
}
