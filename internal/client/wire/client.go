package wire

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"time"

	"belay/internal/op"
	"belay/internal/platform/home"
)

// startTimeout bounds the wait for a daemon to begin listening.
const startTimeout = 20 * time.Second

// ErrNoDaemon means that nothing listens on the socket.
var ErrNoDaemon = errors.New("the daemon is not running")

// Client calls the daemon of one home.
type Client struct {
	Home home.Dir
	// Token gives the caller's token, if it has one. It is asked once the daemon is up.
	Token func() string
	// Binding, if set, makes every call a bound agent's.
	Binding *Binding
	// Via, if set, is the address of a Relay, which is called in the daemon's place.
	Via string
	// Server, if set, is called in the daemon's place.
	// It has a token of its own, which vouches for a task only if Token is set.
	Server Server
}

// Do makes a call, starting the daemon if there is none.
func (c Client) Do(ctx context.Context, call op.Call) op.Result {
	for deadline := time.Now().Add(startTimeout); ; {
		reply, err := c.Try(ctx, call)
		if err == nil && !reply.Restart {
			return reply.Result
		}
		if err == nil || errors.Is(err, ErrNoDaemon) {
			err = whyNotStarted(c.start(ctx), os.Getenv)
		}
		if err == nil && time.Now().After(deadline) {
			err = op.Failed("no_daemon", "the daemon did not start").
				WithHint("See %s, and run belay doctor", c.Home.Log())
		}
		if err != nil {
			return op.Failure(err)
		}
	}
}

// Try makes a call if a daemon is running.
func (c Client) Try(ctx context.Context, call op.Call) (reply Reply, err error) {
	if c.Server != nil {
		return Reply{Result: c.Server(ctx, call, c.Binding, c.Token != nil)}, nil
	}
	network, address := "unix", c.Home.Socket()
	if c.Via != "" {
		network, address = "tcp", c.Via
	}
	conn, err := net.Dial(network, address)
	if err != nil && c.Via != "" {
		return reply, op.Failed("no_daemon", "nothing answers at the address in %s", RelayVariable).
			WithHint("Leave it as belay confine set it")
	} else if err != nil {
		return reply, whyNotDialed(err, os.Getenv)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := Request{Call: call, Settings: OwnSettings(), Binding: c.Binding}
	if c.Token != nil && c.Via == "" {
		request.Token = c.Token()
	}
	if err := json.NewEncoder(conn).Encode(request); err != nil {
		return reply, ErrNoDaemon // it cannot have acted on half a request
	}
	var value json.RawMessage // kept as it is, so that columns keep their order and numbers their digits
	reply.Result.Value = &value
	if err := json.NewDecoder(conn).Decode(&reply); err != nil {
		return reply, errors.Join(ErrLost(call), ctx.Err())
	}
	if call.Op == "daemon stop" && reply.Result.Status == op.StatusOK {
		_, _ = io.Copy(io.Discard, conn) // the connection ends with the process
	}
	reply.Result.Value = value
	if len(value) == 0 {
		reply.Result.Value = nil
	}
	return reply, nil
}

// ErrLost is the error for a daemon that took a call and never answered.
func ErrLost(call op.Call) error {
	spec, _ := op.Lookup(call.Op)
	if spec.Group == op.Looking && spec.Has(op.ReadsOnly) || spec.Group == op.Running {
		return op.Failed("daemon_lost", "the daemon ended before it answered").
			WithHint("The next command starts another")
	}
	return op.Unknown("daemon_lost", "the daemon ended before it answered, so what %s did is not known", call.Op).
		WithHint("Do not repeat a write. Run belay status")
}

// start launches a daemon and returns when it listens, or has left that to
// another. It shares none of our files, so a pipe on our output closes when we exit.
func (c Client) start(ctx context.Context) error {
	if err := c.Home.Create(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(c.Home.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return op.Failed("no_daemon", "the daemon cannot be started: %v", err).
			WithHint("Set BELAY_HOME to a folder that you can write")
	}
	defer log.Close()
	daemon := exec.Command(self, "daemon", "run")
	daemon.Env = append(os.Environ(), "BELAY_HOME="+string(c.Home), "BELAY_TOKEN=")
	// A model's key stays with the caller.
	daemon.Env = append(daemon.Env, "BELAY_MODEL_KEY=", "ANTHROPIC_API_KEY=", "OPENAI_API_KEY=")
	daemon.Stderr, daemon.SysProcAttr = log, detached()
	ready, err := daemon.StdoutPipe()
	if err != nil {
		return err
	}
	if err := daemon.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { ready.Close() })()
	var failure op.Error
	err = json.NewDecoder(ready).Decode(&failure)
	go daemon.Wait() //nolint:errcheck // only so that a long-lived caller leaves no zombie
	if errors.Is(err, io.EOF) || err == nil && failure.Code == "" {
		return nil
	}
	if err != nil {
		return err
	}
	failure.Status = op.StatusFailed
	return &failure
}
