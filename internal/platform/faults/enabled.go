//go:build faults

package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Off reports whether guard is in the comma-separated list BELAY_FAULTS_OFF.
func Off(guard string) bool { return listed("BELAY_FAULTS_OFF", guard) }

// Crash kills the process, with no clean-up, if point is in the
// comma-separated list BELAY_FAULTS_CRASH. A file named point in the folder
// BELAY_FAULTS_DIR does the same once, or kills the process whose id it holds,
// or stops this one until it is continued if it holds "pause".
func Crash(point string) {
	armed := listed("BELAY_FAULTS_CRASH", point)
	if dir := os.Getenv("BELAY_FAULTS_DIR"); dir != "" {
		path := filepath.Join(dir, point)
		text, err := os.ReadFile(path)
		once := err == nil && os.Remove(path) == nil
		if once && string(text) == "pause" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always stop itself
			return
		}
		if pid, _ := strconv.Atoi(string(text)); once && pid > 1 {
			if other, err := os.FindProcess(pid); err == nil {
				_ = other.Kill() // it may have ended already
			}
			return
		}
		armed = armed || once
	}
	if !armed {
		return
	}
	if self, err := os.FindProcess(os.Getpid()); err == nil && self.Kill() == nil {
		select {} // the signal is on its way; nothing after the point may run
	}
	os.Exit(137)
}

func listed(variable, name string) bool {
	return slices.Contains(strings.Split(os.Getenv(variable), ","), name)
}
