package session

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/op"
)

// expectTimeout is how long an expectation has to come true, unless the caller gave a timeout.
const expectTimeout = 5 * time.Second

// condition is something that may come to hold of the page.
type condition struct {
	holds func(context.Context) (bool, error)
	// instead says what was so, once it has not come to hold.
	instead func() string
	// offline is set if holds needs no readable page.
	offline bool
}

// matchesURL matches a glob against the whole URL, or against its path with or without the query.
func matchesURL(glob, address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return op.Glob(glob, address)
	}
	bare := *parsed
	bare.RawQuery, bare.Fragment = "", ""
	for _, form := range []string{address, bare.String(), parsed.RequestURI(), parsed.Path,
		parsed.RequestURI() + "#" + parsed.Fragment} {
		if op.Glob(glob, form) {
			return true
		}
	}
	return false
}

func (st *step) urlIs(glob string) condition {
	return condition{
		offline: true,
		holds:   func(context.Context) (bool, error) { return matchesURL(glob, st.redactor.Text(st.tab.URL())), nil },
		instead: func() string {
			return fmt.Sprintf("the URL is %s, which does not match %s", snapshot.Address(st.tab.URL()), op.Quote(glob))
		},
	}
}

func (st *step) textShows(text string) condition {
	return condition{
		holds: func(ctx context.Context) (bool, error) {
			if dialog := st.tab.Dialog(); dialog != nil && strings.Contains(dialog.Message, text) {
				return true, nil
			}
			return st.tab.ShowsText(ctx, text, st.watch != nil)
		},
		instead: func() string { return "the page does not show " + op.Quote(text) },
	}
}

// requestPattern is a method, which may be missing, and a glob.
type requestPattern struct{ method, glob string }

func parseRequestPattern(text string) (requestPattern, error) {
	words := strings.Fields(text)
	switch {
	case len(words) == 1 && strings.ContainsAny(words[0], "/*"):
		return requestPattern{glob: words[0]}, nil
	case len(words) == 2:
		return requestPattern{strings.ToUpper(words[0]), words[1]}, nil
	}
	return requestPattern{}, op.Invalid("bad_argument", "%s does not name a request", op.Quote(text)).
		WithHint("Write it as 'POST /path', where * is any text")
}

func (p requestPattern) matches(method, address string) bool {
	return (p.method == "" || p.method == "*" || p.method == method) && matchesURL(p.glob, address)
}

// answered holds once a request made since the latest action began has been answered without an error.
func (st *step) answered(text string) condition {
	pattern, _ := parseRequestPattern(text) // checked before the action
	matches := func(x browser.Exchange) bool {
		return pattern.matches(x.Method, st.redactor.Text(x.URL))
	}
	instead := func() string {
		var others []string
		for _, x := range st.context.Exchanges(st.since) {
			if matches(x) {
				return st.describeExchange(x) + " is not a good answer to " + op.Quote(text)
			}
			if len(others) < 5 && (x.Type == "Document" || isCall(x)) {
				others = append(others, st.describeExchange(x))
			}
		}
		if len(others) == 0 {
			return "no request matched " + op.Quote(text) + ": the page made none"
		}
		return "no request matched " + op.Quote(text) + ": the page made " + strings.Join(others, ", ")
	}
	return condition{offline: true, instead: instead, holds: func(context.Context) (bool, error) {
		refused := false
		for _, x := range st.context.Exchanges(st.since) {
			if matches(x) && x.Status > 0 && x.Status < 400 {
				return true, nil
			}
			refused = refused || matches(x) && x.Status >= 400
		}
		if refused {
			return false, errUnmet
		}
		return false, nil
	}}
}

// errUnmet means that a condition does not hold, and that waiting has ended.
var errUnmet = errors.New("unmet")

// await waits until c holds. If time runs out first it fails with code, saying what was so instead.
func (st *step) await(ctx context.Context, code string, c condition) error {
	for {
		changed := st.context.Changed()
		holds, err := c.holds(ctx)
		switch {
		case holds:
			return nil
		case err != nil:
		case c.offline:
			select {
			case <-changed:
			case <-ctx.Done():
			}
		default:
			err = st.tab.NextChange(ctx)
		}
		if errors.Is(err, errUnmet) || ctx.Err() != nil && !op.HasCode(err, op.CodeHung) {
			return op.Failed(code, "%s", c.instead())
		}
		if err != nil {
			return err
		}
	}
}

func (st *step) checkPreconditions(ctx context.Context) error {
	var conditions []condition
	if st.args.Has("if_url") {
		conditions = append(conditions, st.urlIs(st.args.String("if_url")))
	}
	if st.args.Has("if_text") {
		conditions = append(conditions, st.textShows(st.args.String("if_text")))
	}
	for _, c := range conditions {
		if holds, err := c.holds(ctx); err != nil {
			return err
		} else if !holds {
			return op.Failed(op.CodePrecondition, "%s, so nothing was tried", c.instead())
		}
	}
	return nil
}

// checkExpectations refuses one that could never be judged, before anything is done.
func (st *step) checkExpectations() (err error) {
	for _, name := range []string{"expect_response", "response"} {
		if st.args.Has(name) && err == nil {
			_, err = parseRequestPattern(st.args.String(name))
		}
	}
	for _, name := range []string{"if_text", "expect_text"} {
		if st.args.Has(name) && strings.TrimSpace(st.args.String(name)) == "" {
			err = op.Invalid("bad_argument", "--%s is empty, which every page would match",
				strings.ReplaceAll(name, "_", "-")).
				WithHint("Give it some text")
		}
	}
	return err
}

// awaitExpectations judges those of a call: the step's own, or the one that a hold had cut short.
func (st *step) awaitExpectations(ctx context.Context, call op.Call) error {
	if call.Timeout == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, expectTimeout)
		defer cancel()
	}
	for _, expected := range []struct {
		name string
		of   func(string) condition
	}{{"expect_response", st.answered}, {"expect_url", st.urlIs}, {"expect_text", st.textShows}} {
		if !call.Args.Has(expected.name) {
			continue
		}
		c := expected.of(call.Args.String(expected.name))
		err := st.untilHeld(ctx, func(ctx context.Context) error { return st.await(ctx, "expectation", c) })
		if op.HasCode(err, op.CodeDialogOpen) || op.HasCode(err, op.CodeTabClosed) {
			err = op.Failed(op.CodeExpectation, "%s", c.instead())
		}
		if op.HasCode(err, op.CodeExpectation) {
			return op.Unmet(call.Op, op.AsError(err).Message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
