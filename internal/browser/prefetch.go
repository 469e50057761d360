package browser

import (
	"context"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

// Prefetch names the questions that an action will ask about its target, so that finding it can answer them too.
type Prefetch struct {
	Control   *ControlQuestion `json:"control,omitempty"`
	KeyFields bool             `json:"keyFields"`
}

// ControlQuestion is what ActivatedControl is asked. With Enter, a field stands for the button that submits its form.
type ControlQuestion struct {
	At    *Offset           `json:"at"`
	Enter bool              `json:"enter"`
	Rules []locator.Locator `json:"rules"`
}

// Prefetched answers a Prefetch, in the same task of the page as its target was found in.
type Prefetched struct {
	Asked            Prefetch `json:"-"`
	ActivatedControl ActivatedControl
	KeyFields        []op.Field
	Charset          string // as FormCharset gives it
}

// LocateAndPrefetch is Locate.
// If the page is still as in view, which must be the last that was remembered, it also answers ahead.
func (t *Tab) LocateAndPrefetch(
	ctx context.Context, target locator.Locator, view *snapshot.View, ahead Prefetch,
) (*Element, *Prefetched, error) {
	matches, err := t.match(ctx, target, args{"ahead": ahead})
	if err != nil {
		return nil, nil, err
	}
	element, err := matches.One(target)
	if err != nil || matches.prefetched == nil || element.world.serial != view.Document {
		return element, nil, err
	}
	matches.prefetched.Asked = ahead
	return element, matches.prefetched, nil
}
