package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/goleak"
)

// reportsVariable names the folder where a belay process leaves word of its data races and leaked goroutines.
// Its exit code and its output cannot tell: a daemon is detached, and tests expect failures.
const reportsVariable = "E2E_REPORTS"

// collectReports has every belay process of this package report to a folder.
func collectReports(folder string) error {
	if err := os.Setenv(reportsVariable, folder); err != nil {
		return err
	}
	// Without the last, the race detector holds up each command for a second.
	return os.Setenv("GORACE", "log_path="+filepath.Join(folder, "race")+" exitcode=0 atexit_sleep_ms=0")
}

// printReports reports whether there were any.
func printReports(folder string) bool {
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	for _, file := range files {
		report, _ := os.ReadFile(file)
		fmt.Printf("FAIL: a belay process reported (%s):\n%s\n", filepath.Base(file), report)
	}
	return len(files) > 0
}

// runsADaemon reports whether a command line is one that lasts until it is stopped.
func runsADaemon(args []string) bool {
	command := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "--json" })
	line := strings.Join(command, " ") + " "
	return strings.HasPrefix(line, "daemon run ") || strings.HasPrefix(line, "serve ") ||
		strings.HasPrefix(line, "worker ")
}

// reportLeaks is for a daemon that has stopped: whatever it started must end by itself.
func reportLeaks() {
	folder := os.Getenv(reportsVariable)
	if folder == "" {
		return
	}
	// The daemon keeps the connection of whoever stopped it, who learns from its end that the process has ended.
	stopper := goleak.IgnoreAnyFunction("io.discard.ReadFrom")
	deadline := time.Now().Add(10 * time.Second) // goleak's own patience is too short for a busy machine
	leaks := goleak.Find(stopper)
	for leaks != nil && time.Now().Before(deadline) {
		leaks = goleak.Find(stopper)
	}
	if leaks != nil {
		report := fmt.Sprintf("belay %q, in %s: %v", os.Args[1:], os.Getenv("BELAY_HOME"), leaks)
		_ = os.WriteFile(filepath.Join(folder, fmt.Sprint("leak.", os.Getpid())), []byte(report), 0o600)
	}
}
