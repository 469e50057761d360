//go:build unix

package suite

import (
	"os/exec"
	"syscall"
)

// ownGroup starts a command in a group of its own. The result ends whatever it has left running.
func ownGroup(command *exec.Cmd) (end func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) } // there may be nothing
}
