// Package operations tests applications that send everything to one address.
package operations

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
