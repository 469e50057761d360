// Package redact removes secrets from text before it is shown or stored: values
// that it was told of, in the encodings in which pages echo them; card numbers;
// and the values of URL parameters and headers whose names mark them as secret.
//
// It is pure. It must never do I/O, nor give back a value that it was told.
package redact

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"belay/internal/platform/faults"
)

// Mask stands in for a value that has no name.
const Mask = "[redacted]"

const (
	// MinLength is the fewest bytes that a value needs to be looked for. Hiding
	// every "1" would wreck the output, and give the value away as well.
	MinLength = 4
	// wordLength is the length below which a value matches only as a whole word.
	wordLength = 8
	// prefixLength is the least of a value's start that is hidden where the rest
	// was cut off.
	prefixLength = 8
)

// Redactor knows secret values. The zero value is ready, and it is safe for
// concurrent use. A nil Redactor knows no values and applies the other rules.
type Redactor struct {
	mu    sync.RWMutex
	known map[[2]string]bool
	index index
	draft atomic.Pointer[draft]
}

// Add makes value a secret, shown from now on as "[redacted name]". It reports
// false for a value shorter than MinLength, which cannot be hidden.
func (r *Redactor) Add(name, value string) bool {
	if len(value) < MinLength {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[[2]string{name, value}] {
		return true
	}
	if r.known == nil {
		r.known = map[[2]string]bool{}
	}
	r.known[[2]string{name, value}] = true
	for _, n := range needlesFor(name, value) {
		r.index.add(n)
	}
	return true
}

// AddToken is Add for values that may be no secret at all, such as cookies. It
// ignores those that ordinary text could hold, like "true", "en-US" or a date.
func (r *Redactor) AddToken(name, value string) bool {
	return looksRandom(value) && r.Add(name, value)
}

func looksRandom(value string) bool {
	if strings.Contains(value, "://") || strings.HasPrefix(value, "/") {
		return false
	}
	endsWord := func(c rune) bool { return c >= utf8.RuneSelf || !isWordByte(byte(c)) }
	for word := range strings.FieldsFuncSeq(value, endsWord) {
		mixed := strings.ContainsAny(word, "0123456789") && strings.Trim(word, "0123456789") != ""
		if len(word) >= 16 || len(word) >= 8 && mixed {
			return true
		}
	}
	return len(value) >= 32
}

// Text returns text without known values, card numbers or sensitive URL
// parameters.
func (r *Redactor) Text(text string) string {
	return Cards(Parameters(r.Secrets(text)))
}

// Secrets removes only the known values.
func (r *Redactor) Secrets(text string) string {
	matches := r.matches(text)
	if len(matches) == 0 {
		return text
	}
	slices.SortStableFunc(matches, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	var out strings.Builder
	done := 0
	for _, m := range matches {
		if m.start >= done {
			out.WriteString(text[done:m.start])
			out.WriteString(maskFor(m.name))
		}
		done = max(done, m.end)
	}
	out.WriteString(text[done:])
	return out.String()
}

// Find returns the name of a secret that text holds whole, in any encoding.
func (r *Redactor) Find(text string) (name string, found bool) {
	if names := r.FindAll(text); len(names) > 0 {
		return names[0], true
	}
	return "", false
}

// FindAll returns the name of every secret that text holds whole, so that one
// that belongs there cannot hide one that does not.
func (r *Redactor) FindAll(text string) []string {
	var names []string
	for _, m := range r.matches(text) {
		if m.whole && !slices.Contains(names, m.name) {
			names = append(names, m.name)
		}
	}
	return names
}

// matches searches text as it is, and again under each layer of escapes.
func (r *Redactor) matches(text string) []match {
	if r == nil || faults.Off("redact") {
		return nil
	}
	r.keepDraftIfIn(text)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if len(r.known) == 0 {
		return nil
	}
	return r.index.searchLayers(text, maxLayers, map[string]int{})
}

// maskFor keeps the mask free of anything that could end a quoted string.
func maskFor(name string) string {
	name = strings.Map(func(c rune) rune {
		if c < utf8.RuneSelf && (isWordByte(byte(c)) || strings.ContainsRune("_-.: ", c)) {
			return c
		}
		return -1
	}, name)
	if name == "" {
		return Mask
	}
	return "[redacted " + name + "]"
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
