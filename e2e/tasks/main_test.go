// Package tasks tests runs from start to receipt, alone and in the queue.
package tasks

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
