// Package peers says how to start the tools that belay is compared with, so that every comparison starts them alike.
package peers

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"belay/e2e/testbed"
	"belay/internal/browser/chrome"
)

// AgentBrowser gives agent-browser's native binary, as its Node shim would add 100 ms to each call,
// and the settings with which it starts browser. It writes a launcher in home.
func AgentBrowser(home, browser string) (program string, env []string, err error) {
	modules, err := testbed.Peers()
	if err != nil {
		return "", nil, err
	}
	program = filepath.Join(modules, "agent-browser", "bin",
		"agent-browser-"+runtime.GOOS+"-"+strings.Replace(runtime.GOARCH, "amd64", "x64", 1))
	if err := os.Chmod(program, 0o755); err != nil { // its install script would, but no such script is run
		return "", nil, err
	}
	// Its own setting for flags splits them at each comma, so a script adds them.
	launcher := filepath.Join(home, "chromium")
	script := "#!/bin/sh\nexec \"$BENCH_CHROME\" \"$@\" '" + strings.Join(Flags(), "' '") + "'\n"
	env = []string{
		"AGENT_BROWSER_NO_VERSION_CHECK=1",
		"AGENT_BROWSER_EXECUTABLE_PATH=" + launcher,
		"BENCH_CHROME=" + browser,
	}
	return program, env, os.WriteFile(launcher, []byte(script), 0o700)
}

// Flags are those of belay's Chromium flags that bear on speed or on reaching the network.
// Each peer adds its own, which cannot be taken away.
func Flags() []string {
	flags := []string{
		"--disable-gpu",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--no-first-run",
		"--disable-dev-shm-usage",
		"--disable-quic",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		chrome.DisabledFeatures,
		chrome.StillInterface,
		chrome.StillWindows,
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	return flags
}
