package snapshot

import (
	"cmp"
	"slices"
	"strings"

	"belay/internal/op"
)

// How many bytes go to what has come and to what has changed or gone, besides messages and forms.
const (
	addedRoom   = 3000
	changedRoom = 800
)

// Changes is the difference between two views of one document.
type Changes struct {
	// Lines are all of them, and Urgent the first of those: dialogs, messages and fields that are refused.
	Lines, Urgent []string
	// Sweeping means that most of the page is new, so a snapshot says it better.
	Sweeping bool

	all    []change
	behind int // changes under a dialog, which are told when it closes
	view   *View
	old    []Line
	was    []int
}

// change is one line of a difference.
type change struct {
	text  string
	at    int // its line in the later view, or -1
	under int // the change that it is printed inside, or -1

	added  bool
	urgent bool
	needed bool // to fill in a form
	minor  bool // it is told only if nothing else has changed
}

func (c Changes) listed() Changes {
	var rest []string
	for _, one := range c.all {
		if one.urgent {
			c.Urgent = append(c.Urgent, one.text)
		} else {
			rest = append(rest, one.text)
		}
	}
	c.Lines = slices.Concat(c.Urgent, rest)
	return c
}

// Any reports whether the views differ.
func (c Changes) Any() bool { return len(c.all) > 0 || c.behind > 0 }

// Tell prints what matters within budget: dialogs and messages, then what is nearest to the
// element with the key target, then a count of the rest.
func (c Changes) Tell(target int64, budget int) string {
	const countRoom = 80
	budget -= countRoom
	shown, order := make([]bool, len(c.all)), c.byDistance(target)
	take := func(limit int, wanted func(change) bool) {
		for _, i := range order {
			if shown[i] || !wanted(c.all[i]) {
				continue
			}
			cost := 0
			for at := i; at >= 0 && !shown[at]; at = c.all[at].under {
				cost += len(c.all[at].text) + 1
			}
			if cost > budget || limit <= 0 {
				return
			}
			for at := i; at >= 0; at = c.all[at].under {
				shown[at] = true
			}
			limit, budget = limit-cost, budget-cost
		}
	}
	take(budget, func(one change) bool { return one.urgent && (one.needed || one.under < 0) })
	take(addedRoom, func(one change) bool { return one.urgent })
	take(budget*3/4, func(one change) bool { return one.needed && one.added && !one.minor })
	take(changedRoom, func(one change) bool { return one.needed && !one.minor })
	take(changedRoom, func(one change) bool { return !one.added && !one.minor })
	take(addedRoom, func(one change) bool { return one.added && !one.minor })
	if !slices.Contains(shown, true) {
		take(changedRoom, func(change) bool { return true })
	}

	var first, rest []string
	left := 0
	for i, one := range c.all {
		switch {
		case !shown[i] && one.minor:
		case !shown[i]:
			left++
		case one.urgent:
			first = append(first, one.text)
		default:
			rest = append(rest, one.text)
		}
	}
	if left > 0 {
		rest = append(rest, "and "+op.Count(left, "more change")+". snapshot shows the page")
	}
	if c.behind > 0 && len(first)+len(rest) == 0 {
		rest = append(rest, op.Count(c.behind, "change")+" behind the dialog")
	}
	return strings.Join(append(first, rest...), "\n")
}

// byDistance orders the changes by how far each is from the target, or else from the top of the viewport.
func (c Changes) byDistance(target int64) []int {
	hasKey := func(l Line) bool { return l.Key == target && l.Role != "text" }
	centre := slices.IndexFunc(c.view.Lines, hasKey)
	if was := slices.IndexFunc(c.old, hasKey); centre < 0 && was >= 0 {
		centre = slices.IndexFunc(c.was, func(at int) bool { return at >= was })
	}
	if centre < 0 {
		centre = max(slices.IndexFunc(c.view.Lines, func(l Line) bool { return l.Place != Above }), 0)
	}
	// Lines that came together are as far as the nearest of them, and are read from their top.
	distance, order := make([]int, len(c.all)), make([]int, len(c.all))
	for i := 0; i < len(c.all); {
		end := i + 1
		for end < len(c.all) && c.all[i].added && c.all[end].added {
			end++
		}
		far := max(c.all[i].at-centre, centre-c.all[end-1].at, 0)
		if c.all[i].at < 0 {
			far = 0
		}
		for ; i < end; i++ {
			distance[i], order[i] = far, i
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(distance[a], distance[b]) })
	return order
}

// Fit joins as many lines as the budget holds, and counts the rest.
func Fit(lines []string, budget int, advice string) string {
	size := 0
	for i, line := range lines {
		size += len(line) + 1
		if size > budget-len(advice)-40 {
			return strings.Join(append(lines[:i:i], "cut: "+op.Count(len(lines)-i, "more line")+". "+advice), "\n")
		}
	}
	return strings.Join(lines, "\n")
}

// Messages prints only the dialogs and messages that have come since last, which may be nil or another page.
func Messages(last, v *View) string {
	if last == nil || last.Document != v.Document {
		last = &View{}
	}
	return Fit(Diff(last, v, nil, 0).Urgent, addedRoom, "Take a snapshot")
}
