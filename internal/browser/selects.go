package browser

import "context"

// Select is a select that has a name, with its options.
type Select struct {
	Name    string
	Options []struct{ Value, Label string }
}

// Selects lists those in the document of element, or the page's if that is nil.
func (t *Tab) Selects(ctx context.Context, element *Element) (selects []Select, err error) {
	request := args{}
	w, err := t.worldFor(ctx, element, request)
	if err == nil {
		err = w.call(ctx, "namedSelects", request, &selects)
	}
	return selects, err
}
