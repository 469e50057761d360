// Package queue tests batches of runs, and the work of whoever is on call for them.
package queue

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
