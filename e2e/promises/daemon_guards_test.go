package promises

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"belay/e2e/harness"
	"belay/internal/op"
)

func TestSessionQuotaHoldsWhenOpensRace(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nsessions: {per_tenant: 2}")
	b.Operator().OK("sessions")
	var opened atomic.Int64
	var opens sync.WaitGroup
	for i := range 5 {
		opens.Go(func() {
			if b.In(fmt.Sprint("s", i)).Command("open", site.url, "--timeout", "2m").Run() == nil {
				opened.Add(1)
			}
		})
	}
	opens.Wait()
	if opened.Load() != 2 {
		t.Errorf("%d sessions opened under a limit of 2", opened.Load())
	}
}

func TestDoneHelperIsOutsideTheSessionQuota(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nsessions: {per_tenant: 1}")
	b.Write("belay-workspace/helpers/listed.ts", `import {helper, open} from "belay";
		export default helper({kind: "read", about: "Look.", sites: ["`+site.url+`"], input: {ref: {type: "string"}},
			run() {
				open("`+site.url+`/orders");
				return document.body.innerText.includes("O-7") ? {number: "O-7"} : null;
			}})`)
	b.OK("start", site.task(b, "{helper: listed}"), "--input", "ref=A-1")
	b.OK("fill", "label=Ref", "A-1")
	held := b.Want(op.StatusWaiting, "click", `button "Order"`).Approval.ID
	b.Operator().OK("approve", held)
	b.OK("wait", "--approval", held)
	site.lists("Order O-7")
	b.OK("finish").Has("O-7")
	if site.posts.Load() != 1 {
		t.Errorf("the site got %d orders", site.posts.Load())
	}
}

func TestRevokeEndsTheLoginAndTheRunOfASessionWithNoBrowser(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	operator, signedIn, running := b.Operator(), b.In("signed-in"), b.In("running")
	b.OK("open", site.url)
	operator.OK("login", "desk")
	signedIn.OK("open", site.url, "--account", "desk")
	run := running.OK("start", site.task(b, depotDone), "--input", "ref=A-1").Run
	running.OK("fill", "label=Ref", "A-1")
	held := running.Want(op.StatusWaiting, "click", `button "Order"`).Approval.ID
	b.OK("daemon", "stop")

	operator.OK("sessions", "revoke", "signed-in").Has(`erased the saved login "desk"`)
	b.In("again").Run("open", site.url, "--account", "desk").Code("no_login")

	operator.OK("sessions", "revoke", "running")
	b.In("again").Fails("stopped", "resume", run)
	if operator.Run("approve", held).Status == op.StatusOK || site.posts.Load() != 0 {
		t.Errorf("the revoked run's write could be approved, and the site got %d orders", site.posts.Load())
	}
}

func TestNoSpellingOfASiteLiftsTheMachineOperatorsFreeze(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	operator := b.Operator()
	var made struct{ Token string }
	operator.OK("token", "create", "olga", "--role", "operator").Decode(&made)
	tenant := b.With("BELAY_TOKEN=" + made.Token)
	operator.OK("freeze", "--site", site.url, "--tenant", "default")
	for _, spelling := range []string{site.url + "\u00a0", "\u2003" + site.url, strings.ToUpper(site.url) + "/"} {
		tenant.Want(op.StatusDenied, "unfreeze", "--site", spelling).Code("operator_only")
	}
	// Freezing a session first does not make the operator's revocation the tenant's to lift.
	tenant.In("agent").OK("freeze")
	operator.OK("sessions", "revoke", "agent")
	tenant.In("agent").Want(op.StatusDenied, "unfreeze").Code("operator_only")

	b.OK("open", site.url)
	b.Want(op.StatusDenied, "click", `button "Order"`).Code("frozen")
	if site.posts.Load() != 0 {
		t.Errorf("the site got %d orders", site.posts.Load())
	}
}

func TestCommandBesideResumeNamesWhatHappened(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	run := b.OK("start", site.task(b, depotDone), "--input", "ref=A-1").Run
	for range 4 {
		var commands sync.WaitGroup
		for _, args := range [][]string{{"snapshot"}, {"finish"}, {"resume", run}, {"finish"}, {"finish"}} {
			commands.Go(func() {
				said, _ := b.Command(args...).CombinedOutput()
				if strings.Contains(string(said), " internal: ") {
					t.Errorf("%s: %s", args[0], said)
				}
			})
		}
		commands.Wait()
	}
}

func TestRaisedMaxSizeReachesAnOpenSession(t *testing.T) {
	t.Parallel()
	b, site := harness.New(t), newDepot(t)
	b.Policy("version: 1\nfiles: {max_size: 1MB}")
	b.OK("open", site.url)
	b.Want(op.StatusDenied, "download", `link "Big"`)
	b.Policy("version: 1\nfiles: {max_size: 10MB}")
	b.OK("download", `link "Big"`).Has("big.pdf")
}
