package confine

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"belay/internal/client/wire"
	"belay/internal/guard/egress"
	"belay/internal/op"
	"belay/internal/platform/home"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == StageCommand:
		os.Exit(Stage(os.Args[2:]))
	case len(os.Args) > 2 && os.Args[1] == "probe":
		probe(os.Args[2], os.Args[3], os.Args[4])
	default:
		goleak.VerifyTestMain(m)
	}
}

// probe runs inside, and prints what was let through. Its targets are the test's own.
func probe(socket, abstract, tcp string) {
	dial := func(network, address string) error { _, err := net.Dial(network, address); return err }
	open := func(family, kind, protocol int) error { _, err := unix.Socket(family, kind, protocol); return err }
	_, relayPort, _ := net.SplitHostPort(os.Getenv(wire.RelayVariable))
	_, listenErr := net.Listen("tcp", "127.0.0.1:0")
	_, pairErr := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	// On what is not a terminal, the kernel's own answer is ENOTTY.
	typed := unix.IoctlSetPointerInt(1, unix.TIOCSTI, 0)
	if typed == unix.ENOTTY {
		typed = nil
	}
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			fmt.Print(i.Name, " ")
		}
	}
	for _, try := range []struct {
		name string
		err  error
	}{
		{"relay", dial("tcp", "127.0.0.1:"+relayPort)},
		{"pair", pairErr},
		{"same-port-elsewhere", dial("tcp", "127.0.0.2:"+relayPort)},
		{"socket", dial("unix", socket)},
		{"abstract", dial("unix", abstract)},
		{"tcp", dial("tcp", tcp)},
		{"listen", listenErr},
		{"udp", open(unix.AF_INET, unix.SOCK_DGRAM, 0)},
		{"mptcp", open(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)},
		{"vsock", open(unix.AF_VSOCK, unix.SOCK_STREAM, 0)},
		{"type-ahead", typed},
	} {
		if try.err == nil {
			fmt.Print(try.name, " ")
		}
	}
}

func testConfig(t *testing.T, command ...string) Config {
	t.Helper()
	out, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { out.Close() })
	workspace := Resolve(t.TempDir())
	return Config{
		Command: command, Stdin: os.Stdin, Stdout: out, Stderr: out,
		Daemon: wire.Client{Home: home.Dir(t.TempDir()), Binding: &wire.Binding{Dir: workspace, Workspace: workspace}},
	}
}

func printed(c Config) string {
	c.Stdout.Seek(0, io.SeekStart)
	text, _ := io.ReadAll(c.Stdout)
	return string(text)
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestOnlyTheRelayIsReachable(t *testing.T) {
	self, _ := os.Executable()
	socket := filepath.Join(t.TempDir(), "s")
	targets := []string{listen(t, "unix", socket), listen(t, "unix", "@"+socket), listen(t, "tcp", "127.0.0.1:0")}
	for _, abi := range []int{0, minABI} { // this kernel's, and one that cannot judge a socket's path
		c := testConfig(t, append([]string{self, "probe"}, targets...)...)
		c.maxABI = abi
		if outcome, err := Run(t.Context(), c); err != nil || outcome.Exit != 0 || printed(c) != "relay pair " {
			t.Errorf("with Landlock %d: %+v, %v, and it reached: %s", abi, outcome, err, printed(c))
		}
	}
}

func TestAnOldLandlockRunsNothing(t *testing.T) {
	c := testConfig(t, "echo", "ran")
	c.maxABI = minABI - 1
	_, err := Run(t.Context(), c)
	if !op.HasCode(err, "cannot_confine") || !strings.Contains(err.Error(), "version 5") || printed(c) != "" {
		t.Errorf("got %v, and it printed %q", err, printed(c))
	}
}

func TestNamedHostsCannotPassForThisMachine(t *testing.T) {
	for _, c := range []struct {
		host, address string
		allowed       bool
	}{
		{"api.example.com", "93.184.216.34", true},
		{"gateway.example.com", "10.0.0.5", true},
		{"localhost", "127.0.0.1", true},
		{"api.example.com", "127.0.0.1", false},
		{"api.example.com", "0.0.0.0", false},
		{"api.example.com", "169.254.169.254", false},
	} {
		err := judgeAddress(
			egress.Destination{Scheme: "https", Host: c.host, Port: 443}, netip.MustParseAddr(c.address),
		)
		if (err == nil) != c.allowed {
			t.Errorf("%s at %s: %v", c.host, c.address, err)
		}
	}
}

func TestDebuggedProfile(t *testing.T) {
	for line, want := range map[string]string{
		"chrome\x00--remote-debugging-port=9222\x00--user-data-dir=/a b\x00":       "/a b",
		"chrome --user-data-dir=/a b --remote-debugging-port=9222\x00\x00":         "/a b",
		"chrome --remote-debugging-port=9222 --user-data-dir=/a b about:blank\x00": "/a b",
		"editor\x00--user-data-dir=/a\x00":                                         "",
		"":                                                                         "",
	} {
		if got := debuggedProfile(line); got != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}
