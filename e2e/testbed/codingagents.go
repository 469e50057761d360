package testbed

import (
	"path/filepath"
	"runtime"
)

// CodingAgent returns the program that is claude, codex or gemini.
func CodingAgent(name string) (string, error) {
	dir, err := installed("coding-agents")
	modules := filepath.Join(dir, "node_modules")
	if name == "claude" { // its launcher is put in place by an install script, and those are not run
		arch := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
		return filepath.Join(modules, "@anthropic-ai", "claude-code-linux-"+arch, "claude"), err
	}
	return filepath.Join(modules, ".bin", name), err
}
