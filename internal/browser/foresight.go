package browser

import (
	"context"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// Foresight names the questions that an action will ask about its target, so that finding it can answer them too.
type Foresight struct {
	Control   *ControlQuestion `json:"control,omitempty"`
	KeyFields bool             `json:"keyFields"`
}

// ControlQuestion is what Worked is asked. With Enter, a field stands for the button that submits its form.
type ControlQuestion struct {
	At    *Offset           `json:"at"`
	Enter bool              `json:"enter"`
	Rules []locator.Locator `json:"rules"`
}

// Foreseen answers a Foresight, in the same task of the page as its target was found in.
type Foreseen struct {
	Asked     Foresight `json:"-"`
	Worked    Worked
	KeyFields []op.Field
}

// LocateAhead is Locate.
// If the page is still as in view, which must be the last that was remembered, it also answers ahead.
func (t *Tab) LocateAhead(
	ctx context.Context, target locator.Locator, view *snapshot.View, ahead Foresight,
) (*Element, *Foreseen, error) {
	matches, err := t.match(ctx, target, args{"ahead": ahead})
	if err != nil {
		return nil, nil, err
	}
	element, err := matches.One(target)
	if err != nil || matches.foreseen == nil || element.world.serial != view.Document {
		return element, nil, err
	}
	matches.foreseen.Asked = ahead
	return element, matches.foreseen, nil
}
