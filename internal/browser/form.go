package browser

import (
	"context"

	"belay/internal/browser/snapshot"
)

// FieldKind says how a field is set.
type FieldKind string

// The kinds of field. Those of groups are the role of what they hold.
const (
	TextField     FieldKind = "text"
	ListField     FieldKind = "list"
	ToggleField   FieldKind = "toggle"
	RadioGroup    FieldKind = "radio"
	CheckboxGroup FieldKind = "checkbox"
)

// Kind says how the field that e is, labels or holds is set.
func (e *Element) Kind(ctx context.Context) (kind FieldKind, err error) {
	err = e.world.call(ctx, "fieldKind", args{"ref": e.id}, &kind)
	return kind, err
}

// ExactSuggestion is the suggestion on show that says just what has been typed into e, or nil.
func (e *Element) ExactSuggestion(ctx context.Context) *Element {
	var line *snapshot.Line
	if err := e.world.call(ctx, "exactSuggestion", args{"ref": e.id}, &line); err != nil || line == nil {
		return nil
	}
	return e.world.element(*line)
}

// FormCharset is the charset in which an element's form is submitted, or the page's if element is nil.
func (t *Tab) FormCharset(ctx context.Context, element *Element) (charset string, err error) {
	err = t.callAt(ctx, element, "formCharset", &charset)
	return charset, err
}

// Select is a select that has a name, with its options.
type Select struct {
	Name    string
	Options []struct{ Value, Label string }
}

// Selects lists those in the document of element, or the page's if that is nil.
func (t *Tab) Selects(ctx context.Context, element *Element) (selects []Select, err error) {
	err = t.callAt(ctx, element, "namedSelects", &selects)
	return selects, err
}
