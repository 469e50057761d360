//go:build !linux

package testbed

import (
	"os"
	"os/exec"
)

func isolate(*exec.Cmd) {}

func signalGroup(leader *os.Process, force bool) {
	if force || leader.Signal(os.Interrupt) != nil {
		_ = leader.Kill() // fails only if it has gone
	}
}

func dropRoot(*exec.Cmd) error { return nil }
