package rows

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	unicodeencoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belay/internal/op"
	"belay/internal/rules/charset"
)

const saveAs = `Save it as "CSV UTF-8", or name its code page, as in --encoding GBK`

// windowsNames are Windows's names for the code pages that the registries list under others.
const windowsNames = "cp932=shift_jis sjis=shift_jis cp936=gbk cp949=euc-kr ms949=euc-kr cp950=big5 cp874=windows-874"

// encodingNamed looks in the web's list, which has the variants that Windows writes, and then in IANA's.
func encodingNamed(name string) (encoding.Encoding, error) {
	label := strings.ToLower(strings.TrimSpace(name))
	for pair := range strings.FieldsSeq(windowsNames) {
		if listed, ok := strings.CutPrefix(pair, label+"="); ok {
			label = listed
		}
	}
	named, _ := htmlindex.Get(label)
	if named == nil || named == encoding.Replacement {
		named, _ = ianaindex.IANA.Encoding(label)
	}
	if named == nil {
		return nil, op.Invalid("bad_argument", "--encoding %s names no encoding that belay reads", shown(name)).
			WithHint("Give a name such as GBK, Big5, CP949, Shift_JIS, Windows-1251 or CP850")
	}
	return named, nil
}

// text reads a file in the encoding that was named, unless it has a byte-order mark, or else as charset does.
func (f *File) text(data []byte, wrong *faults) (string, error) {
	if f.named != nil {
		text, _, err := transform.Bytes(unicodeencoding.BOMOverride(f.named.NewDecoder()), data)
		if good, _, bad := bytes.Cut(text, []byte("\uFFFD")); bad || err != nil {
			return "", wrong.whole("line %d is not in the encoding that --encoding names",
				bytes.Count(good, []byte("\n"))+1).
				WithHint(`Name another, or save it as "CSV UTF-8"`)
		}
		return string(text), nil
	}
	f.charset = charset.Of(data)
	text, err := f.charset.Decode(data)
	if err != nil || f.charset.IsUTF16() && len(data)%2 != 0 {
		return "", wrong.whole("is damaged UTF-16").WithHint(saveAs)
	}
	if f.charset == charset.Windows1252 && isGarbled(data, text) {
		return string(data), nil // so that its first line that is not UTF-8 is named
	}
	return text, nil
}

// decode returns the file as UTF-8 with LF line ends, and notes how it was saved.
func (f *File) decode(data []byte, wrong *faults) (string, error) {
	text, err := f.text(data, wrong)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	// Files that were joined have a mark where each began, and DOS ends a file with Ctrl-Z.
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", charset.BOM, "").
		Replace(strings.TrimSuffix(text, "\x1a"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.ContainsRune(line, 0):
			return "", wrong.whole("is not text: line %d has a zero byte", number).WithHint(saveAs)
		case !utf8.ValidString(line):
			return "", wrong.whole("line %d is in an encoding that is not UTF-8, UTF-16 or Windows-1252, or the file mixes two", number).
				WithHint(saveAs)
		}
	}
	return text, nil
}

// isGarbled reports whether bytes that were read as Windows-1252 gave a text that nobody wrote.
// Such a file is refused: its rows would be sent to a site with names that are wrong.
func isGarbled(data []byte, text string) bool { return hasUTF8(string(data)) || !looksWestern(text) }

// hasUTF8 reports whether some of a text that is not all UTF-8 is spelled in it.
func hasUTF8(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= 0xa0 && r < 0x180 || r >= 0x2000 && r < 0x2100 })
}

// looksWestern tells Windows-1252 from other code pages, as any bytes decode in it.
// Cyrillic, Greek and Asian text comes out as runs of accents, and that of an old Mac
// or of DOS with odd capitals inside words.
func looksWestern(text string) bool {
	run, last := 0, ' '
	for at, r := range text {
		run++
		if r < utf8.RuneSelf {
			run = 0
		}
		next, _ := utf8.DecodeRuneInString(text[min(len(text), at+utf8.RuneLen(r)):])
		inWord := unicode.IsLower(last) || unicode.IsUpper(last) && unicode.IsLower(next)
		if run > 3 || r == utf8.RuneError || r >= 0x80 && r < 0xa0 || inWord && strings.ContainsRune("ŠŒŽŸƒˆ‚„", r) {
			return false
		}
		last = r
	}
	return true
}

// encode saves a text as the file was saved, or as UTF-8 if that cannot spell it.
func (f *File) encode(text string) []byte {
	if f.named == nil {
		return encode(f.charset, text)
	}
	data, err := f.named.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return []byte(charset.BOM + text)
	}
	return data
}

func encode(saved charset.Charset, text string) []byte {
	data, err := saved.Encode(text)
	misread := saved == charset.Windows1252 && (isGarbled(data, text) || utf8.Valid(data) && string(data) != text)
	if err != nil || misread {
		return []byte(charset.BOM + text)
	}
	return data
}
