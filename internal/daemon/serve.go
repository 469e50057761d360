package daemon

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"time"

	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/accept"
	"belay/internal/platform/home"
)

// handoverTimeout bounds the wait for another daemon to begin listening, or to finish closing.
const handoverTimeout = 15 * time.Second

// Serve runs the daemon until ctx ends or it is stopped.
func Serve(ctx context.Context, dir home.Dir, options Options) error {
	if err := dir.Create(); err != nil {
		return err
	}
	lock, err := os.OpenFile(dir.Lock(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	for deadline := time.Now().Add(handoverTimeout); !home.TryLock(lock); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("unix", dir.Socket()); err == nil && options.Lasting {
			if !askToLeave(conn) {
				return op.Failed("daemon_running", "a daemon is using %s already", dir).
					WithHint("Run belay daemon stop first, or use another BELAY_HOME")
			}
		} else if err == nil {
			options.Ready()
			return conn.Close()
		}
		if time.Now().After(deadline) {
			return op.Failed("no_daemon", "another daemon holds %s but does not answer", dir.Lock()).
				WithHint("End that process")
		}
	}
	opened := time.Now()
	d, err := open(dir, options)
	if err != nil {
		return err
	}
	defer d.close()
	_ = os.Remove(dir.Socket()) // one that a killed daemon left
	listener, err := net.Listen("unix", dir.Socket())
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.Chmod(dir.Socket(), 0o600); err != nil {
		return err
	}
	// Calls are answered while the services drain, so they have a context of their own.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	ctx, d.stop = context.WithCancel(ctx)
	defer d.stop()
	go d.leaveWhenUnneeded(life)
	go d.records.ApplyRetention(life)
	d.startBackground(life)
	defer d.serveConsole(life, options.Console, opened)()
	go d.serveSocket(life, accept.Retrying(listener))
	options.Ready()
	return d.runServices(ctx)
}

// askToLeave reports whether the daemon behind conn steps down, as an idle one does for a caller of another build.
func askToLeave(conn net.Conn) bool {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(handoverTimeout)) // a socket has deadlines
	var reply wire.Reply
	err := json.NewEncoder(conn).
		Encode(wire.Request{Call: op.Call{Op: "task check"}, Settings: wire.Settings{Build: "a lasting daemon"}})
	if err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	return err != nil || reply.Restart // one that hangs up is leaving already
}
