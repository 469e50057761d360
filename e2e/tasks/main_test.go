// Package tasks tests runs from start to receipt.
package tasks

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
