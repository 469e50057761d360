package charset

import (
	"strings"
	"testing"
)

func TestTextComesBackFromEachCharset(t *testing.T) {
	text := strings.Repeat("plain ", 1000) + "Müller €" // far from the start, where a sample would miss it
	for _, saved := range []Charset{UTF8, UTF8BOM, UTF16LE, UTF16BE, Windows1252} {
		data, err := saved.Encode(text)
		if err != nil || Of(data) != saved {
			t.Fatalf("%d is taken for %d: %v", saved, Of(data), err)
		}
		got, err := saved.Decode(data)
		if err != nil || strings.TrimPrefix(got, BOM) != text {
			t.Errorf("%d does not give the text back: %v", saved, err)
		}
	}
}
