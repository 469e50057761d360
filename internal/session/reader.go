package session

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/policy"
)

// addressRoom is how much of an address follows its origin in an action's result.
const addressRoom = 90

// reader is what the person or model at the other end has read. The steps of a script add nothing to it.
type reader struct {
	view   *snapshot.View // the page, when it was last told of
	url    string         // the last address printed
	origin string         // whose navigation memory holds
	memory snapshot.Memory
}

// memoryOf is what the reader has seen of a view's site.
func (st *step) memoryOf(view *snapshot.View) *snapshot.Memory {
	if st.call.Unread {
		return &snapshot.Memory{}
	}
	if origin := policy.OriginOf(view.URL); origin != st.reader.origin {
		st.reader.origin, st.reader.memory = origin, snapshot.Memory{}
	}
	return &st.reader.memory
}

// headerOf names a page. Its address is given when that has changed, and its origin when that has.
func (st *step) headerOf(view *snapshot.View) string {
	if st.call.Unread {
		return view.Header()
	}
	if st.args.Has("viewport") || st.args.Has("device") { // the size was asked for, and only the full header gives it
		st.reader.url = view.URL
		return view.Header()
	}
	address := ""
	if view.URL != st.reader.url || st.call.Has(op.Navigates) {
		origin := policy.OriginOf(view.URL)
		rest, hasOrigin := strings.CutPrefix(st.redactor.Text(view.URL), origin)
		if origin == policy.OriginOf(st.reader.url) || !hasOrigin {
			origin = ""
		}
		address = snapshot.Address(origin + op.Clip(rest, addressRoom))
	}
	st.reader.url = view.URL
	header := snapshot.ShortHeader(view.Title, address)
	if view.Tab != 1 || len(st.announced) > 1 {
		header += "  tab " + strconv.Itoa(view.Tab)
	}
	return header
}

// keepNotes picks out what a recap would miss: all but the page's own lines, and of those the messages, which may pass.
func (st *step) keepNotes() {
	if !st.call.Unread || st.watch == nil && st.result.Error == nil {
		return
	}
	ofPage := strings.Split(st.redactor.Text(st.ofPage), "\n")
	for line := range strings.SplitSeq(withoutOK(st.result.Text), "\n") {
		isPassing := strings.HasPrefix(line, "+ alert ") || strings.HasSuffix(line, "(gone again)")
		isEarlier := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "changed before")
		if line != "" && line != noChange && !isEarlier && (isPassing || !slices.Contains(ofPage, line)) {
			st.result.Notes = append(st.result.Notes, line)
		}
	}
}

// recap tells how the page differs from what the reader last had, after steps whose results only code has seen.
// Its value is the part of that which must be told in any case.
func (st *step) recap(ctx context.Context) error {
	last := st.reader.view
	view, err := st.look(ctx)
	if err != nil {
		return err
	}
	if last != nil && last.Tab != view.Tab {
		last = nil
	}
	if !st.tellDifference(last, view, nil) {
		st.result.Say(noChange)
	}
	st.result.Value = st.redactor.Text(snapshot.Messages(last, view))
	return nil
}
