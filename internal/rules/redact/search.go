package redact

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

// needle is one spelling of a secret.
type needle struct {
	name    string
	text    string
	word    bool // it matches only between word boundaries
	least   int  // the shortest start of text that counts
	encoded bool // it is base64, whose neighbours hold a few bits of the secret
}

type match struct {
	name       string
	start, end int
	whole      bool
}

func needlesFor(name, value string) []needle {
	var needles []needle
	add := func(n needle) {
		n.name, n.least = name, min(n.least, len(n.text))
		if len(n.text) >= MinLength && !slices.Contains(needles, n) {
			needles = append(needles, n)
		}
	}
	// Forms send a space as "+" and a line end as CRLF; pages collapse both.
	for _, text := range []string{
		value,
		strings.ReplaceAll(value, " ", "+"),
		strings.ReplaceAll(strings.ReplaceAll(value, " ", "+"), "\n", "\r\n"),
		strings.ReplaceAll(value, "\n", "\r\n"),
		strings.Join(strings.Fields(value), " "),
	} {
		add(needle{text: text, word: len(text) < wordLength, least: prefixLength})
	}
	for _, text := range inOtherCharsets(value) {
		add(needle{text: text, least: len(text)})
		add(needle{text: strings.ReplaceAll(text, " ", "+"), least: len(text)})
	}
	// Inside longer base64 the value may start at any of three offsets. Only the
	// characters that depend on the value alone can be searched for.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for offset := range 3 {
			text := encoding.EncodeToString(append(make([]byte, offset), value...))
			text = text[(offset*8+5)/6 : (offset+len(value))*8/6]
			add(needle{text: text, least: prefixLength * 3 / 2, encoded: true})
		}
	}
	return needles
}

// index finds many needles in one pass, by their first MinLength bytes.
type index struct {
	filter  [1 << 10]uint64
	needles map[uint32][]needle
}

func head(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

func slot(key uint32) (word uint32, bit uint64) {
	hash := key * 2654435761 >> 16
	return hash >> 6, 1 << (hash & 63)
}

func (x *index) add(n needle) {
	if x.needles == nil {
		x.needles = map[uint32][]needle{}
	}
	key := head(n.text)
	word, bit := slot(key)
	x.filter[word] |= bit
	x.needles[key] = append(x.needles[key], n)
}

func (x *index) search(text string) []match {
	var matches []match
	for i := 0; i+MinLength <= len(text); i++ {
		key := head(text[i:])
		if word, bit := slot(key); x.filter[word]&bit == 0 {
			continue
		}
		for _, n := range x.needles[key] {
			if m, ok := n.matchAt(text, i); ok {
				matches = append(matches, m)
			}
		}
	}
	return matches
}

func (n needle) matchAt(text string, start int) (match, bool) {
	length := 0
	for length < len(n.text) && start+length < len(text) && text[start+length] == n.text[length] {
		length++
	}
	whole := length == len(n.text)
	for !whole && length > 0 && !utf8.RuneStart(n.text[length]) {
		length--
	}
	end := start + length
	switch {
	case length < n.least, n.word && (joined(text, start) || joined(text, end)):
		return match{}, false
	case !whole && !n.encoded && !isCut(text, end, length):
		return match{}, false
	}
	if n.encoded {
		if start > 0 && isBase64Byte(text[start-1]) {
			start--
		}
		if end < len(text) && isBase64Byte(text[end]) {
			end++
		}
	}
	return match{name: n.name, start: start, end: end, whole: whole}, true
}

// isCut reports whether the start of a secret that stops at end is the secret
// cut short, and not a word that the secret happens to begin with.
func isCut(text string, end, length int) bool {
	rest := text[end:]
	return length >= 2*prefixLength || rest == "" || strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...")
}

// joined reports whether position i is inside a word.
func joined(text string, i int) bool {
	return i > 0 && i < len(text) && isWordByte(text[i-1]) && isWordByte(text[i])
}

func isBase64Byte(c byte) bool {
	return isWordByte(c) || c == '+' || c == '/' || c == '-' || c == '_'
}
