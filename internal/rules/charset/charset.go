// Package charset turns the bytes of a file that a person saved into text, and back.
// It only names the encoding: golang.org/x/text does the rest.
package charset

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// Charset is how a file was saved.
type Charset int

// The encodings that editors and spreadsheets save in.
const (
	UTF8 Charset = iota
	UTF8BOM
	UTF16LE
	UTF16BE
	Windows1252
)

// BOM is the byte-order mark.
const BOM = "\ufeff"

// Of follows the YAML specification's table (section 5.2): a byte-order mark, or a zero byte in the first
// character. What is then not UTF-8 is taken for Windows-1252, which Excel's plain CSV is in the West.
func Of(data []byte) Charset {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")), len(data) > 1 && data[0] != 0 && data[1] == 0:
		return UTF16LE
	case bytes.HasPrefix(data, []byte("\xfe\xff")), len(data) > 1 && data[0] == 0 && data[1] != 0:
		return UTF16BE
	case bytes.HasPrefix(data, []byte(BOM)):
		return UTF8BOM
	case utf8.Valid(data):
		return UTF8
	}
	return Windows1252
}

// IsUTF16 reports whether each character takes two bytes or four.
func (c Charset) IsUTF16() bool { return c == UTF16LE || c == UTF16BE }

// Decode gives the text. Bytes that are wrong in UTF-8 are kept, for the caller to name their line.
func (c Charset) Decode(data []byte) (string, error) {
	if c == UTF8 || c == UTF8BOM {
		return string(data), nil
	}
	return c.encoding().NewDecoder().String(string(data))
}

// Encode fails if the charset cannot spell the text.
func (c Charset) Encode(text string) ([]byte, error) {
	return c.encoding().NewEncoder().Bytes([]byte(text))
}

func (c Charset) encoding() encoding.Encoding {
	switch c {
	case UTF8BOM:
		return unicode.UTF8BOM
	case UTF16LE:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case UTF16BE:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case Windows1252:
		return charmap.Windows1252
	}
	return encoding.Nop
}
