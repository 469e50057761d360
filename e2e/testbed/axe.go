package testbed

import (
	"os"
	"path/filepath"
)

// Axe returns the source of axe-core, which judges a page's accessibility.
func Axe() (string, error) {
	dir, err := installed("axe")
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(filepath.Join(dir, "node_modules", "axe-core", "axe.min.js"))
	return string(source), err
}
