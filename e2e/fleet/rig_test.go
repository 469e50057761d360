//go:build apps && faults

// Package fleet puts workers and PostgreSQL through faults, and judges by the site's records.
package fleet

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/platform/home"
)

func TestMain(m *testing.M) { harness.Main(m) }

// rig is a home that submits and approves, a site, and a database for workers to share.
type rig struct {
	*harness.Purchase
	t        *testing.T
	b        *harness.Belay
	postgres *testbed.PostgresServer
	db       *sql.DB
	url      string
}

func newRig(t *testing.T, policy string) *rig {
	r := &rig{t: t, postgres: testbed.Postgres(t)}
	r.url = r.postgres.NewDatabase(t)
	r.b = harness.New(t).With(home.DatabaseVariable + "=" + r.url).Operator()
	r.b.Policy("version: 1\n" + policy)
	r.Purchase = harness.NewPurchase(r.b)
	r.db, _ = sql.Open("pgx", r.url)
	t.Cleanup(func() { r.db.Close() })
	return r
}

// worker is a process with a home of its own, as on another machine: it has the fleet's key and nothing else.
type worker struct {
	*exec.Cmd
	b      *harness.Belay
	faults string
}

func (r *rig) startWorker(flags ...string) *worker {
	key, err := os.ReadFile(home.Dir(r.b.Home).FleetKey())
	if err != nil {
		r.t.Fatal(err)
	}
	w := &worker{faults: r.t.TempDir(), b: &harness.Belay{T: r.t, Home: r.t.TempDir(), Dir: r.t.TempDir()}}
	w.Cmd = w.b.With(home.DatabaseVariable+"="+r.url, home.FleetKeyVariable+"="+string(key),
		"BELAY_FAULTS_DIR="+w.faults).
		Worker(flags...)
	return w
}

// arm has the worker die, or with "pause" stop, when it next comes to a point in the sending of a write.
func (w *worker) arm(point, how string) {
	os.Rename(w.b.Write("armed", how), w.faults+"/"+point)
}

// state is the letter that Linux gives a process: T is stopped, and Z has ended.
func (w *worker) state() (state byte) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", w.Process.Pid))
	fmt.Sscanf(string(stat), "%d %s %c", new(int), new(string), &state)
	return state
}

// await polls, as neither the kernel nor the database announces what is waited for.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("it never came to this: " + what)
		}
	}
}

// count is -1 while the database is away.
func (r *rig) count(query string, args ...any) int {
	n := -1
	r.db.QueryRow("SELECT COUNT(*) FROM "+query, args...).Scan(&n)
	return n
}

const ofWorker = `worker LIKE '%-' || $1::text || '-%'`

// jobsOf counts the jobs that were last a worker's, and have not yet been taken up again or ended.
func (r *rig) jobsOf(w *worker) int {
	return r.count(`jobs WHERE (state IN ('running', 'queued') AND due <= 1e12 OR state = 'running') AND `+ofWorker,
		fmt.Sprint(w.Process.Pid))
}
