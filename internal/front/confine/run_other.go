//go:build !linux

package confine

import (
	"context"
	"runtime"
)

// Run refuses: only Linux can enforce it.
func Run(context.Context, Config) (Outcome, error) {
	return Outcome{}, unenforceable("%s has no Landlock", runtime.GOOS)
}

// Stage is never reached, as Run starts nothing.
func Stage([]string) int { return 1 }
