package redact

import (
	"strings"
	"testing"
)

func TestSecretsInsideOtherEncodings(t *testing.T) {
	var r Redactor
	r.Add("plain", "hunter]]>2<x")
	r.Add("kanji", "山田 pass")
	r.Add("accent", "pässwort€1")
	for text, want := range map[string]string{
		"<a><![CDATA[hunter]]]]><![CDATA[>2<x]]></a>":                  "plain",
		"<a>hun<![CDATA[ter]]>&#93;]&gt;2&#x3c;x</a>":                  "plain",
		`{"a":"{\"b\":\"hunter]]\\u003e2\\u003cx\"}"}`:                 "plain",
		"h\x00u\x00n\x00t\x00e\x00r\x00]\x00]\x00>\x002\x00<\x00x\x00": "plain",
		"p=%8ER%93c+pass&q=1":                                          "kanji",
		"p=%26%2323665%3B%26%2330000%3B+pass":                          "kanji",
		"p=p%E4sswort%801":                                             "accent",
	} {
		if name, _ := r.Find(text); name != want || !strings.Contains(r.Secrets(text), maskFor(want)) {
			t.Errorf("%q: found %q, shown as %q", text, name, r.Secrets(text))
		}
	}
}
