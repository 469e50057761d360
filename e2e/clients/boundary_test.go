//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/harness"
)

// The entry is made with no server set. That must come from the client's own environment.
func TestTheServersPolicyHolds(t *testing.T) {
	eachClient(t, func(t *testing.T, m *machine) {
		site := harness.NewWitness(t, "127.0.0.1")
		operator := harness.New(t)
		operator.Policy("version: 1\nallow: [http://127.0.0.2:1]\n")
		server := harness.Serve(operator)
		m.install("--mcp")
		m.env = append(m.env, server.As(server.Token("coder", "agent", "default")).Env...)
		m.run(m.mcp("open").with(object{"url": site.URL}).wants("denied"))
		site.Expect(0, "")
		m.OK("daemon", "status").Has("not running")
	}, claude(), codex(), gemini())
}

func TestAQuestionThatTheClientDeclinesByItselfStaysPending(t *testing.T) {
	eachClient(t, func(t *testing.T, m *machine) {
		site := harness.NewPurchase(m.Belay)
		m.install("--mcp")
		path := filepath.Join(m.user, ".codex/config.toml")
		config, _ := os.ReadFile(path)
		m.Write(path, strings.Replace(string(config), `["mcp"]`, `["mcp", "--elicit"]`, 1))
		m.env = slices.Concat(m.env, m.Operator().Env)
		m.run(m.purchaseByMCP(site)...)
		wantOneOrder(t, site)
	}, codex())
}
