package testbed

import "path/filepath"

// Peers returns the node_modules folder of the tools that the benchmark compares belay with.
func Peers() (string, error) {
	dir, err := installed("peers")
	return filepath.Join(dir, "node_modules"), err
}

// Playwright returns the node_modules folder of the library that the benchmark's own scripts use.
func Playwright() (string, error) {
	dir, err := installed("playwright")
	return filepath.Join(dir, "node_modules"), err
}
