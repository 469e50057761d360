//go:build unix

package chrome

import (
	"os"
	"os/exec"
	"syscall"

	"belay/internal/platform/home"
)

// command runs Chrome under a shell that removes the profile afterwards, which
// still happens when the daemon is killed. The second removal catches what
// Chrome's own children write as they exit.
func command(path string, flags []string, profile string, in, out *os.File) *exec.Cmd {
	const script = `"$@"; exec 3<&- 4>&-; PATH="$PATH:/usr/bin:/bin"; ` +
		`rm -rf -- "$0" 2>/dev/null || { sleep 1; rm -rf -- "$0"; }`
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, profile, path}, flags...)...)
	cmd.Env = home.WithoutFleet(os.Environ())
	cmd.ExtraFiles = []*os.File{in, out}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func kill(process *os.Process) { _ = syscall.Kill(-process.Pid, syscall.SIGKILL) }
