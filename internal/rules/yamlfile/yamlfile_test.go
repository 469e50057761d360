package yamlfile

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"belay/internal/op"
)

type sample struct {
	Name  string            `yaml:"name"`
	Allow []string          `yaml:"allow"`
	Wait  time.Duration     `yaml:"wait"`
	Size  Size              `yaml:"size"`
	On    bool              `yaml:"enabled"`
	Count int               `yaml:"count"`
	Base  map[string]string `yaml:"base"`
	Tags  map[string]string `yaml:"tags"`
}

const clean = `# a comment
---
version: 1
name: |
  東京 😀
  two
allow: [007, 1.10, 0x1F, "true", https://*.a.example, http://localhost:*]
wait: 1.5d
size: 2 MB
enabled: Yes
count: 010
base: &base {a: "1", b: "2"}
tags:
  <<: *base
  b: !!str 3
`

func TestEveryEncodingReadsTheSame(t *testing.T) {
	want := sample{
		"東京 😀\ntwo\n",
		[]string{"007", "1.10", "0x1F", "true", "https://*.a.example", "http://localhost:*"},
		36 * time.Hour,
		2 << 20,
		true,
		10,
		map[string]string{"a": "1", "b": "2"},
		map[string]string{"a": "1", "b": "3"},
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	files := []string{
		clean,
		"\ufeff" + clean,
		crlf,
		strings.ReplaceAll(clean, "\n", "\r"),
		"\n```yaml\n" + clean + "```\n\n",
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, bom := range []unicode.BOMPolicy{unicode.UseBOM, unicode.IgnoreBOM} {
			text, _ := unicode.UTF16(order, bom).NewEncoder().String(crlf)
			files = append(files, text)
		}
	}
	for i, file := range files {
		var got sample
		if _, err := Load("f.yaml", []byte(file), 1, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("form %d: got %+v, %v", i, got, err)
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	bomb := "version: 1\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%sx]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range [][2]string{
		{"", "line 1: the file is empty"},
		{"# only this\n", "the file is empty"},
		{"- a\n", "not a list"},
		{"name: a\n", "version is missing"},
		{"novel: a\nversion: 2\n", "line 2: version 2 is newer"},
		{"version: one\n", "whole number"},
		{"version: 1\n\nalow: [a]\n", `line 3: unknown field "alow"; the nearest is "allow"`},
		{"version: 1\nname: a\nname: b\n", `line 3: "name" is given twice, first on line 2`},
		{"version: 1\ntags: {a: 1, 'a': 2}\n", "given twice"},
		{"version: 1\nallow:\nname: a\n", "line 2: allow has no value"},
		{"version: 1\nname: {{ref}}\n", "line 2: a value that starts with {{ needs quotes"},
		{"version: 1\nname: [a]\n", "line 2: name must be text"},
		{"version: 1\nwait: 10\n", "line 2: wait must be a time"},
		{"version: 1\nsize: -1KB\n", "must be a size"},
		{"version: 1\ncount: 1.5\n", "whole number"},
		{"version: 1\nenabled: maybe\n", "true or false"},
		{"version: 1\ntags:\n\ta: b\n", "not tabs"},
		{"version: 1\nname:\u00a0a\n", "line 2: a no-break space"},
		{"version: 1\nname: caf\xe9\n", "line 2: this line is not UTF-8"},
		{"version: 1\nname: \"open\n", "not valid YAML"},
		{"version: 1\n---\nversion: 1\n", "line 3: a second document"},
		{"version: 1\nname: *nowhere\n", "no anchor"},
		{"version: 1\nallow: &a [*a]\n", "no anchor"},
		{"version: 1\nname: !!binary aGk=\n", "not supported"},
		{"version: 1\nallow: " + strings.Repeat("[", 5000), "nested more than"},
		{bomb, "aliases are expanded"},
		{strings.Repeat("#", MaxSize+1), "larger than 256 KB"},
	} {
		_, err := Load("f.yaml", []byte(c[0]), 1, &sample{})
		if err == nil || op.AsError(err).Status != op.StatusInvalid ||
			!strings.HasPrefix(err.Error(), "f.yaml line ") ||
			!strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestErrorsInPastedText(t *testing.T) {
	var got sample
	_, err := Load("f.yaml", []byte("```\nversion: 1\ncolour: a\n```"), 1, &got)
	if err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("a fenced file gave %v", err)
	}
	if near := Nearest("ａｌｌｏｗ", []string{"read", "allow"}); near != "allow" {
		t.Errorf("the nearest is %s", near)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(clean))
	f.Add([]byte("version: 1\n? [a]\n: &x {b: *x}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Load("f.yaml", data, 1, &sample{}); err != nil && !strings.HasPrefix(err.Error(), "f.yaml line ") {
			t.Fatalf("an error with no place: %v", err)
		}
	})
}
