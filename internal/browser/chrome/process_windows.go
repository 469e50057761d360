package chrome

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"belay/internal/platform/home"
)

// command hands Chrome its pipes as handles, since Windows has no numbered descriptors to inherit.
func command(path string, flags []string, _ string, in, out *os.File) *exec.Cmd {
	handles := []syscall.Handle{syscall.Handle(in.Fd()), syscall.Handle(out.Fd())}
	for _, handle := range handles {
		_ = syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT)
	}
	cmd := exec.Command(
		path,
		append(flags, fmt.Sprintf("--remote-debugging-io-pipes=%d,%d", handles[0], handles[1]))...)
	cmd.Env = home.WithoutFleet(os.Environ())
	cmd.SysProcAttr = &syscall.SysProcAttr{AdditionalInheritedHandles: handles}
	return cmd
}

func kill(process *os.Process) { _ = process.Kill() }
