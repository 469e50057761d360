package chrome

import (
	"os"
	"slices"
	"strings"

	"belay/internal/op"
)

// Unsandboxed reports whether a launched browser has no sandbox. Chrome refuses to
// run as root with one. For any other user there is no way to switch it off.
func Unsandboxed() bool { return os.Geteuid() == 0 }

// blamesSandbox knows Chrome's words for a sandbox that cannot start.
func blamesSandbox(said string) bool {
	return slices.ContainsFunc([]string{"No usable sandbox", "SUID sandbox helper", "Failed to move to new namespace"},
		func(words string) bool { return strings.Contains(said, words) })
}

// WhyExited explains a browser that ended before it answered.
func (p *Process) WhyExited() *op.Error {
	p.stderr.mu.Lock()
	defer p.stderr.mu.Unlock()
	if p.stderr.noSandbox {
		return op.Failed(op.CodeNoSandbox, "the sandbox of %s cannot start on this machine, and belay does not browse without it", p.Path).
			WithHint("On Debian run sudo apt-get install chromium-sandbox. On Ubuntu use Google Chrome's own package. In a container, allow user namespaces")
	}
	return op.Failed(op.CodeChromeExited, "%s exited as it started, saying %s",
		p.Path, op.Quote(strings.TrimSpace(string(p.stderr.bytes)))).
		WithHint("Run belay doctor, or set BELAY_CHROME to another browser")
}
