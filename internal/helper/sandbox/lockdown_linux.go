package sandbox

import (
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
)

// ownBinary still names the running program after its file has been replaced by an upgrade.
func ownBinary() (string, error) { return "/proc/self/exe", nil }

// lockDown takes from this process what the interpreter never offers, in case
// the interpreter has a fault. An older kernel enforces as much as it can.
func lockDown() error {
	for resource, limit := range map[int]uint64{syscall.RLIMIT_DATA: 2 * MaxMemory, syscall.RLIMIT_CORE: 0} {
		var now syscall.Rlimit
		if err := syscall.Getrlimit(resource, &now); err != nil {
			return err
		}
		limit = min(limit, now.Max)
		if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			return err
		}
	}
	return landlock.V11.BestEffort().Restrict()
}
