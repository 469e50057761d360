package wire

import (
	"strings"
	"syscall"
	"testing"

	"belay/internal/op"
)

func TestASandboxIsNamedAndNoOtherHomeIsSuggested(t *testing.T) {
	noHome := op.Failed("no_home", "belay cannot keep its state").WithHint("Set BELAY_HOME")
	for _, test := range []struct {
		explain  func(error, func(string) string) error
		err      error
		variable string
		want     string
	}{
		{whyNotDialed, syscall.EPERM, "CODEX_SANDBOX_NETWORK_DISABLED", "Codex's sandbox"},
		{whyNotDialed, syscall.EPERM, "SANDBOX_RUNTIME", "belay install claude --mcp"},
		{whyNotDialed, syscall.EPERM, "", "a sandbox keeps"},
		{whyNotDialed, syscall.EACCES, "", "another user's"},
		{whyNotDialed, syscall.ENOENT, "CODEX_SANDBOX", "not running"},
		{whyNotStarted, noHome, "CODEX_SANDBOX", "Codex's sandbox"},
	} {
		got := test.explain(test.err, func(name string) string { return map[string]string{test.variable: "1"}[name] })
		if !strings.Contains(got.Error(), test.want) || strings.Contains(got.Error(), "BELAY_HOME") {
			t.Errorf("%v with %s gave %q", test.err, test.variable, got)
		}
	}
}
