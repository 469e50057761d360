package rows

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"belay/internal/rules/charset"
)

// decode returns the file as UTF-8 with LF line ends, and notes how it was saved.
func (f *File) decode(data []byte, wrong *faults) (string, error) {
	const saveAs = `Save it as "CSV UTF-8"`
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) > MaxSize:
		return "", wrong.whole("is larger than %d MB", MaxSize>>20).WithHint("Split it, and submit each part")
	case starts("PK\x03\x04"), starts("\xd0\xcf\x11\xe0"):
		return "", wrong.whole("is a workbook (.xlsx, .xls, .ods) or an archive, not CSV").
			WithHint(`Save the sheet as "CSV UTF-8"`)
	}
	f.charset = charset.Of(data)
	text, err := f.charset.Decode(data)
	if err != nil || f.charset.IsUTF16() && len(data)%2 != 0 {
		return "", wrong.whole("is damaged UTF-16").WithHint(saveAs)
	}
	if f.charset == charset.Windows1252 && isGarbled(data, text) {
		text = string(data) // so that its first line that is not UTF-8 is named below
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
	if strings.TrimSpace(text) == "" {
		return "", wrong.whole("is empty").
			WithHint("Write a header that names the inputs (%s), and one row for each run", f.inputs)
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
func encode(saved charset.Charset, text string) []byte {
	data, err := saved.Encode(text)
	misread := saved == charset.Windows1252 && (isGarbled(data, text) || utf8.Valid(data) && string(data) != text)
	if err != nil || misread {
		return []byte(charset.BOM + text)
	}
	return data
}
