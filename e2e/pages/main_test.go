// Package pages tests looking at pages and acting on them.
package pages

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
