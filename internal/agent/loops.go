package agent

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"belay/internal/agent/model"
)

// After so many calls in a row that bring nothing new, the model is warned, and then stopped.
const warnAfter, stopAfter = 3, 8

// counters match what belay numbers anew each time that it sees the same page.
var counters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`@e\d+|  v\d+  `) })

// loopDetector notices calls that have been made before with the same result, in a cycle of any length.
type loopDetector struct {
	seen  map[[sha256.Size]byte]bool
	stale int
}

// add says how many calls in a row, up to this one, have brought nothing new.
func (c *loopDetector) add(call model.Call, result string) int {
	arguments := call.Arguments
	var named map[string]any
	if json.Unmarshal(arguments, &named) == nil { // a new reason does not make a new call
		options, _ := named["options"].(map[string]any)
		delete(named, "why")
		delete(options, "why")
		arguments, _ = json.Marshal(named) // it came from JSON
	}
	key := sha256.Sum256(counters().ReplaceAll(fmt.Appendf(nil, "%q %s %s", call.Name, arguments, result), nil))
	c.stale++
	if !c.seen[key] {
		c.stale = 0
	}
	if c.seen == nil {
		c.seen = map[[sha256.Size]byte]bool{}
	}
	c.seen[key] = true
	return c.stale
}
