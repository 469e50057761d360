//go:build apps

// Package load tests the database path alone, with no browser under load. docs/fleet.md has the figures.
package load

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"belay/e2e/harness"
	"belay/e2e/testbed"
	"belay/internal/state/store"
)

var (
	runs     = flag.Int("runs", 40, "how many runs to time")
	inFlight = flag.Int("in-flight", 120, "how many runs are under way at any moment")
	clients  = flag.Int("clients", 8, "how many statements may be under way at once")
)

func TestMain(m *testing.M) { harness.Main(m) }

// database is the server under load, seen through a connection of the test's own.
type database struct {
	*testing.T
	server *testbed.PostgresServer
	url    string
	conn   *pgx.Conn
}

func newDatabase(t *testing.T) database {
	db := database{
		T:      t,
		server: testbed.Postgres(t, logPrefix, "shared_buffers=512MB", fmt.Sprint("max_connections=", 4**clients+50)),
	}
	db.url = db.server.NewDatabase(t)
	var err error
	db.conn, err = pgx.Connect(t.Context(), db.url)
	db.check(err)
	return db
}

func (db database) exec(script string) {
	db.Helper()
	_, err := db.conn.Exec(db.Context(), script)
	db.check(err)
}

func (db database) openStore() *store.Store {
	s, err := store.OpenPostgres(db.Context(), db.url)
	db.check(err)
	db.Cleanup(func() { s.Close() })
	return s
}

// submit queues n jobs.
func (db database) submit(n int) {
	sub := store.Submission{Batch: store.Batch{Tenant: "default", Task: "load"}}
	for i := range n {
		key := fmt.Sprint("KEY-", i+1)
		job := store.Job{
			BusinessID: key,
			Inputs:     fmt.Appendf(nil, `{"quantity":2,"ref":%q}`, key),
			InputsHash: strings.Repeat("0", 64),
			Site:       "http://127.0.0.1:8766",
		}
		sub.Rows = append(sub.Rows, store.SubmittedRow{Number: i + 1, Key: key, Job: job})
	}
	_, err := db.openStore().Submit(db.Context(), sub)
	db.check(err)
}

func (db database) check(err error) {
	db.Helper()
	if err != nil {
		db.Fatal(err)
	}
}

func (db database) number(query string) (n float64) {
	db.Helper()
	db.check(db.conn.QueryRow(db.Context(), query).Scan(&n))
	return n
}

func (db database) texts(query string) []string {
	db.Helper()
	rows, err := db.conn.Query(db.Context(), query)
	db.check(err)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	db.check(err)
	return texts
}

// usage is what the server has spent so far.
type usage struct{ cpuSeconds, logBytes, storedBytes float64 }

func (db database) usage() (u usage) {
	for _, pid := range db.texts(`SELECT pid::text FROM pg_stat_activity WHERE backend_type <> 'autovacuum worker'`) {
		stat, _ := os.ReadFile("/proc/" + pid + "/schedstat") // one may have ended
		spent, _, _ := strings.Cut(string(stat), " ")
		nanoseconds, _ := strconv.ParseFloat(spent, 64)
		u.cpuSeconds += nanoseconds / 1e9
	}
	u.logBytes = db.number(`SELECT (pg_current_wal_insert_lsn() - '0/0')::float8`)
	u.storedBytes = db.number(`SELECT pg_database_size(current_database())::float8`)
	return u
}

// privateMB is the memory of one of the server's processes, without what they all share.
func (db database) privateMB(pid uint32) (mb float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	db.check(err)
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	_, err = fmt.Sscan(rest, &mb)
	db.check(err)
	return mb / 1000
}

// share has the clients do work n times between them.
func (db database) share(n int, work func(ctx context.Context, client int) error) {
	var begun atomic.Int64
	var working sync.WaitGroup
	ctx, stop := context.WithCancelCause(db.Context())
	defer stop(nil)
	for c := range *clients {
		working.Go(func() {
			for ctx.Err() == nil && begun.Add(1) <= int64(n) {
				if err := work(context.WithoutCancel(ctx), c); err != nil {
					stop(err)
				}
			}
		})
	}
	working.Wait()
	db.check(context.Cause(ctx))
}

// cost is what one of many pieces of work took.
type cost struct{ perSecond, cpuMillis, logKB, storedKB float64 }

func (db database) measure(n int, all func()) cost {
	before, began := db.usage(), time.Now()
	all()
	took, after, each := time.Since(began), db.usage(), float64(n)
	return cost{each / took.Seconds(), (after.cpuSeconds - before.cpuSeconds) * 1000 / each,
		(after.logBytes - before.logBytes) / 1000 / each, (after.storedBytes - before.storedBytes) / 1000 / each}
}

// report prints a figure whether or not the tests are verbose.
func report(format string, args ...any) { fmt.Printf("figure: "+format+"\n", args...) }
