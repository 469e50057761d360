package take

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func goList(t *testing.T, system string, args ...string) []string {
	t.Helper()
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Env = append(os.Environ(), "GOOS="+system)
	output, err := command.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(output))
}

// e2e/frontends watches the order on this system. This holds its cause on each.
func TestItWaitsForNothingButOSOnLinuxAndMacOS(t *testing.T) {
	for _, system := range []string{"linux", "darwin"} {
		if !slices.Contains(goList(t, system, "-f", `{{join .GoFiles " "}}`, "."), "take_unix.go") {
			t.Errorf("%s has no shortcut", system)
		}
		early := goList(t, system, "-deps", "os", "strconv")
		for _, imported := range goList(t, system, "-deps", ".") {
			if !slices.Contains(early, imported) && !strings.HasPrefix(imported, "belay/internal/client/shortcut") {
				t.Errorf("on %s it waits for %s to be initialised", system, imported)
			}
		}
	}
}
