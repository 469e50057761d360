package daemon

import (
	"cmp"
	"context"
	"errors"

	"belay/internal/platform/home"
	"belay/internal/platform/telemetry"
	"belay/internal/service/queue"
)

// Options say what a daemon is besides the owner of its browser.
type Options struct {
	Console NewConsole
	// ParseLine, if set, lets commands take the shortcut.
	ParseLine ParseLine
	// Ready is called once a daemon listens, which may be another that got there first.
	Ready func()
	// Database is the URL of a PostgreSQL database that other processes share.
	// With none, the home's SQLite file is used.
	Database string
	// Lasting is for a server: it stays when idle, and yields to no other daemon.
	Lasting  bool
	Services []Service
	// Telemetry, if set, records every call.
	Telemetry *telemetry.Recorder

	parent home.Dir // of a worker, whose home is a folder of its own there
}

// Service is something that a daemon runs beside its socket. When ctx ends it
// finishes what it has begun and returns, and only then does the daemon close.
type Service func(ctx context.Context, d *Daemon) error

// runServices returns when ctx has ended and each service has drained. One that fails stops them all.
func (d *Daemon) runServices(ctx context.Context) (err error) {
	ended := make(chan error)
	for _, service := range d.options.Services {
		go func() {
			err := service(ctx, d)
			d.stop()
			ended <- err
		}()
	}
	for range d.options.Services {
		err = errors.Join(err, <-ended)
	}
	<-ctx.Done()
	return err
}

// settingsHome is the home that has the policy and the keys.
func (d *Daemon) settingsHome() home.Dir { return cmp.Or(d.options.parent, d.Home) }

func (d *Daemon) isWorker() bool { return d.options.parent != "" }

// startBackground starts what every daemon does in the background, until ctx ends.
func (d *Daemon) startBackground(ctx context.Context) {
	go d.pool.Sweep(ctx)
	if d.Store.Shared() {
		go d.approvals.Follow(ctx)
	}
}

// WorkOwnQueue is the Service that works the queue of a daemon with a database of its own.
func WorkOwnQueue(ctx context.Context, d *Daemon) error { return queue.InProcess(ctx, d.queue) }

// WorkSharedQueue gives the Service of a process that takes jobs from a shared database.
func WorkSharedQueue(worker queue.Worker) Service {
	return func(ctx context.Context, d *Daemon) error { return worker.Work(ctx, d.queue) }
}
