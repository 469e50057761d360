package chrome

import (
	"slices"
	"testing"
)

func FuzzEndpoint(f *testing.F) {
	for _, seed := range []string{
		"9222", "localhost:9222", "ws://127.0.0.1:9222/devtools/browser/a", "file:///a", "://a",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, setting string) {
		if to, err := Endpoint(
			setting,
		); err == nil &&
			(to.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, to.Scheme)) {
			t.Fatalf("%q is taken for %#v", setting, to)
		}
	})
}
