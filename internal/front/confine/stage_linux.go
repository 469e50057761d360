package confine

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"belay/internal/client/wire"
)

// The stages. The first gives up its rights on one thread and then becomes the
// second by exec, which leaves no thread behind that still has them.
const (
	shutIn  = "shut-in"
	oversee = "oversee"
)

const (
	controlFD = 3
	notRun    = 126 // as a shell says it
)

// Stage runs as the first process of the new namespaces, and gives its exit code.
func Stage(args []string) int {
	err := errors.New("only belay confine runs this")
	switch {
	case len(args) < 2 || os.Getpid() != 1:
	case args[0] == oversee:
		var exit int
		exit, err = runAndReap(args[1:])
		if err == nil {
			return exit
		}
	case args[0] == shutIn:
		runtime.LockOSThread()
		listeners, err := lockDown()
		if err != nil {
			_, _ = unix.Write(controlFD, []byte(err.Error()))
			return notRun
		}
		// This fails if belay confine ended before the parent-death signal was set.
		err = unix.Sendmsg(controlFD, []byte("ready"), unix.UnixRights(listeners...), nil, unix.MSG_NOSIGNAL)
		if err == nil {
			err = syscall.Exec("/proc/self/exe", append([]string{"belay", StageCommand, oversee}, args[1:]...),
				os.Environ())
		}
		fmt.Fprintln(os.Stderr, "belay confine:", err)
		return notRun
	}
	fmt.Fprintln(os.Stderr, "belay confine:", err)
	return notRun
}

func lockDown() (listeners []int, err error) {
	var p plan
	spelled := make([]byte, 1<<18)
	n, err := unix.Read(controlFD, spelled)
	if err == nil {
		err = json.Unmarshal(spelled[:n], &p)
	}
	if err != nil {
		return nil, fmt.Errorf("its plan cannot be read (%w)", err)
	}
	listeners, ports, err := listenInside(p)
	if err != nil {
		return nil, fmt.Errorf("a private network cannot be set up (%w)", err)
	}
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"its view of the files cannot be mounted", p.mount},
		{"Landlock refused", func() error { return p.landlock(ports) }},
		{"capabilities cannot be dropped", dropCapabilities},
		{"system calls cannot be filtered", func() error { return filterCalls(p.ABI >= unixSocketsABI) }},
		{"inherited files cannot be closed", func() error {
			return unix.CloseRange(controlFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC)
		}},
		{"it cannot be tied to its parent", func() error {
			return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0)
		}},
	} {
		if err := step.do(); err != nil {
			return nil, fmt.Errorf("%s (%w)", step.what, err)
		}
	}
	return listeners, nil
}

// listenInside listens for the relay and the proxy, and names them in the environment.
// Landlock's rules go by port alone; here loopback is the only address that a port can be on.
func listenInside(p plan) (listeners []int, ports []uint16, err error) {
	count := 1
	if p.Proxy != "" {
		count++
	}
	for range count {
		listener, port, err := listenOnLoopback()
		if err != nil {
			return nil, nil, err
		}
		listeners, ports = append(listeners, listener), append(ports, port)
	}
	address := func(i int) string { return "127.0.0.1:" + strconv.Itoa(int(ports[i])) }
	err = os.Setenv(wire.RelayVariable, address(0))
	if p.Proxy != "" {
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			err = errors.Join(err, os.Setenv(name, "http://"+p.Proxy+"@"+address(1)))
		}
		err = errors.Join(err, os.Setenv("NODE_USE_ENV_PROXY", "1"))
	}
	return listeners, ports, err
}

func listenOnLoopback() (listener int, port uint16, err error) {
	listener, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, 0, err
	}
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return 0, 0, err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	err = errors.Join(
		unix.IoctlIfreq(listener, unix.SIOCSIFFLAGS, loopback),
		unix.Bind(listener, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(listener, unix.SOMAXCONN),
	)
	if err != nil {
		return 0, 0, err
	}
	name, err := unix.Getsockname(listener)
	if err != nil {
		return 0, 0, err
	}
	return listener, uint16(name.(*unix.SockaddrInet4).Port), nil
}

// dropCapabilities empties the bounding set too, or root would have them back at exec.
func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) && capability > 0 {
			break
		} else if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// runAndReap is the namespace's init: when it returns, the kernel ends every process that is left.
func runAndReap(words []string) (exit int, err error) {
	signals := catchSignals()
	command := exec.Command(words[0], words[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	defer forward(signals, command.Process)()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == command.Process.Pid {
			return exitCode(status), nil
		} else if err != nil && !errors.Is(err, syscall.EINTR) {
			return 0, err
		}
	}
}
