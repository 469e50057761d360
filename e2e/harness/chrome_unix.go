//go:build unix

package harness

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"belay/internal/browser/chrome"
)

// StartUsersChrome starts a browser that belay does not own, and gives its debugging address.
func StartUsersChrome(t *testing.T) *url.URL {
	t.Helper()
	path, err := chrome.Find(os.Getenv("BELAY_CHROME"), false)
	if err != nil {
		t.Fatal(err)
	}
	profile, _ := os.MkdirTemp("", "users-chrome-")
	flags := []string{
		"--headless",
		"--remote-debugging-port=0",
		"--user-data-dir=" + profile,
		"--no-first-run",
		"--disable-gpu",
		"--disable-background-networking",
		"--disable-component-update",
		"--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	command := exec.Command(path, flags...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stderr, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
		_ = command.Wait()
		os.RemoveAll(profile)
	})
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if _, address, found := strings.Cut(lines.Text(), "DevTools listening on ws://"); found {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			host, _, _ := strings.Cut(address, "/")
			return &url.URL{Scheme: "http", Host: host}
		}
	}
	t.Fatal("the browser named no debugging port")
	return nil
}
