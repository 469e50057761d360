//go:build clients

package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"belay/e2e/harness"
)

// The binaries are stand-ins that say which they are. make try-install runs the real one.
func TestTheNpmPackageStartsEachPlatformsBinary(t *testing.T) {
	t.Parallel()
	b := &harness.Belay{T: t, Dir: t.TempDir()}
	built := map[string]string{
		"linux x64": "belay_linux_amd64_v1/belay", "linux arm64": "belay_linux_arm64_v8.0/belay",
		"darwin x64": "belay_darwin_amd64_v1/belay", "darwin arm64": "belay_darwin_arm64_v8.0/belay",
		"win32 x64": "belay_windows_amd64_v1/belay.exe",
	}
	for _, name := range built {
		os.Chmod(b.Write(name, "#!/bin/sh\necho "+name+` "$1" "$(readlink /proc/$$/fd/0)"; exit 4`), 0o755)
	}
	b.Write("metadata.json", `{"version":"1.2.3-dev.gabc"}`)
	prefix := filepath.Join(b.Dir, "npm")
	for _, command := range []*exec.Cmd{
		exec.Command("../../scripts/pack-npm", b.Dir),
		exec.Command("npm", "install", "--offline", "-g", "--prefix", prefix, b.Dir+"/belay-1.2.3-dev.gabc.tgz"),
	} {
		command.Env = append(os.Environ(), "npm_config_cache="+filepath.Join(b.Dir, "cache"))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", command, err, output)
		}
	}
	input, _ := os.Open(b.Write("input", ""))
	defer input.Close()
	built["freebsd x64"] = ""
	for machine, name := range built {
		platform, arch, _ := strings.Cut(machine, " ")
		pretend := b.Write("pretend.cjs",
			"Object.defineProperties(process, {platform: {value: '"+platform+"'}, arch: {value: '"+arch+"'}})")
		command := exec.Command("node", "--require", pretend, prefix+"/bin/belay", "two words")
		command.Stdin = input
		output, _ := command.CombinedOutput()
		want, exit := name+" two words "+input.Name(), 4 // it reads our own file, and no pipe of Node's
		if name == "" {
			want, exit = "no belay for freebsd-x64", 1
		}
		if !strings.Contains(string(output), want) || command.ProcessState.ExitCode() != exit {
			t.Errorf("%s gave %s: %s", machine, command.ProcessState, output)
		}
	}
}
