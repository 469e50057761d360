package testbed

import "path/filepath"

// Peers returns the node_modules folder of the tools that the benchmark compares belay with.
func Peers() (string, error) {
	dir, err := installed("peers")
	return filepath.Join(dir, "node_modules"), err
}
