package leak

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"belay/internal/rules/policy/fields"
)

// The shortest runs of letters and digits that say something in particular.
const (
	shortestNumber = 6  // with at most one letter
	shortestCode   = 8  // with three digits or more
	shortestName   = 12 // a word with signs inside it; half that for an address with @
	shortestProse  = 24 // about five words; a Chinese, Japanese or Korean character counts twice
)

var dates = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`\b((19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](19|20)\d\d|` +
			`[0-3]?\d,? (\pL+ )?(19|20)\d\d)\b`,
	)
})

// squash keeps only letters and digits, in lower case, so that respacing a text does not disguise it.
func squash(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// piecesOf returns the parts of a text, squashed, that ordinary words and dates would not
// share with another by chance. It reads through URL, base64 and hex encoding.
func piecesOf(text string) []string {
	var pieces []string
	for _, reading := range decodings(text) {
		if strings.Contains(reading, "20") || strings.Contains(reading, "19") {
			reading = dates().ReplaceAllString(reading, "\x00")
		}
		for part := range strings.SplitSeq(reading, "\x00") {
			pieces = appendRuns(pieces, []rune(squash(part)))
		}
		for word := range strings.FieldsFuncSeq(reading, separatesValues) {
			plain, bare := squash(word), strings.TrimFunc(word, unicode.IsPunct)
			joined := strings.ContainsFunc(bare, func(r rune) bool { return !unicode.IsLetter(r) })
			length := utf8.RuneCountInString(plain)
			if joined && length >= shortestName || strings.Contains(bare, "@") && length >= shortestName/2 {
				pieces = append(pieces, plain)
			}
		}
	}
	return pieces
}

func separatesValues(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune("\x00&=?#/,;:\"", r)
}

func appendRuns(pieces []string, text []rune) []string {
	for start := range text {
		digits, weight := 0, 0
		for i, r := range text[start:] {
			weight++
			if unicode.IsDigit(r) {
				digits++
			} else if r >= 0x3040 {
				weight++
			}
			length := i + 1
			isNumber := length == shortestNumber && digits >= length-1
			if isNumber || length == shortestCode && digits >= 3 || weight >= shortestProse {
				pieces = append(pieces, string(text[start:start+length]))
				break
			}
		}
	}
	return pieces
}

func decodings(text string) []string {
	text = fields.Unescape(text)
	all := []string{text}
	decoders := []func(string) ([]byte, error){
		hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString,
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '/' && separatesValues(r) }) {
		if len(word) < shortestCode {
			continue
		}
		for _, word := range []string{word, word[strings.LastIndexByte(word, '/')+1:]} {
			for _, decode := range decoders {
				if plain, err := decode(word); err == nil && utf8.Valid(plain) {
					all = append(all, string(plain))
				}
			}
		}
	}
	return all
}

// finder searches texts for many pieces at once.
type finder struct {
	byStart map[string][]string
	starts  [1 << 12]bool // rules out most places before the map is asked
}

func newFinder(pieces []string) *finder {
	f := &finder{byStart: map[string][]string{}}
	known := map[string]bool{}
	for _, piece := range pieces {
		if start := piece[:shortestNumber]; !known[piece] {
			known[piece], f.starts[mix(start)] = true, true
			f.byStart[start] = append(f.byStart[start], piece)
		}
	}
	return f
}

func mix(s string) int { return (int(s[0])*613 + int(s[2])*61 + int(s[3])*7 + int(s[5])) % (1 << 12) }

// each calls found for every piece in text.
func (f *finder) each(text string, found func(piece string)) {
	for ; len(text) >= shortestNumber; text = text[1:] {
		if !f.starts[mix(text)] {
			continue
		}
		for _, piece := range f.byStart[text[:shortestNumber]] {
			if strings.HasPrefix(text, piece) {
				found(piece)
			}
		}
	}
}
