package browser

import (
	"context"
	"time"

	"belay/internal/op"
)

// Choice is one option of a native dropdown, whose list is in no Frame.
type Choice struct {
	Index    int    `json:"index"`
	Label    string `json:"label"`
	Group    string `json:"group,omitempty"`
	Selected bool   `json:"selected"`
	Disabled bool   `json:"disabled"`
}

// OpenDropdown lists the options of the native dropdown that is open, or gives nil.
func (t *Tab) OpenDropdown(ctx context.Context) []Choice {
	_, choices := t.findDropdown(ctx)
	return choices
}

func (t *Tab) findDropdown(ctx context.Context) (*world, []Choice) {
	// A page that is loading may not answer. That is no hang, so this is no deadline.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(2*time.Second, cancel).Stop()
	worlds := locked(t.context.browser, func() (all []*world) {
		for _, f := range t.frames {
			if f.world != nil {
				all = append(all, f.world)
			}
		}
		return all
	})
	for _, w := range worlds {
		var choices []Choice
		if w.call(ctx, "openDropdown", nil, &choices) == nil && choices != nil {
			return w, choices
		}
	}
	return nil, nil
}

// closeDropdown chooses the option with an index, or with -1 none.
func (t *Tab) closeDropdown(ctx context.Context, index int) error {
	w, _ := t.findDropdown(ctx)
	switch {
	case w != nil:
		return afterInput(w.call(ctx, "closeDropdown", args{"index": index}, nil))
	case index < 0:
		return nil
	}
	return op.Failed(op.CodePageChanged, "the list has closed, so nothing was chosen").WithHint("Open it again")
}
