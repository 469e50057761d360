package session

import (
	"strings"
	"testing"
)

func FuzzRequestPattern(f *testing.F) {
	f.Add("post /orders/*", "http://127.0.0.1/orders/1?a#b")
	f.Add("*", "%")
	f.Fuzz(func(t *testing.T, text, address string) {
		if p, err := parseRequestPattern(text); err == nil {
			matches := matchesURL(p.glob, address)
			if p.glob == "" || !matches && (p.glob == address || strings.Trim(p.glob, "*") == "") {
				t.Fatalf("%q, read as %+v, misses %q", text, p, address)
			}
		}
	})
}
