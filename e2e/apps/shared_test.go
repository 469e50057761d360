//go:build apps

package apps

import (
	"database/sql"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/eval/demo"
	"belay/internal/op"
	"belay/internal/platform/home"
)

func onDatabase(t *testing.T, url string) *harness.Belay {
	return harness.New(t).With(home.DatabaseVariable + "=" + url)
}

// twoHomes share a database and its key, and nothing else.
func twoHomes(t *testing.T, url string) (first, second *harness.Belay) {
	first, second = onDatabase(t, url), onDatabase(t, url)
	first.OK("trace")
	second.Write(home.Dir(second.Home).FleetKey(), fleetKeyOf(first))
	return first, second
}

func fleetKeyOf(b *harness.Belay) string {
	key, err := os.ReadFile(home.Dir(b.Home).FleetKey())
	if err != nil {
		b.T.Fatal(err)
	}
	return strings.TrimSpace(string(key))
}

func TestHomesOnOneDatabase(t *testing.T) {
	t.Parallel()
	postgres := testbed.Postgres(t)

	t.Run("only the fleet's key and database will do", func(t *testing.T) {
		url := postgres.NewDatabase(t)
		first, keyless, other := onDatabase(t, url), onDatabase(t, url), onDatabase(t, postgres.NewDatabase(t))
		first.OK("trace")
		other.OK("trace")
		if info, err := os.Stat(home.Dir(first.Home).FleetKey()); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("the key's file: %v, %v", info, err)
		}
		keyless.Fails("no_fleet_key", "trace").Has("Copy fleet.key", keyless.Home)
		keyless.With(home.FleetKeyVariable+"="+fleetKeyOf(other)).
			Fails("other_fleet_key", "trace").
			Lacks(fleetKeyOf(other))
		keyless.With(home.FleetKeyVariable+"=hunter2").Fails("bad_fleet_key", "trace").Lacks("hunter2")
		keyless.Fails("doctor", "doctor").Has("FAIL vault", "PostgreSQL 15").Lacks(testbed.Password)
		keyless.With(home.FleetKeyVariable + "=" + fleetKeyOf(first)).OK("trace")

		browser := first.Write("browser", "#!/bin/sh\nenv > \"$0.env\"\n")
		os.Chmod(browser, 0o755)
		first.With("BELAY_CHROME="+browser, home.FleetKeyVariable+"="+fleetKeyOf(first)).Fails("doctor", "doctor")
		env, _ := os.ReadFile(browser + ".env")
		if !strings.Contains(string(env), "PATH=") || strings.Contains(string(env), testbed.Password) ||
			strings.Contains(string(env), "AGE-SECRET") {
			t.Error("the browser did not start, or was given the database's password or the fleet's key")
		}

		first.With(other.Env...).Fails("other_database", "trace").Lacks(testbed.Password)
		first.Operator().Want(op.StatusInvalid, "backup", "copy").Code("shared_database").Has("pg_dump")
		unset := first.With(home.DatabaseVariable + "=")
		unset.OK("trace")
		unset.OK("daemon", "stop")
		unset.Fails("other_database", "trace")
	})

	t.Run("a run begun in one is finished in the other", func(t *testing.T) {
		url := postgres.NewDatabase(t)
		first, second := twoHomes(t, url)
		first.Policy("version: 1\ntrace: {sample: 1}\n")
		site := harness.NewPurchase(first)
		run := site.Start(second, "PO-1").Run
		site.SignIn(second)
		second.OK("daemon", "stop")

		first.OK("resume", run)
		first.OK("open", site.Origin+"/new", "--expect-text", "Signed in as")
		site.FillIn(first, "PO-1")
		held := first.Want(op.StatusWaiting, "click", `button "Submit"`)
		second.Operator().OK("freeze", "--all")
		first.Operator().Want(op.StatusDenied, "approve", held.Approval.ID).Code("frozen")
		second.Operator().OK("unfreeze", "--all")
		postgres.Stop(testbed.Immediate)
		first.Operator().Fails("database_unavailable", "approve", held.Approval.ID).Lacks(testbed.Password)
		if err := postgres.Start(t.Context()); err != nil || site.Received() != 0 {
			t.Fatalf("the site received %d requests while the database was down: %v", site.Received(), err)
		}
		first.Operator().OK("approve", held.Approval.ID)
		first.OK("finish")
		second.Run("start", site.Task, "--input", "quantity=2", "--input", "ref=PO-1").Has(run)
		if site.Received() != 1 {
			t.Errorf("the site received %d requests", site.Received())
		}
		second.OK("trace", "verify", run)

		db, err := sql.Open("pgx", url)
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		var artefacts, telling int
		err = db.QueryRow(`SELECT count(*) FILTER (WHERE folder LIKE 'traces/%'), count(*) FILTER (WHERE position($1 IN content) + position($2 IN content) > 0) FROM files`,
			[]byte(demo.Password), []byte(fleetKeyOf(first))).
			Scan(&artefacts, &telling)
		if err != nil || artefacts == 0 || telling > 0 {
			t.Errorf("the database has %d artefacts, and %d files with the password or the key: %v", artefacts, telling,
				err)
		}
	})

	t.Run("the published policy binds all", func(t *testing.T) {
		url := postgres.NewDatabase(t)
		first, second := twoHomes(t, url)
		private := httptest.NewTLSServer(
			http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Inside</h1>") }),
		)
		outside := harness.NewWitness(t, "127.0.0.1")
		defer private.Close()
		authority := first.Write("ca.pem",
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})))
		strict := fmt.Sprintf("version: 1\nallow: [%q]\ntrust_ca: [%q]\n", private.URL, authority)
		first.Policy(strict)
		first.OK("trace")
		first.OK("daemon", "stop")
		os.Remove(authority)
		os.Remove(home.Dir(first.Home).Policy())
		first.OK("trace")
		second.OK("open", private.URL).Has("Inside")
		second.In("other").Want(op.StatusDenied, "open", outside.Page("/", "<h1>Outside</h1>"))
		outside.Expect(0, "/")

		first.Policy("version: 1\nalow: []\n")
		first.Want(op.StatusInvalid, "trace").Code("bad_policy")
		second.Want(op.StatusInvalid, "snapshot").Code("bad_policy").Has("alow", first.Home)
		first.Policy("version: 1\n")
		first.OK("trace")
		second.OK("trace")

		// A restart must not put back a file that a later one has replaced.
		second.Policy("version: 1\ntenants: {acme: {}}\n")
		second.OK("trace", "--tenant", "acme")
		first.OK("daemon", "stop")
		first.Want(op.StatusDenied, "trace", "--tenant", "other")

		// Nor must a stray file in a worker's home loosen it.
		stray := onDatabase(t, url).With(home.FleetKeyVariable + "=" + fleetKeyOf(first))
		stray.Policy("version: 1\n")
		stray.Worker()
		first.Want(op.StatusDenied, "trace", "--tenant", "other")
	})

	t.Run("a revoked login ends its sessions everywhere", func(t *testing.T) {
		first, second := twoHomes(t, postgres.NewDatabase(t))
		site := harness.NewPurchase(first)
		first.OK("open", site.Origin)
		site.SignIn(first)
		first.Operator().OK("login", "buyer")
		second.OK("open", site.Origin+"/new", "--account", "buyer").Has("Signed in as")
		first.Operator().OK("revoke", "buyer")
		for deadline := time.Now().Add(time.Minute); second.Run("snapshot").Status == op.StatusOK; {
			if time.Now().After(deadline) {
				t.Fatal("the other home's session goes on")
			}
		}
	})

	t.Run("the webhook hears of an approval once", func(t *testing.T) {
		first, second := twoHomes(t, postgres.NewDatabase(t))
		var mu sync.Mutex
		heard := map[string]int{}
		hook := harness.NewWitness(t, "127.0.0.1").Handle("/hook", func(_ http.ResponseWriter, r *http.Request) {
			var event struct{ ID string }
			json.NewDecoder(r.Body).Decode(&event)
			mu.Lock()
			heard[event.ID]++
			mu.Unlock()
		})
		first.Operator().Stdin("signing-secret").OK("secret", "set", "hook", "--site", hook.URL)
		for _, b := range []*harness.Belay{first, second} {
			b.Policy(fmt.Sprintf("version: 1\nwebhook: {url: %q, secret: hook}\n", hook.URL+"/hook"))
			b.OK("trace")
		}
		site := harness.NewPurchase(first)
		ids := []string{site.Submit(first, "PO-1").Approval.ID}
		site.Start(second, "PO-2") // with the login that the first has saved
		site.FillIn(second, "PO-2")
		ids = append(ids, second.Want(op.StatusWaiting, "click", `button "Submit"`).Approval.ID)
		hook.Await("both announcements", func() bool { return len(hook.Requests("/hook")) >= 2 })
		first.OK("daemon", "stop")
		second.OK("daemon", "stop")
		mu.Lock()
		defer mu.Unlock()
		if heard[ids[0]] != 1 || heard[ids[1]] != 1 {
			t.Errorf("heard %v", heard)
		}
	})
}
