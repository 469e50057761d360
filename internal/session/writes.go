package session

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"belay/internal/guard/gate"
	"belay/internal/op"
)

const (
	// maxLandings is for how many addresses the session remembers where a write led.
	maxLandings = 500
	// maxWriteLines is how many entries of a result's writes its text spells out.
	maxWriteLines = 5
)

// landing is what is known of where the latest write to an address led.
type landing struct {
	page       string
	unanswered bool // a step has left it held, or with no reply
}

func (s *Session) noteLanding(url string, change func(*landing)) {
	known, _ := s.landings.Peek(url)
	change(&known)
	s.landings.Add(url, known)
}

// Landing is the page that a write to url led to, or "". It is for use inside Step.
func (s *Session) Landing(url string) string {
	known, _ := s.landings.Peek(url)
	return known.page
}

// tellWrites lists every write that has left since the last result.
func (st *step) tellWrites(report gate.Report) {
	reported := slices.Concat(report.Writes, report.InFlight)
	for _, write := range reported {
		st.noteLanding(write.URL, func(l *landing) {
			// A write lands where its own action or the first wait for it ends,
			// never on a page that the caller then chose.
			own := l.unanswered == (st.call.Op == "wait") && !st.call.Has(op.Navigates)
			if write.Outcome == "answered" && st.watch != nil && st.tab != nil && own {
				l.page = st.tab.URL()
			}
			l.unanswered = write.Outcome == "unknown"
		})
	}
	for _, held := range report.Held {
		st.noteLanding(held.URL, func(l *landing) { l.unanswered = true })
	}
	st.result.Writes = op.Tally(slices.Concat(st.result.Writes, reported))
	more := 0
	// What was sent comes straight after the first line, before what the page then showed.
	seen := withoutOK(st.result.Text)
	if st.watch == nil {
		seen = ""
	}
	st.result.Text = strings.TrimSuffix(strings.TrimSuffix(st.result.Text, seen), "\n")
	defer st.result.Say(seen)
	for i, write := range st.result.Writes {
		if i < maxWriteLines {
			st.result.Say(st.describeWrite(write))
		} else {
			more += max(write.Count, 1)
		}
	}
	if more > 0 {
		st.result.Say("sent " + op.Count(more, "more write"))
	}
	if len(st.result.Writes) > 0 && st.result.Changed != nil {
		st.result.Changed = new(true)
	}
}

func (st *step) describeWrite(write op.Write) string {
	line := "sent " + write.Method + " " + st.shorten(write.URL)
	if write.Count > 1 {
		line += fmt.Sprintf(" %d times", write.Count)
	}
	switch {
	case write.Outcome == "answered" || write.Status != 0:
		line += fmt.Sprintf(": %d", write.Status)
	case write.Outcome == "failed":
		return ""
	default:
		line += ": no reply"
	}
	if write.Error != "" {
		line += " with an error"
	}
	if names := operationsBeyond(write); names != "" {
		line += " (" + names + ")"
	}
	return line
}

// operationsBeyond names a write's operations, without a method and a route that its own line gives.
func operationsBeyond(write op.Write) string {
	address, err := url.QueryUnescape(write.URL)
	if err != nil {
		return write.Operation
	}
	var names []string
	for name := range strings.SplitSeq(write.Operation, ", ") {
		method, route, _ := strings.Cut(name, " ")
		switch {
		case !strings.Contains(route, "/") || !hasRoute(address, route):
			names = append(names, name)
		case method != write.Method:
			names = append(names, method)
		}
	}
	return strings.Join(names, ", ")
}

// hasRoute reports whether an address has each segment of a route, in order. It may have ids between them.
func hasRoute(address, route string) bool {
	segments := strings.FieldsFunc(address, func(r rune) bool { return strings.ContainsRune("/?&=", r) })
	for segment := range strings.SplitSeq(route, "/") {
		at := slices.Index(segments, segment)
		if at < 0 {
			return false
		}
		segments = segments[at+1:]
	}
	return true
}
