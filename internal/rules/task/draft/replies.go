package draft

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// The bounds on the replies that one session remembers.
const maxReplies, maxReplyBytes = 1000, 4 << 20

// Reply is the site's answer to one operation that read.
type Reply struct {
	Method, URL string
	Operation   string
	At          time.Time
	JSON        json.RawMessage
}

// kind is what the replies of one poll, or of one search, have in common.
func (r Reply) kind() string { return r.Method + " " + Shape(pathOf(r.URL)) + " " + r.Operation }

// Shape is a path without the numbers that differ from one request of a kind to the next.
func Shape(path string) string {
	return strings.Join(strings.FieldsFunc(path, func(r rune) bool { return '0' <= r && r <= '9' }), "0")
}

// Replies are a session's latest, within a bound. The kind that takes the most room
// gives way first, so that a poll cannot crowd out the one list of suppliers.
type Replies struct {
	kinds map[string][]Reply
	bytes map[string]int
	count int
	total int
}

// Add remembers a reply, unless one of its kind has said the same.
func (all *Replies) Add(r Reply) {
	if all.kinds == nil {
		all.kinds, all.bytes = map[string][]Reply{}, map[string]int{}
	}
	kind := r.kind()
	if slices.ContainsFunc(all.kinds[kind], func(other Reply) bool { return bytes.Equal(other.JSON, r.JSON) }) {
		return
	}
	all.kinds[kind] = append(all.kinds[kind], r)
	all.weigh(kind, r, 1)
	for all.count > maxReplies {
		all.forget(func(kind string) int { return len(all.kinds[kind]) })
	}
	for all.total > maxReplyBytes {
		all.forget(func(kind string) int { return all.bytes[kind] })
	}
}

func (all *Replies) weigh(kind string, r Reply, sign int) {
	size := sign * (len(r.JSON) + len(r.URL) + len(r.Operation))
	all.bytes[kind] += size
	all.total += size
	all.count += sign
}

// forget drops the oldest reply of the kind that measures most.
func (all *Replies) forget(measure func(kind string) int) {
	largest := ""
	for kind := range all.kinds {
		if measure(kind) > measure(largest) {
			largest = kind
		}
	}
	all.weigh(largest, all.kinds[largest][0], -1)
	all.kinds[largest] = slices.Delete(all.kinds[largest], 0, 1)
	if len(all.kinds[largest]) == 0 {
		delete(all.kinds, largest)
		delete(all.bytes, largest)
	}
}

// Redacted lists the replies, oldest first.
func (all *Replies) Redacted(redact func(string) string) (list []Reply) {
	for _, replies := range all.kinds {
		for _, r := range replies {
			r.URL, r.Operation, r.JSON = redact(r.URL), redact(r.Operation), json.RawMessage(redact(string(r.JSON)))
			list = append(list, r)
		}
	}
	slices.SortStableFunc(list, func(a, b Reply) int { return a.At.Compare(b.At) })
	return list
}
