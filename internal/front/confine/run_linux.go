package confine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"belay/internal/op"
)

const (
	minABI         = 6 // the first that stops signals and abstract sockets
	unixSocketsABI = 9 // the first that stops connections to a socket's path
)

// Run runs a command to its end. Whatever it has started ends with it.
func Run(ctx context.Context, c Config) (Outcome, error) {
	scratch, err := os.MkdirTemp("", "belay-confined-")
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(scratch)
	p, err := c.plan(scratch)
	if err != nil {
		return Outcome{}, err
	}
	named, err := parseHosts(c.Hosts)
	if err != nil {
		return Outcome{}, err
	}
	outbound := &proxy{}
	if len(named) > 0 {
		outbound, err = startProxy(named)
		if err != nil {
			return Outcome{}, err
		}
		defer outbound.Close()
		user, password := outbound.Credentials()
		p.Proxy = user + ":" + password
	}

	// The parent-death signal follows this thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	signals := catchSignals()
	defer signal.Stop(signals)
	stage, listeners, err := c.start(ctx, p, scratch)
	if err != nil {
		return Outcome{}, err
	}
	for _, listener := range listeners {
		defer listener.Close()
	}
	go c.Daemon.Relay(ctx, listeners[0])
	if len(named) > 0 {
		go outbound.serve(listeners[1])
	}
	defer forward(signals, stage.Process)()
	if err := stage.Wait(); stage.ProcessState == nil {
		return Outcome{}, err
	}
	return Outcome{Exit: exitCode(stage.ProcessState.Sys().(syscall.WaitStatus)), Blocked: outbound.refused()}, nil
}

func (c Config) plan(scratch string) (p plan, err error) {
	abi, err := ll.LandlockGetABIVersion()
	p.ABI = min(abi, cmp.Or(c.maxABI, abi))
	switch {
	case err != nil:
		return p, unenforceable("Landlock is not available (%v)", err)
	case p.ABI < minABI:
		return p, unenforceable("this kernel's Landlock is version %d, and %d is needed", p.ABI, minABI)
	case auditArch() == 0:
		return p, unenforceable("belay has no system call filter for %s", runtime.GOARCH)
	case len(c.Command) == 0 || c.Daemon.Binding == nil:
		return p, errors.New("confining needs a command and a binding")
	}
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return p, op.Invalid("bad_argument", "%s cannot be run: %v", op.Quote(c.Command[0]), errors.Unwrap(err)).
			WithHint("Give a program's name or path after --")
	}
	if err := c.Daemon.Home.Create(); err != nil { // only what exists can be covered
		return p, err
	}
	p.Workspace = c.Daemon.Binding.Workspace
	p.Write, p.Hide, err = c.folders(scratch)
	return p, err
}

// start launches the first stage, and returns once that has shut itself in. The
// listeners are on its private network: the relay's, and then the proxy's.
func (c Config) start(ctx context.Context, p plan, scratch string) (*exec.Cmd, []net.Listener, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "control")
	stage := exec.CommandContext(ctx, "/proc/self/exe", append([]string{StageCommand, shutIn}, c.Command...)...)
	stage.Env = environment(os.Environ(), p.Workspace, scratch)
	stage.Stdin, stage.Stdout, stage.Stderr, stage.ExtraFiles = c.Stdin, c.Stdout, c.Stderr, []*os.File{theirs}
	stage.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP},
		Setsid:      !inForeground(),
	}
	err = stage.Start()
	theirs.Close()
	if err != nil {
		return nil, nil, unenforceable("namespaces cannot be made (%v)", errors.Unwrap(err))
	}
	listeners, err := handshake(pair[0], p)
	if err != nil {
		_ = stage.Process.Kill()
		_ = stage.Wait()
		return nil, nil, unenforceable("%v", err)
	}
	return stage, listeners, nil
}

// handshake sends the plan, and receives either the listeners or why there are none.
func handshake(control int, p plan) (listeners []net.Listener, err error) {
	spelled, err := json.Marshal(p)
	if err == nil {
		err = unix.Sendmsg(control, spelled, nil, nil, unix.MSG_NOSIGNAL)
	}
	if err != nil {
		return nil, err
	}
	text, rights := make([]byte, 4096), make([]byte, unix.CmsgSpace(2*4))
	n, rightsSize, _, _, err := unix.Recvmsg(control, text, rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:rightsSize])
	if len(messages) == 0 {
		return nil, errors.New(cmp.Or(string(text[:n]), "its first stage ended early"))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	for _, descriptor := range descriptors {
		file := os.NewFile(uintptr(descriptor), "listener")
		listener, listenErr := net.FileListener(file)
		listeners, err = append(listeners, listener), errors.Join(err, listenErr, file.Close())
	}
	return listeners, err
}

// inForeground reports whether a terminal sends this process, and so its children, what is typed as Ctrl-C.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetUint32(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}

func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP)
	return signals
}

// forward passes signals on, but for those that the terminal has sent to the child as well.
func forward(signals chan os.Signal, child *os.Process) (stop func()) {
	shared, done := inForeground(), make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case caught := <-signals:
				if !shared || caught == unix.SIGTERM || caught == unix.SIGHUP {
					_ = child.Signal(caught) // it may have ended
				}
			}
		}
	}()
	return func() { close(done) }
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
