//go:build unix

package home

import (
	"os"
	"syscall"
)

// TryLock takes a lock that ends with the process.
func TryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
