package agent

import (
	"fmt"
	"testing"

	"belay/internal/agent/model"
)

func TestCircles(t *testing.T) {
	for _, test := range []struct {
		name    string
		step    func(i int) (arguments, result string)
		stopped bool
	}{
		{"new reasons", func(i int) (string, string) { return fmt.Sprintf(`{"do":"back","options":{"why":"%d"}}`, i), "ok" }, true},
		{"new refs", func(i int) (string, string) { return `{"do":"reload"}`, fmt.Sprintf("tab 1  v%d  button @e%[1]d", i) }, true},
		{"a long cycle", func(i int) (string, string) { return fmt.Sprintf(`{"target":"%d"}`, i%11), "ok" }, true},
		{"paging", func(i int) (string, string) { return `{"target":"Next"}`, fmt.Sprint("page ", i) }, false},
		{"going back to a list after each item", func(i int) (string, string) { return fmt.Sprintf(`{"target":"%d"}`, i%2*i), "ok" }, false},
	} {
		var c loopDetector
		longest := 0
		for i := range 30 {
			arguments, result := test.step(i)
			longest = max(longest, c.add(model.Call{Name: "act", Arguments: []byte(arguments)}, result))
		}
		if test.stopped && longest < stopAfter || !test.stopped && longest >= warnAfter {
			t.Errorf("%s: %d calls in a row were stale", test.name, longest)
		}
	}
}
