package frontends

import (
	"os"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
	"belay/internal/platform/home"
)

func TestIdleSessionLosesItsBrowserAndKeepsItsLimits(t *testing.T) {
	t.Parallel()
	b, site, other := harness.New(t), harness.NewWitness(t, "127.0.0.1"), harness.NewWitness(t, "127.0.0.1")
	page := site.Page("/", "<p>here")
	b.Policy("version: 1\nsessions: {idle: 200ms}")
	b.OK("open", page, "--allow", page)
	harness.Eventually(t, "no sessions", func() bool { return b.Operator().OK("sessions").Text == "no sessions" })
	b.Fails("session_lost", "snapshot").Has("sessions.idle")
	b.Want(op.StatusDenied, "open", other.Page("/", "<p>there"))
}

func TestBrowserIsReplacedAndClosesWithItsLastSession(t *testing.T) {
	t.Parallel()
	b := harness.New(t)
	page := harness.NewWitness(t, "127.0.0.1").Page("/", "<p>here")
	b.Policy("version: 1\nsessions: {per_browser: 1, per_tenant: 2}")
	browsers := func() int { profiles, _ := os.ReadDir(home.Dir(b.Home).Profiles()); return len(profiles) }
	b.In("one").OK("open", page)
	b.In("two").OK("open", page)
	b.In("three").Fails("too_many_sessions", "open", page)
	if browsers() != 2 {
		t.Fatalf("%d browsers serve two sessions", browsers())
	}
	b.In("one").OK("close")
	harness.Eventually(t, "one browser", func() bool { return browsers() == 1 })
	b.In("two").OK("snapshot").Has("here")
}
