package redact

import (
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// legacyCharsets are those in which a browser submits a form, other than UTF-8.
const legacyCharsets = `shift_jis euc-jp iso-2022-jp gbk gb18030 big5 euc-kr koi8-r koi8-u ibm866 macintosh
	x-mac-cyrillic windows-874 windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 windows-1255
	windows-1256 windows-1257 windows-1258 iso-8859-2 iso-8859-3 iso-8859-4 iso-8859-5 iso-8859-6 iso-8859-7
	iso-8859-8 iso-8859-10 iso-8859-13 iso-8859-14 iso-8859-15 iso-8859-16`

// inOtherCharsets returns the bytes of value in UTF-16, and as a form in each legacy charset sends it.
func inOtherCharsets(value string) []string {
	names := []string{"utf-16le", "utf-16be"}
	if utf8.RuneCountInString(value) < len(value) {
		names = append(names, strings.Fields(legacyCharsets)...)
	}
	var spellings []string
	for _, name := range names {
		charset, err := htmlindex.Get(name)
		if err != nil {
			continue
		}
		text, err := encoding.HTMLEscapeUnsupported(charset.NewEncoder()).String(value)
		if err == nil && !slices.Contains(spellings, text) {
			spellings = append(spellings, text)
		}
	}
	return spellings
}
