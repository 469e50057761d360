//go:build clients

// Package clients runs the real Claude Code, Codex and Gemini CLI against belay, each driven by a scripted model.
// They run only where there is no network but loopback, with an empty environment, a new home and a made-up key.
package clients

import (
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
