package session

import (
	"context"
	"time"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/locator"
)

const (
	// seekTimeout bounds the search of virtual and endless lists for a target that is not drawn.
	seekTimeout = 10 * time.Second
	// appearTimeout bounds the wait for a target on a page that is still at work.
	appearTimeout = 5 * time.Second
)

// resolve finds the one element that target names. One that is not there yet is
// waited for while the page is at work, and sought in lists that draw only some rows.
func (st *step) resolve(ctx context.Context, target string) (*browser.Element, error) {
	return st.resolveBy(ctx, target, st.tab.Locate)
}

// resolveBy is resolve, with its first try made by locate.
func (st *step) resolveBy(
	ctx context.Context, target string, locate func(context.Context, locator.Locator) (*browser.Element, error),
) (*browser.Element, error) {
	steps, err := locator.Parse(target)
	if err != nil {
		return nil, err
	}
	element, err := locate(ctx, steps)
	if steps[0].By != locator.ByRef {
		for end := time.Now().Add(share(ctx, appearTimeout)); op.HasCode(err, op.CodeNoMatch) &&
			time.Now().Before(end); {
			if expected, _ := st.tab.ExpectsChange(ctx); !expected || st.tab.NextChange(ctx) != nil {
				break
			}
			element, err = st.tab.Locate(ctx, steps)
		}
		if op.HasCode(err, op.CodeNoMatch) {
			element, err = st.seek(ctx, steps, err)
		}
	}
	if err == nil && st.record.Resolved == "" {
		st.record.Resolved = stableLocator(steps, element).String()
	}
	return element, err
}

// resolveAhead resolves an action's target.
// On a page that is as it was last shown whole, one call also answers what intent asks.
func (st *step) resolveAhead(ctx context.Context, a action) (*browser.Element, error) {
	last := st.shown[st.tab]
	question, err := controlQuestion(a, st.Scope().Controls())
	if err != nil || last == nil || last != st.lastLook || last.CutAbove || last.CutBelow {
		return st.resolve(ctx, a.target)
	}
	return st.resolveBy(
		ctx,
		a.target,
		func(ctx context.Context, steps locator.Locator) (element *browser.Element, err error) {
			var ahead browser.Prefetch
			if !a.passive {
				ahead = browser.Prefetch{Control: question, KeyFields: !a.typing}
			}
			element, st.prefetched, err = st.tab.LocateAndPrefetch(ctx, steps, last, ahead)
			return element, err
		},
	)
}

func (st *step) seek(ctx context.Context, steps locator.Locator, missing error) (*browser.Element, error) {
	outcome, err := st.tab.Seek(ctx, browser.Sought{Target: steps}, st.seekLimit(ctx))
	switch {
	case err != nil:
		return nil, err
	case outcome == browser.SeekTime:
		return nil, op.AsError(missing).
			WithHint("A list was scrolled for it until time ran out. Raise --timeout, or use the page's own search")
	default:
		return st.tab.Locate(ctx, steps)
	}
}

// seekLimit is how long a search by scrolling may take. A caller's own timeout lifts the usual bound.
func (st *step) seekLimit(ctx context.Context) time.Duration {
	return share(ctx, max(seekTimeout, st.call.Timeout))
}

// share is the most that a part of a step may take, leaving time for the rest.
func share(ctx context.Context, most time.Duration) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return min(most, time.Until(deadline)*3/4)
	}
	return most
}

// stableLocator names element in a way that another session could use: as it was named, unless that was by ref.
func stableLocator(steps locator.Locator, element *browser.Element) locator.Locator {
	if steps[0].By != locator.ByRef {
		return steps
	}
	own := locator.Step{By: locator.ByRole, Role: element.Role, Value: element.Name, Named: true}
	switch {
	case element.Role == "text":
		own = locator.Step{By: locator.ByText, Value: element.Name, Named: true}
	case element.Name == "":
		own.Value, own.Named = element.Near, element.Near != ""
	}
	if element.Row == "" || element.RowRole == "" {
		return locator.Locator{own}
	}
	return locator.Locator{{By: locator.ByRole, Role: element.RowRole, Value: element.Row, Named: true}, own}
}

// optionalTarget resolves the target of a command that also works on the whole page.
func (st *step) optionalTarget(ctx context.Context) (err error) {
	err = st.needPage(ctx)
	if err == nil && st.args.String("target") != "" {
		st.element, err = st.resolve(ctx, st.args.String("target"))
	}
	return err
}

// candidates are the controls that a caller whose locator matched nothing may have meant.
func candidates(view *snapshot.View, target string) (lines []string) {
	steps, err := locator.Parse(target)
	if err != nil {
		return nil
	}
	for _, role := range []string{steps[len(steps)-1].Role, ""} {
		for _, line := range view.Lines {
			if (line.Role == role || role == "" && line.Ref != 0) && line.Place != snapshot.Above && !line.Covered {
				line.States, line.Options = nil, nil
				lines = append(lines, op.Clip(line.String(), 120))
			}
		}
		if len(lines) > 0 {
			break
		}
	}
	return lines
}
