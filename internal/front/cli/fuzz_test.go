package cli

import (
	"strings"
	"testing"

	"belay/internal/client/shortcut"
)

// The daemon parses these lines itself, so none may crash it or become another command.
func FuzzCommandLine(f *testing.F) {
	for _, line := range []string{
		"fill\n@e1\n-5\n--json", "open\nx\n--allow=a\n--timeout\n1s", "type\n--\n--help\n",
		"snapshot\n--session\n--all", "approve\na1",
	} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, "\n")
		if call, _, ok := parseLine(
			shortcut.Line{Dir: "/work", Args: args},
		); ok &&
			(call.Op != args[0] || !shortcut.Takes(call.Op)) {
			t.Fatalf("%q became %+v", args, call)
		}
	})
}
