package cdp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// sizes bound what a message may cost. A page decides how long an event is, as by what it logs or posts.
type sizes struct {
	text    int // one string of an event
	message int
}

// An event has a request's body twice, and the larger form of the 32 MB that belay reads is 43 MB.
func usualSizes() sizes { return sizes{text: 48 << 20, message: 100 << 20} }

// shortText is the length of a string, such as an id, that is kept even in a message that is full.
const shortText = 128

var replyStart = regexp.MustCompile(`^\{"id":(\d+)`)

// readMessage reads up to a zero byte. In an event, a string that does not fit becomes null.
// A reply that does not fit becomes an error.
func readMessage(from *bufio.Reader, limits sizes) ([]byte, error) {
	var parts [][]byte
	var long *thinner
	for size := 0; ; {
		part, err := from.ReadSlice(0)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		part = bytes.TrimSuffix(part, []byte{0})
		size += len(part)
		if long == nil && size > limits.text {
			long = newThinner(limits, append(parts, part))
			parts = nil
		} else if long != nil {
			long.write(part)
		} else if err == nil {
			return bytes.Join(append(parts, part), nil), nil
		} else {
			parts = append(parts, bytes.Clone(part))
		}
		if err == nil {
			return long.message(), nil
		}
	}
}

// thinner copies JSON, less the strings that do not fit.
type thinner struct {
	limits  sizes
	replyTo string
	kept    []byte

	inString, escaped, skipping bool
	start                       int // of the string that is being read
	thinned, overflowed         bool
}

func newThinner(limits sizes, parts [][]byte) *thinner {
	t := &thinner{limits: limits, kept: make([]byte, 0, limits.message+limits.message/16)}
	if id := replyStart.FindSubmatch(parts[0]); id != nil {
		t.replyTo, t.limits.text = string(id[1]), limits.message
	}
	for _, part := range parts {
		t.write(part)
	}
	return t
}

func (t *thinner) write(part []byte) {
	for _, c := range part {
		t.overflowed = t.overflowed || len(t.kept) == cap(t.kept)
		if t.overflowed {
			return
		}
		if !t.inString {
			t.inString, t.skipping, t.start = c == '"', false, len(t.kept)
			t.kept = append(t.kept, c)
			continue
		}
		if !t.skipping {
			t.kept = append(t.kept, c)
			length := len(t.kept) - t.start
			if length > t.limits.text || length > shortText && len(t.kept) > t.limits.message {
				t.kept, t.skipping, t.thinned = append(t.kept[:t.start], "null"...), true, true
			}
		}
		t.inString, t.escaped = t.escaped || c != '"', !t.escaped && c == '\\'
	}
}

// message is nil for an event that is too large even so.
func (t *thinner) message() []byte {
	switch {
	case t.replyTo != "" && (t.thinned || t.overflowed):
		return fmt.Appendf(nil, `{"id":%s,"error":{"code":-32000,"message":"the answer is larger than %d MB"}}`,
			t.replyTo, t.limits.message>>20)
	case t.overflowed:
		return nil
	}
	return t.kept
}
