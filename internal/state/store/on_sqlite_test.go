//go:build !apps

package store

import (
	"testing"

	"go.uber.org/goleak"
)

// newPath names a fresh database for openAt.
func newPath(t testing.TB) string { return newFile(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
