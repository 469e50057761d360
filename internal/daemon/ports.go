package daemon

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"belay/internal/op"
	"belay/internal/platform/home"
)

func portLock(dir home.Dir, port int) string { return dir.Join("ports", strconv.Itoa(port)) }

// ReservePort keeps every page from a port that another of belay's processes serves.
// It is a lock on a file, so it holds for any daemon of the home, and ends with its process.
func ReservePort(dir home.Dir, port int) (release func(), err error) {
	path := portLock(dir, port)
	var lock *os.File
	if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		lock, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, op.Failed("no_home", "the port cannot be kept from pages: %v", err).
			WithHint("Set BELAY_HOME to a folder that you can write")
	}
	// a daemon takes it for a moment to look
	for deadline := time.Now().Add(time.Second); !home.TryLock(lock); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			lock.Close()
			return nil, op.Failed("no_port", "another belay serves port %d", port).WithHint("Choose another")
		}
	}
	return func() {
		_ = os.Remove(path) // one that is left, unlocked, reserves nothing
		lock.Close()
	}, nil
}

// reservedPorts reports whether a port has been reserved. If it cannot tell, it has.
func reservedPorts(dir home.Dir) func(port int) bool {
	var looking sync.Mutex
	return func(port int) bool {
		looking.Lock()
		defer looking.Unlock()
		lock, err := os.OpenFile(portLock(dir, port), os.O_RDWR, 0)
		if err != nil {
			return !os.IsNotExist(err)
		}
		defer lock.Close()
		return !home.TryLock(lock)
	}
}
