package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresServer is a running PostgreSQL 15 with Debian's build and the default settings.
// Its user is belay, with Password.
type PostgresServer struct {
	*server
	settings  []string
	databases atomic.Int64
}

// Postgres starts a server for the length of a test. Each setting is as in "max_connections=200".
func Postgres(t T, settings ...string) *PostgresServer {
	t.Helper()
	return Use(t, func(ctx context.Context) (*PostgresServer, error) { return StartPostgres(ctx, settings...) })
}

// StartPostgres starts a server with no data.
func StartPostgres(ctx context.Context, settings ...string) (*PostgresServer, error) {
	install, err := installed("postgres")
	if err != nil {
		return nil, err
	}
	s, err := newServer("postgres", "")
	if err != nil {
		return nil, err
	}
	p := &PostgresServer{server: s, settings: settings}
	err = p.create(install)
	if err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return p, nil
}

// create copies the programs too, as the user that they run as may not reach the installation.
func (p *PostgresServer) create(install string) error {
	for _, part := range []string{"usr/lib/postgresql/15", "usr/share/postgresql/15"} {
		if err := os.MkdirAll(filepath.Dir(p.path(part)), 0o755); err != nil {
			return err
		}
		if err := runToEnd(exec.Command("cp", "-R", filepath.Join(install, part), p.path(part))); err != nil {
			return err
		}
	}
	if err := p.write(map[string]string{"password": Password}); err != nil {
		return err
	}
	cmd := p.program("initdb", "--pgdata=data", "--username=belay", "--pwfile=password", "--auth=scram-sha-256",
		"--encoding=UTF8", "--no-sync")
	if err := dropRoot(cmd); err != nil {
		return err
	}
	return runToEnd(cmd)
}

func (p *PostgresServer) program(name string, args ...string) *exec.Cmd {
	return p.command(p.path("usr/lib/postgresql/15/bin", name), args...)
}

// Start starts a server that was stopped, on the same port and data.
func (p *PostgresServer) Start(ctx context.Context) error {
	cmd := p.program("postgres", "-D", "data", "-h", "127.0.0.1", "-p", p.port.String(), "-k", "", "-c", "jit=off")
	for _, setting := range p.settings {
		cmd.Args = append(cmd.Args, "-c", setting)
	}
	if err := dropRoot(cmd); err != nil {
		return err
	}
	return p.start(ctx, cmd, func(ctx context.Context) error { return p.exec(ctx, "SELECT 1") })
}

// Shutdown is a way to stop PostgreSQL.
type Shutdown syscall.Signal

// Fast ends every connection and writes everything out. Immediate is a crash:
// commits that did not wait for the disk may be lost.
const (
	Fast      = Shutdown(syscall.SIGINT)
	Immediate = Shutdown(syscall.SIGQUIT)
)

// Stop returns when the server has gone.
func (p *PostgresServer) Stop(how Shutdown) {
	if p.process != nil {
		_ = p.process.Signal(syscall.Signal(how)) // fails only if it has gone
		<-p.exited
		p.process = nil
	}
}

// Restart returns when the server takes connections again.
func (p *PostgresServer) Restart(ctx context.Context, how Shutdown) error {
	p.Stop(how)
	return p.Start(ctx)
}

// Close stops the server and removes its data.
func (p *PostgresServer) Close() error {
	p.Stop(Immediate)
	return p.server.Close()
}

// NewDatabase makes an empty database and returns its URL.
func (p *PostgresServer) NewDatabase(t T) string {
	t.Helper()
	name := fmt.Sprint("belay", p.databases.Add(1))
	if err := p.exec(t.Context(), "CREATE DATABASE "+name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}

func (p *PostgresServer) url(database string) string {
	return "postgres://belay:" + Password + "@" + p.addr() + "/" + database + "?sslmode=disable"
}

func (p *PostgresServer) exec(ctx context.Context, statement string) error {
	conn, err := pgconn.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, statement).Close()
}
