package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"belay/internal/op"
)

const (
	connectTimeout = 5 * time.Second
	// poolSize is how many connections each of a store's three pools may have. Readers have
	// their own, so a transaction that reads through the store never waits for its own pool.
	poolSize = 4
)

// OpenPostgres opens the PostgreSQL database at a URL, which any number of
// processes may share, and migrates it as needed. A newer one is refused and
// left as it is. Claimed writes are left alone too: see Recover.
func OpenPostgres(ctx context.Context, url string) (*Store, error) {
	s, err := connectPostgres(url)
	if err != nil {
		return nil, err
	}
	if err := s.write(ctx, s.durable, func(tx *sql.Tx) error { return s.migratePostgres(ctx, tx) }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// InspectPostgres opens a database for reading, and does not migrate it.
// One that is not of this format yet is ErrNotFound.
func InspectPostgres(ctx context.Context, url string) (*Store, error) {
	s, err := connectPostgres(url)
	if err != nil {
		return nil, err
	}
	err = s.read(ctx, func(tx *sql.Tx) error {
		format, err := s.postgresFormat(ctx, tx)
		if err == nil && format < Format {
			return ErrNotFound
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// CheckPostgres says how the database at a URL stands, and changes nothing.
func CheckPostgres(ctx context.Context, url string) (string, error) {
	s, err := connectPostgres(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = s.Close() }()
	var format int
	var version, fsync string
	err = s.read(ctx, func(tx *sql.Tx) error {
		format, err = s.postgresFormat(ctx, tx)
		if err != nil {
			return err
		}
		return tx.QueryRowContext(ctx, `SELECT split_part(current_setting('server_version'), ' ', 1),
			current_setting('fsync')`).
			Scan(&version, &fsync)
	})
	if err == nil && fsync != "on" {
		err = op.Failed("database_unsafe", "%s runs with fsync off, so after a power cut it can forget what was submitted", s.path).
			WithHint("Set fsync = on in postgresql.conf")
	}
	return fmt.Sprintf("%s on PostgreSQL %s, format %d", s.path, version, format), err
}

func connectPostgres(url string) (*Store, error) {
	config, err := pgx.ParseConfig(url)
	// The parser's own words may quote the URL, and a stray @ means that a password was read as something else.
	if err != nil || !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") ||
		strings.Contains(config.Host+config.Database, "@") {
		return nil, op.Invalid("bad_database_url", "the database's URL cannot be read, or names a file that cannot").
			WithHint("Write it as postgres://user:password@host:5432/belay, with any @, / or ? in the password percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	for name, value := range map[string]string{
		// A process that is paused or cut off loses its locks before those that wait for them give up.
		"idle_in_transaction_session_timeout": "5s",
		"tcp_user_timeout":                    "10s",
		"lock_timeout":                        "15s",
		"statement_timeout":                   "30s",
	} {
		if config.RuntimeParams[name] == "" {
			config.RuntimeParams[name] = value
		}
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// what is read after a lock must be current
	config.RuntimeParams["default_transaction_isolation"] = "read committed"
	pool := func(name, setting, value string) *sql.DB {
		own := config.Copy()
		own.RuntimeParams[setting] = value
		own.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "belay") + " " + name
		// A connection that has rested may have outlived its server.
		rested := stdlib.OptionShouldPing(
			func(_ context.Context, p stdlib.ShouldPingParams) bool { return p.IdleDuration > 100*time.Millisecond },
		)
		db := sql.OpenDB(pgConnector{stdlib.GetConnector(*own, rested), name == "reads"})
		db.SetMaxOpenConns(poolSize)
		db.SetMaxIdleConns(poolSize)
		db.SetConnMaxIdleTime(5 * time.Minute)
		return db
	}
	return &Store{
		shared:  true,
		path:    net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + config.Database,
		readers: pool("reads", "default_transaction_read_only", "on"),
		quick:   pool("quick", "synchronous_commit", "off"),
		durable: pool("durable", "synchronous_commit", "on"),
	}, nil
}

// postgresFormat is 0 for a database that belay has never opened, and an error for one that it cannot use.
func (s *Store) postgresFormat(ctx context.Context, tx *sql.Tx) (format int, err error) {
	var known bool
	var encoding string
	err = tx.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM pg_tables WHERE tablename = 'belay_format' AND schemaname = current_schema()),
		current_setting('server_encoding')`).
		Scan(&known, &encoding)
	if err == nil && encoding != "UTF8" && encoding != "SQL_ASCII" {
		err = op.Failed("database_unusable", "the database %s has the encoding %s, which cannot hold all text",
			s.path, encoding).
			WithHint("Make one with: createdb --encoding UTF8 --template template0")
	}
	if err == nil && known {
		err = tx.QueryRowContext(ctx, `SELECT format FROM belay_format`).Scan(&format)
	}
	if format > Format {
		err = op.AsError(newer(s.path, format)).WithHint("Upgrade belay, or name another database")
	}
	return format, err
}

func (s *Store) migratePostgres(ctx context.Context, tx *sql.Tx) error {
	if err := s.serialise(ctx, tx, "migrations"); err != nil {
		return err
	}
	format, err := s.postgresFormat(ctx, tx)
	if err != nil || format == Format {
		return err
	}
	apply := func(script string, format int) error {
		_, err := tx.ExecContext(ctx, fmt.Sprintf("%s\nUPDATE belay_format SET format = %d", script, format))
		return err
	}
	if format == 0 {
		err = apply(`CREATE TABLE belay_format (format BIGINT NOT NULL); INSERT INTO belay_format VALUES (0);`, 0)
	}
	if err == nil {
		err = migrateFrom("postgres", format, apply)
	}
	if err != nil && !isOutage(err) {
		return op.Failed("database_unusable", "belay's tables cannot be made in %s, which has been left as it is: %v",
			s.path, err).
			WithHint("Give belay an empty database that its user owns")
	}
	return err
}

// Recover names this process for the writes that it will claim, and makes unknown those that were
// claimed under that name before. No other living process may have the name. Call it before any Claim.
func (s *Store) Recover(ctx context.Context, claimant string) error {
	s.claimant = claimant
	return s.write(ctx, s.durable, func(tx *sql.Tx) error { return s.recoverFromStop(ctx, tx) })
}

func postgresCode(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// isOutage reports a fault of the server or of the way to it, not of the data.
func isOutage(err error) bool {
	// Connection, read-only standby, idle too long, deadlock, resources, lock not got, shutdown or timeout, I/O.
	for _, class := range []string{"08", "25006", "25P03", "40", "53", "55P03", "57", "58"} {
		if strings.HasPrefix(postgresCode(err), class) {
			return true
		}
	}
	return errors.As(err, new(outageError)) || errors.Is(err, driver.ErrBadConn)
}

func explainPostgres(name string, err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, sql.ErrNoRows):
		return ErrNotFound
	case isOutage(err):
		return op.Failed(op.CodeDatabaseUnavailable, "the database %s cannot be used: %s", name,
			strings.Join(strings.Fields(err.Error()), " ")).
			WithHint("Check that PostgreSQL is up and that the database's URL is right. A change under way may have been stored, so look before you repeat it")
	case postgresCode(err) == "54000":
		return op.Invalid("too_long", "a key or a name is too long for the database to index").
			WithHint("Keep it under 2,000 bytes")
	}
	return err
}
