package browser

import (
	"context"
	"strings"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// Markdown is a page or a part of it, as text.
type Markdown struct {
	Text    string
	Hidden  int
	Folded  int  // links of navigation that were left out
	Partial bool // the page is past the limit of size or nesting
}

// Markdown reads element, or the whole page if that is nil, with its frames in place.
// A brief reading leaves out the site's navigation, and its own addresses that have a long query.
func (t *Tab) Markdown(ctx context.Context, element *Element, brief bool) (text Markdown, err error) {
	request := args{"brief": brief}
	w, err := t.worldFor(ctx, element, request)
	if err != nil {
		return text, err
	}
	return t.markdownOf(ctx, w, request, 0)
}

func (t *Tab) markdownOf(ctx context.Context, w *world, request args, depth int) (text Markdown, err error) {
	if err := w.look(ctx, "readMarkdown", request, &text); err != nil {
		return text, err
	}
	// The script leaves each frame's id between two zero bytes.
	parts := strings.Split(text.Text, "\x00")
	for i := 1; i < len(parts); i += 2 {
		inner := Markdown{Partial: true}
		if depth < maxFrameDepth {
			_ = t.inFrame(ctx, parts[i], func(ctx context.Context, child *world) error { // unreadable is partial
				read, err := t.markdownOf(ctx, child, args{}, depth+1)
				if err == nil {
					inner = read
				}
				return err
			})
		}
		parts[i], text.Hidden, text.Partial = inner.Text, text.Hidden+inner.Hidden, text.Partial || inner.Partial
	}
	text.Text = strings.Join(parts, "")
	return text, nil
}

// Text is all that a person could read on the page, a line for each block. It holds no field's value.
func (t *Tab) Text(ctx context.Context) (string, error) {
	var all []string
	err := t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) {
		var text string
		err := w.look(ctx, "allText", nil, &text)
		all = append(all, text)
		return false, err
	})
	return strings.Join(all, "\n"), err
}

// Facts says where the page is, with no lines.
func (t *Tab) Facts(ctx context.Context) (*snapshot.View, error) {
	view := &snapshot.View{Tab: t.ID}
	return view, t.onPage(ctx, func(top *world) error { return top.call(ctx, "pageFacts", nil, view) })
}

// Rows are the cells of a table, or the pieces of a list's items.
type Rows struct {
	Headers [][]string
	Rows    [][]string
	Partial bool
}

// Rows takes up to maxRows rows of a table, grid or list, scrolling one that draws only a few at a time.
func (e *Element) Rows(ctx context.Context, maxRows int, limit time.Duration) (rows Rows, err error) {
	request := args{"ref": e.id, "rows": maxRows, "limit": limit.Milliseconds()}
	err = e.world.callWithin(ctx, limit, "extractRows", request, &rows)
	return rows, err
}

// KeyFields are the labelled values that an approver would check, in the document of element, or the page's if that is
// nil.
func (t *Tab) KeyFields(ctx context.Context, element *Element) (fields []op.Field, err error) {
	err = t.callAt(ctx, element, "keyFields", &fields)
	return fields, err
}

// ChangedLook names something that the latest action has drawn differently, or is "".
func (t *Tab) ChangedLook(ctx context.Context) (what string) {
	_ = t.eachFrame(ctx, func(ctx context.Context, w *world) (bool, error) { // a page that has gone shows nothing
		var line *snapshot.Line
		err := w.call(ctx, "changedLook", nil, &line)
		if line != nil {
			line.Name = op.Clip(line.Name, 60)
			what = w.element(*line).Handle()
		}
		return line != nil, err
	})
	return what
}
