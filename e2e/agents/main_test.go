// Package agents tests setting up, confining, driving and grading an agent.
package agents

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
