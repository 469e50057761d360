// Package compat holds this build to what the release at commit 317dd41 offered and stored.
//
// testdata was made by that release's binary and is never edited by hand. To make it again, or for a later
// release, build bin/belay in a checkout of it and run:
//
//	go test ./e2e/compat -run TestRecord -release CHECKOUT
package compat

import (
	"encoding/json"
	"os"
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readJSON(t testing.TB, path string, into any) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(data, into))
}

func decode(t testing.TB, text string) (value any) {
	t.Helper()
	check(t, json.Unmarshal([]byte(text), &value))
	return value
}

// member follows names down through JSON objects. It gives nil for what is not there.
func member(value any, names ...string) any {
	for _, name := range names {
		value = object(value)[name]
	}
	return value
}

func object(value any) map[string]any {
	members, _ := value.(map[string]any)
	return members
}

func array(value any) []any {
	items, _ := value.([]any)
	return items
}
