package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	kernel "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The interpreter offers no way to try these, so a copy of the test does, as an escaped one would.
func TestTheKernelRefusesWhatAnEscapeWouldTry(t *testing.T) {
	if file, address, inside := strings.Cut(os.Getenv("LOCKED_DOWN"), "|"); inside {
		if err := lockDown(); err != nil {
			t.Fatal(err)
		}
		_, read := os.ReadFile(file)
		_, dial := net.Dial("tcp", address)
		_, run := os.StartProcess("/bin/sh", []string{"sh", "-c", ":"}, &os.ProcAttr{})
		for what, err := range map[string]error{"read": read, "write": os.WriteFile(file, nil, 0o600), "dial": dial,
			"run": run} {
			if !errors.Is(err, os.ErrPermission) {
				t.Errorf("%s: %v", what, err)
			}
		}
		return
	}
	if version, err := kernel.LandlockGetABIVersion(); err != nil || version < 4 {
		giveUp := t.Skip
		if os.Getenv("CI") != "" {
			giveUp = t.Fatal
		}
		giveUp("this kernel's Landlock does not cover TCP")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	file := filepath.Join(t.TempDir(), "file")
	os.WriteFile(file, nil, 0o600)
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{fmt.Sprintf("LOCKED_DOWN=%s|%s", file, listener.Addr())}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestTheChildInheritsNoEnvironment(t *testing.T) {
	t.Setenv("BELAY_TOKEN", "operator")
	p := start(t)
	if _, err := p.Script(t.Context(), (&rig{}).host(), "script", "1"); err != nil {
		t.Fatal(err)
	}
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID()))
	if err != nil ||
		strings.Contains(string(environment), "BELAY") {
		t.Errorf("%q, %v", environment, err)
	}
}
