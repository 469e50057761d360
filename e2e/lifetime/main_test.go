// Package lifetime tests how the daemon, its browsers and a command start and end.
package lifetime

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
