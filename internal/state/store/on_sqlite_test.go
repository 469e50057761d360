//go:build !apps

package store

import "testing"

// newPath names a fresh database for openAt.
func newPath(t testing.TB) string { return newFile(t) }
