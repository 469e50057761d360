package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"

	"belay/internal/op"
	"belay/internal/state/store"
)

// attemptArgs is a River job: one attempt at one of ours.
type attemptArgs struct{ store.Attempt }

func (attemptArgs) Kind() string { return "belay_turn" } // as older workers know it

type riverConfig struct {
	database string // a PostgreSQL URL, or "" for file
	file     string
	name     string
	slots    int
	work     func(context.Context, store.Attempt) error
}

// riverClient is a running River client, on either database.
type riverClient struct {
	send  func(context.Context, []store.Attempt) error
	drain func(within time.Duration)
}

func startRiver(ctx context.Context, config riverConfig) (c *riverClient, err error) {
	if config.database == "" {
		c, err = startOnSQLite(ctx, config)
	} else {
		c, err = startOnPostgres(ctx, config)
	}
	if err != nil {
		return nil, op.Failed("queue_unavailable", "the queue cannot be opened: %v", err).WithHint("Run belay doctor")
	}
	return c, nil
}

// startOnSQLite gives River a file of its own, since its driver wants the only connection.
// Nothing in it is needed after a restart.
func startOnSQLite(ctx context.Context, config riverConfig) (*riverClient, error) {
	if err := os.Remove(config.file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	path := (&url.URL{Path: filepath.ToSlash(config.file)}).EscapedPath()
	db, err := sql.Open("sqlite",
		"file:"+path+"?_pragma=journal_mode(MEMORY)&_pragma=synchronous(OFF)&_pragma=cache_size(-256)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	release := func() { _, _ = db.Close(), os.Remove(config.file) }
	driver := riversqlite.New(db)
	if err := migrate(ctx, driver); err != nil {
		release()
		return nil, err
	}
	return start(ctx, driver, config, release)
}

func startOnPostgres(ctx context.Context, config riverConfig) (*riverClient, error) {
	settings, err := pgxpool.ParseConfig(config.database)
	if err != nil {
		return nil, errors.New("its URL cannot be read") // the parser's own words may quote the password
	}
	settings.MaxConns = 3
	settings.ConnConfig.RuntimeParams["application_name"] = "belay queue"
	settings.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"
	settings.ConnConfig.RuntimeParams["synchronous_commit"] = "off"
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), settings)
	if err != nil {
		return nil, err
	}
	driver := riverpgxv5.New(pool)
	// Workers often start together, and River's migrations take no lock.
	err = pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		defer conn.Conn().Close(ctx) // closing is what frees the lock
		if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtextextended('belay river', 0))`); err != nil {
			return err
		}
		return migrate(ctx, driver)
	})
	if err != nil {
		pool.Close()
		return nil, err
	}
	return start(ctx, driver, config, pool.Close)
}

func migrate[Tx any](ctx context.Context, driver riverdriver.Driver[Tx]) error {
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

// start runs a client. release is called when it has stopped, or if it cannot start.
func start[Tx any](
	ctx context.Context, driver riverdriver.Driver[Tx], config riverConfig, release func(),
) (*riverClient, error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[attemptArgs]) error {
		return config.work(ctx, job.Args.Attempt)
	}))
	client, err := river.NewClient(driver, &river.Config{
		ID:                config.name,
		Workers:           workers,
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: config.slots}},
		Logger:            slog.New(fromWarnings{slog.Default().Handler()}),
		FetchCooldown:     5 * time.Millisecond,
		FetchPollInterval: time.Second,
		// An attempt that is lost is dispatched anew when its lease runs out, so River never tries it again.
		// It needs a timeout all the same, or it would keep a killed worker's jobs for ever.
		JobTimeout:                  24 * time.Hour,
		RescueStuckJobsAfter:        25 * time.Hour,
		MaxAttempts:                 1,
		CompletedJobRetentionPeriod: time.Minute,
		DiscardedJobRetentionPeriod: time.Hour,
	})
	if err == nil {
		err = client.Start(context.WithoutCancel(ctx))
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("starting River: %w", err)
	}
	send := func(ctx context.Context, attempts []store.Attempt) error {
		jobs := make([]river.InsertManyParams, len(attempts))
		for i, attempt := range attempts {
			jobs[i].Args = attemptArgs{attempt}
		}
		_, err := client.InsertMany(ctx, jobs)
		return err
	}
	drain := func(within time.Duration) {
		for _, stop := range []func(context.Context) error{client.Stop, client.StopAndCancel} {
			ctx, cancel := context.WithTimeout(context.Background(), within)
			err := stop(ctx)
			cancel()
			if err == nil {
				release()
				return
			}
			within = 5 * time.Second
		}
		slog.Warn("some runs did not end in time. Another worker takes them up when their leases run out")
	}
	return &riverClient{send, drain}, nil
}

// fromWarnings drops River's running commentary.
type fromWarnings struct{ slog.Handler }

func (h fromWarnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
