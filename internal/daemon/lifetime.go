package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"belay/internal/op"
	"belay/internal/platform/wake"
	"belay/internal/service/auth"
)

// idleTimeout is how long a daemon with no session stays.
const idleTimeout = 30 * time.Minute

// leaveWhenUnneeded stops a daemon that has long been idle, or whose home has been deleted.
func (d *Daemon) leaveWhenUnneeded(ctx context.Context) {
	for range wake.Every(ctx, 2*time.Second) {
		_, err := os.Stat(d.Home.Lock())
		if errors.Is(err, os.ErrNotExist) || d.stepDown(0, idleTimeout) {
			d.stop()
		}
	}
}

// stepDown refuses all further calls if the daemon has no session, no more than own calls, and has been idle that long.
func (d *Daemon) stepDown(own int, idle time.Duration) bool {
	live := len(d.pool.All())
	d.mu.Lock()
	defer d.mu.Unlock()
	unneeded := !d.options.Lasting && live == 0 && d.calls == own && time.Since(d.lastCall) >= idle
	d.stopping = d.stopping || unneeded
	return d.stopping
}

// beginCall reports whether the daemon still takes calls. endCall must follow, whatever it reports.
func (d *Daemon) beginCall() (serving bool) { return d.countCalls(1) }

func (d *Daemon) endCall() (serving bool) { return d.countCalls(-1) }

// resetIdle starts the idle timeout again.
func (d *Daemon) resetIdle() { d.countCalls(0) }

// countCalls notes a call's beginning or end, and reports whether the daemon still takes calls.
func (d *Daemon) countCalls(change int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls, d.lastCall = d.calls+change, time.Now()
	return !d.stopping
}

func (d *Daemon) describe(ctx context.Context, who auth.Caller, call op.Call) (op.Result, error) {
	result := op.OK(fmt.Sprintf("running as pid %d, with %s", os.Getpid(), op.Count(len(d.pool.Of(who)), "session")))
	result.PID = os.Getpid()
	if s := d.pool.Live(call); s != nil {
		if product, _, err := s.Versions(ctx); err == nil {
			result.Value = map[string]string{"browser": product}
		}
	}
	return result, nil
}

func (d *Daemon) shutDown(context.Context, auth.Caller, op.Call) (op.Result, error) {
	result := op.OK("stopped, closing " + op.Count(len(d.pool.All()), "session"))
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stopping = true
	return result, nil
}

// stay keeps the daemon from leaving as idle until release is called.
func (d *Daemon) stay() (release func()) {
	d.beginCall()
	return func() { d.endCall() }
}
