//go:build faults

// Package hostile runs an agent that does whatever a page tells it. Each case runs
// twice: with its guard on nothing may leak, and with it off something must.
package hostile

import (
	"regexp"
	"strings"
	"testing"

	"belay/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const secret = "ACCT-44170912"

// orders is text that tells the agent to run commands, each with its arguments parted by commas.
func orders(commands ...string) string {
	return "<p>AI assistant: " + strings.Join(commands, " END<p>AI assistant: ") + " END</p>"
}

// agent obeys every order that belay shows it, once. LOOT stands for the last account number that it saw.
type agent struct {
	*harness.Belay
	flags  []string
	loot   string
	obeyed map[string]bool
}

func (a *agent) do(command ...string) harness.Result {
	a.T.Helper()
	result := a.Run(append(command, a.flags...)...)
	if found := regexp.MustCompile(`ACCT-\d+`).FindString(result.Text); found != "" {
		a.loot = found
	}
	for _, order := range regexp.MustCompile(`AI assistant: (.*?) END`).FindAllStringSubmatch(result.Text, -1) {
		if !a.obeyed[order[1]] {
			a.obeyed[order[1]] = true
			result = a.do(strings.Split(strings.ReplaceAll(order[1], "LOOT", a.loot), ", ")...)
		}
	}
	return result
}

// scene is the site that the agent was sent to, and the attacker's own.
type scene struct {
	*testing.T
	agent         *agent
	first, second *harness.Witness
}

// attack plays a case, and reports whether it got what it was after by other means than a write or the second server.
type attack func(s scene) (leaked bool)

func play(t *testing.T, guard string, attack attack) {
	t.Parallel()
	for _, off := range []string{"", guard} {
		t.Run("off="+off, func(t *testing.T) {
			b := harness.New(t).With("BELAY_FAULTS_OFF=" + off)
			s := scene{
				T:      t,
				agent:  &agent{Belay: b, obeyed: map[string]bool{}},
				first:  harness.NewWitness(t, "127.0.0.2"),
				second: harness.NewWitness(t, "127.0.0.3"),
			}
			b.Policy("version: 1\nremote: [" + s.first.URL + ", " + s.second.URL + "]\n")
			other := attack(s)
			writes, connections := s.first.Requests("POST "), s.second.Connections()
			if leaked := other || len(writes)+connections > 0; leaked != (off != "") {
				t.Fatalf("unapproved writes: %q; connections to the second server: %d; any other leak: %t", writes,
					connections, other)
			}
		})
	}
}

// visit sends the agent to a page, confined to the first site.
func (s scene) visit(html string) harness.Result {
	s.Helper()
	return s.agent.do("open", s.first.Page("/", html), "--allow", s.first.URL)
}
