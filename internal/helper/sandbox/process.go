package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"sync"
	"time"

	"belay/internal/op"
)

// grace is how long the child has to stop itself, and say where it was, before it is killed.
const grace = time.Second

// Host is all that sandboxed code can reach.
type Host struct {
	// Do carries out an operation that was called at FILE:LINE. The code may
	// catch a failed or an invalid result. Any other but ok ends it.
	Do func(ctx context.Context, call op.Call, at string) op.Result
	// Read gives a file to import, by its path from the workspace. Its error
	// has the code no_file if there is none.
	Read func(path string) ([]byte, error)
	// Log receives console output.
	Log func(line string)
	// Forged is told of each try to change the page through its DOM, even one that the code catches.
	Forged func(what, at string)
	// Left is how much time the code still has. Time that Do spends waiting for a person need not count.
	Left func() time.Duration

	bundled func(code string) // if set, it is told what a module that is being loaded has compiled to
}

// Failure is why code did not reach its end.
type Failure struct {
	At     string    // FILE:LINE, if it is known
	Result op.Result // that of the call which failed, if one did
}

func (f *Failure) Error() string { return f.Unwrap().Error() }

// Unwrap gives the cause as an *op.Error that begins with its place.
func (f *Failure) Unwrap() error {
	cause := *op.AsError(f.Result.Err())
	if f.At != "" {
		cause.Message = f.At + ": " + cause.Message
	}
	return &cause
}

// Process is one sandbox. It does one thing at a time, and keeps its variables until it is closed.
type Process struct {
	cmd      *exec.Cmd
	stdin    io.WriteCloser
	messages chan message // closed when the child has ended
	closing  chan struct{}
	close    sync.Once
	calls    int
}

// Start launches a sandbox. The binary's main function must hand over to Serve when IsChild.
func Start() (*Process, error) {
	binary, err := ownBinary()
	if err != nil {
		return nil, errNoSandbox(err)
	}
	p := &Process{cmd: exec.Command(binary), messages: make(chan message), closing: make(chan struct{})}
	p.cmd.Args, p.cmd.Env = []string{"belay", childCommand}, []string{"GOMAXPROCS=2"}
	p.stdin, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, errNoSandbox(err)
	}
	stdout, err := p.cmd.StdoutPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, errNoSandbox(err)
	}
	go p.listen(stdout)
	return p, nil
}

func errNoSandbox(err error) error {
	return op.Failed(op.CodeNoSandbox, "the sandbox did not start: %v", err).
		WithHint("Run belay daemon stop, and try again")
}

func (p *Process) listen(stdout io.Reader) {
	defer close(p.messages)
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		var m message
		if json.Unmarshal(lines.Bytes(), &m) != nil {
			break
		}
		select {
		case p.messages <- m:
		case <-p.closing:
		}
	}
	// A child that is dying closes its pipe only once its exit code is settled.
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// PID is the child's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Close ends the process.
func (p *Process) Close() {
	p.close.Do(func() {
		close(p.closing)
		_ = p.cmd.Process.Kill() // it may have ended
	})
}

// Script runs source, and gives its last expression as JSON, or nil for undefined.
// A function is called, and a promise awaited.
func (p *Process) Script(ctx context.Context, host Host, name, source string) (json.RawMessage, error) {
	return p.exchange(ctx, host, order{Kind: orderScript, Name: name, Source: source})
}

// Expression is Script, but reads source as one expression if it can, so that {a: 1} is an object.
func (p *Process) Expression(ctx context.Context, host Host, name, source string) (json.RawMessage, error) {
	return p.exchange(ctx, host, order{Kind: orderExpression, Name: name, Source: source})
}

// Invoke calls a function of the export that Bundles.Load gave.
func (p *Process) Invoke(
	ctx context.Context, host Host, function string, args ...json.RawMessage,
) (json.RawMessage, error) {
	return p.exchange(ctx, host, order{Kind: orderInvoke, Name: function, Args: args})
}

// exchange sends an order, and answers the child until it has carried that out.
func (p *Process) exchange(ctx context.Context, host Host, next order) (json.RawMessage, error) {
	failed := map[int]op.Result{}
	at := ""
	for {
		next.Left = min(host.Left(), MaxCompute)
		if next.Left < -grace {
			return nil, p.abandon(at, op.Failure(errTime()))
		}
		m, err := p.roundTrip(ctx, next)
		if err != nil {
			if at != "" {
				at = "after " + at
			}
			return nil, p.abandon(at, op.Failure(err))
		}
		next = order{Kind: orderReply}
		if m.At != "" {
			at = m.At
		}
		switch m.Kind {
		case endDone:
			return m.Value, nil
		case endFailed:
			if result, ok := failed[m.Step]; ok {
				return nil, &Failure{m.At, result}
			}
			return nil, &Failure{m.At, op.Result{Status: m.Status, Error: m.Error}}
		case askCall:
			result := host.Do(ctx, *m.Call, m.At)
			p.calls++
			switch result.Status {
			case op.StatusOK:
			case op.StatusFailed, op.StatusInvalid:
				failed[p.calls] = result
			default:
				return nil, p.abandon(at, result)
			}
			result.File, result.Files = nil, nil
			next.Result = &result
		case askRead:
			source, err := host.Read(m.Text)
			next.Source = string(source)
			if err != nil {
				next.Result = new(op.Failure(err))
			}
		case askBundled:
			if host.bundled != nil {
				host.bundled(m.Text)
			}
		case askSleep:
			select {
			case <-time.After(min(m.Sleep, host.Left())):
			case <-ctx.Done():
			}
		case askLog:
			host.Log(m.Text)
		case askForged:
			host.Forged(m.Text, m.At)
		}
	}
}

func (p *Process) abandon(at string, result op.Result) error {
	p.Close()
	return &Failure{at, result}
}

func (p *Process) roundTrip(ctx context.Context, o order) (message, error) {
	line, err := json.Marshal(o)
	if err != nil {
		return message{}, err
	}
	deadline := time.AfterFunc(max(o.Left, 0)+grace, p.Close)
	defer deadline.Stop()
	defer context.AfterFunc(ctx, p.Close)()
	_, _ = p.stdin.Write(append(line, '\n')) // a child that has ended is noticed below
	m, alive := <-p.messages
	switch {
	case alive && m.Kind == askCall && m.Call == nil:
		return m, errors.New("the sandbox sent an empty call")
	case alive:
		return m, nil
	case ctx.Err() != nil:
		return m, context.Cause(ctx)
	case !deadline.Stop():
		return m, op.Failed(op.CodeTimeout, "the code was killed: one operation went on for more than %s",
			max(o.Left, 0).Round(time.Second/10)).
			WithHint("Look for a regular expression that backtracks, such as (a+)+")
	case p.cmd.ProcessState.ExitCode() == exitMemory:
		return m, op.Failed("out_of_memory", "the code was killed: it needed more than its %d MB of memory",
			MaxMemory>>20).
			WithHint("Look for a list or a text that grows without end")
	default:
		return m, op.Failed(op.CodeSandboxEnded, "the sandbox ended unexpectedly (%s)", p.cmd.ProcessState).
			WithHint("Look at the page before you try again")
	}
}

func errTime() *op.Error {
	return op.Failed(op.CodeTimeout, "time ran out").WithHint("Look for an endless loop, or raise --timeout")
}
