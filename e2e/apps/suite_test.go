//go:build apps

package apps

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/suite"
	"belay/internal/eval/suite/report"
)

func TestSuitePassesEveryBuiltinCase(t *testing.T) {
	bin := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, "../belay-testbed").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	b := harness.New(t).With("PATH=" + bin + string(filepath.ListSeparator) + os.Getenv("PATH"))
	var r report.Report
	b.OK("suite", "run", "--driver", "correct").Decode(&r)
	if want := len(suite.Builtin()); r.Passed != want || want < 40 {
		t.Errorf("%d of %d passed, leaving out %q", r.Passed, want, r.LeftOut)
	}
}
