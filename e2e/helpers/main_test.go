// Package helpers tests scripts, and helpers with their proofs.
package helpers

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
