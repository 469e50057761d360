package redact

import (
	"html"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxLayers is how many encodings deep a secret is found, as in JSON inside a
// URL inside a quoted line.
const maxLayers = 3

// Encoders disagree on which characters to escape and how, so the text is
// decoded and not the secret encoded. Each kind of escape is undone on its own:
// a secret may itself hold what looks like another kind.
const escapeStarts = `%\&<`

// searchLayers returns matches by their place in text. Different orders of
// decoding mostly give the same text, which searched keeps from being redone.
func (x *index) searchLayers(text string, layers int, searched map[string]int) []match {
	matches := x.search(text)
	if layers == 0 {
		return matches
	}
	for i := range len(escapeStarts) {
		if escapeStarts[i] == '<' && !strings.Contains(text, openCDATA) {
			continue
		}
		decoded, shifts := unescape(text, escapeStarts[i])
		if len(shifts) == 0 || searched[decoded] >= layers {
			continue
		}
		searched[decoded] = layers
		for _, m := range x.searchLayers(decoded, layers-1, searched) {
			m.start, m.end = shifts.original(m.start), shifts.original(m.end)
			matches = append(matches, m)
		}
	}
	return matches
}

// shift records where one escape ends, in the decoded text and in the original.
type shift struct{ decoded, original int }

type shifts []shift

func (s shifts) original(position int) int {
	i := sort.Search(len(s), func(i int) bool { return s[i].decoded > position })
	if i == 0 {
		return position
	}
	return s[i-1].original + position - s[i-1].decoded
}

// unescape undoes the escapes that begin with start.
func unescape(text string, start byte) (string, shifts) {
	var out strings.Builder
	var moved shifts
	done := 0
	for i := 0; ; {
		next := nextEscape(text[i:], start)
		if next < 0 {
			break
		}
		i += next
		value, length := readEscape(text[i:])
		if length == 0 {
			i++
			continue
		}
		if done == 0 {
			out.Grow(len(text))
		}
		out.WriteString(text[done:i])
		out.WriteString(value)
		i += length
		done = i
		moved = append(moved, shift{out.Len(), i})
	}
	if done == 0 {
		return text, nil
	}
	out.WriteString(text[done:])
	return out.String(), moved
}

// The marks around XML's raw text, which can part a secret anywhere.
const (
	openCDATA  = "<![CDATA["
	closeCDATA = "]]>"
)

func nextEscape(text string, start byte) int {
	if start == '<' {
		return strings.IndexAny(text, "<]")
	}
	return strings.IndexByte(text, start)
}

// readEscape returns a length of 0 if text does not begin with an escape.
func readEscape(text string) (value string, length int) {
	switch text[0] {
	case '%':
		if b, ok := hexAt(text, 1, 2); ok {
			return string([]byte{byte(b)}), 3
		}
	case '&':
		// The longest name for a character that keyboards have is 16 letters.
		if end := strings.IndexByte(text[:min(len(text), 18)], ';'); end > 0 && !strings.Contains(text[1:end], "&") {
			if value := html.UnescapeString(text[:end+1]); utf8.RuneCountInString(value) == 1 {
				return value, end + 1
			}
		}
	case '<', ']':
		for _, mark := range []string{openCDATA, closeCDATA} {
			if strings.HasPrefix(text, mark) {
				return "", len(mark)
			}
		}
	default:
		return readBackslash(text)
	}
	return "", 0
}

func readBackslash(text string) (value string, length int) {
	if len(text) > 1 && strings.IndexByte(`/'"`, text[1]) >= 0 {
		return text[1:2], 2
	}
	if high, ok := hexAt(text, 2, 4); ok && text[1] == 'u' && strings.HasPrefix(text[6:], `\u`) {
		low, _ := hexAt(text, 8, 4)
		if c := utf16.DecodeRune(rune(high), rune(low)); c != utf8.RuneError {
			return string(c), 12
		}
	}
	c, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return "", 0
	case multibyte:
		return string(c), len(text) - len(rest)
	default:
		return string([]byte{byte(c)}), len(text) - len(rest)
	}
}

func hexAt(text string, start, digits int) (uint16, bool) {
	if start+digits > len(text) {
		return 0, false
	}
	n, err := strconv.ParseUint(text[start:start+digits], 16, 16)
	return uint16(n), err == nil
}
