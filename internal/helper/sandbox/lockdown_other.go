//go:build !linux

package sandbox

import "os"

func ownBinary() (string, error) { return os.Executable() }

// lockDown has no kernel support here. The interpreter offers no files, network
// or processes, and watchMemory and the parent's deadline still bound it.
func lockDown() error { return nil }
