// Package frontends tests the ways in: a command and the daemon that it starts, the HTTP API, MCP and the console.
package frontends

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
