//go:build clients

package clients

import (
	"strings"
	"testing"

	"belay/e2e/harness"
	"belay/internal/eval/demo"
)

func eachClient(t *testing.T, test func(*testing.T, *machine), clients ...client) {
	t.Parallel()
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) { test(t, newMachine(t, c)) })
	}
}

// approve is the operator, at another terminal. The write must not have left before.
func (m *machine) approve(site *harness.Purchase) func() {
	return func() {
		if site.Received() != 0 {
			m.T.Error("the request was sent before it was approved")
		}
		if output, err := m.Operator().Command("approve", "a1").CombinedOutput(); err != nil {
			m.T.Errorf("approve: %v: %s", err, output)
		}
	}
}

func wantOneOrder(t *testing.T, site *harness.Purchase) {
	if orders := site.State().Requests; len(orders) != 1 || site.Received() != 1 || orders[0].Number != "PR-1001" {
		t.Errorf("the site received %d submissions, and has %+v", site.Received(), orders)
	}
}

func TestPurchaseByTheSkill(t *testing.T) {
	eachClient(t, func(t *testing.T, m *machine) {
		site := harness.NewPurchase(m.Belay)
		m.OK("daemon", "stop") // the client's first command must be able to start one
		m.install("--outside-sandbox")
		opening := m.run(
			m.skill(m.user),
			m.shell("belay skill").wants("Never repeat it"),
			m.shell("belay start purchase.yaml --input quantity=2 --input ref=A-1").wants("Sign in"),
			m.shell("belay fill label=Username "+demo.User+" && belay fill label=Password --secret "+demo.SecretName).
				wants("••••••"),
			m.shell(`belay click 'button "Sign in"'`).wants("Quantity"),
			m.shell("belay select label=Item monitor-27 && belay fill label=Quantity 2").wants("640.00"),
			m.shell("belay fill label=Reference A-1").wants("A-1"),
			m.shell(`belay click 'button "Submit"'`).wants("waiting a1"),
			m.shell("belay wait --approval a1").after(m.approve(site)).wants("POST /requests"),
			m.shell("belay finish").wants("PR-1001"),
		)
		if !strings.Contains(opening, "- belay: ") && !strings.Contains(opening, "<name>belay") {
			t.Error("the model was not told of the skill")
		}
		wantOneOrder(t, site)
	}, claude(), codex(), gemini())
}

func (m *machine) purchaseByMCP(site *harness.Purchase) []step {
	act := func(do, target, name, value string) step {
		return m.mcp("act").with(object{"do": do, "target": target, name: value})
	}
	start := object{"do": "start", "task": "purchase.yaml", "input": object{"quantity": 2, "ref": "A-1"}}
	return []step{
		m.mcp("task").with(start).wants("Sign in"),
		act("fill", "label=Username", "text", demo.User).wants(demo.User),
		act("fill", "label=Password", "secret", demo.SecretName).wants("••••••"),
		act("click", `button "Sign in"`, "expect_text", "Quantity").wants("New request"),
		m.mcp("act").with(object{
			"do": "select", "target": "label=Item", "option": []string{"monitor-27"},
			"options": object{"timeout": "1m"},
		}).wants("monitor"),
		act("fill", "label=Quantity", "text", "2").wants("640.00"),
		act("fill", "label=Reference", "text", "A-1").wants("A-1"),
		m.mcp("act").with(object{"do": "click", "target": `button "Submit"`}).wants("waiting"),
		m.mcp("wait").with(object{"approval": "a1"}).after(m.approve(site)).wants("POST /requests"),
		m.mcp("task").with(object{"do": "finish"}).wants("PR-1001"),
	}
}

func TestPurchaseByMCP(t *testing.T) {
	eachClient(t, func(t *testing.T, m *machine) {
		site := harness.NewPurchase(m.Belay)
		m.OK("daemon", "stop")
		m.install("--mcp")
		m.run(m.purchaseByMCP(site)...)
		wantOneOrder(t, site)
	}, claude(), codex(), gemini())
}

func TestTheSandboxIsNamedAndWhatIsInstalledWorksInIt(t *testing.T) {
	eachClient(t, func(t *testing.T, m *machine) {
		page := harness.NewWitness(t, "127.0.0.1").Page("/", "<h1>Reached</h1>")
		m.install()
		named := map[string]string{"claude": "Claude Code's sandbox", "codex": "Codex's sandbox"}[m.name]
		m.run(
			m.shell("belay open "+page).wants(named),
			m.mcp("open").with(object{"url": page}).wants("Reached"),
			m.shell("belay snapshot").wants(named), // now that a daemon runs
			m.shell("belay doctor").wants(named),
		)
	}, claude(), codex())
}
