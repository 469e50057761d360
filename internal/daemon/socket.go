package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"

	"belay/internal/client/shortcut"
	"belay/internal/client/wire"
	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/service/auth"
)

// ParseLine makes a call of a command line, and says how that command would end with a result.
// It is not ok for a line that only the caller's own process can deal with.
type ParseLine func(shortcut.Line) (call op.Call, end func(op.Result) shortcut.Verdict, ok bool)

// serveSocket answers calls until listener is closed.
func (d *Daemon) serveSocket(ctx context.Context, listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go d.answer(ctx, conn)
	}
}

func (d *Daemon) answer(ctx context.Context, conn net.Conn) {
	defer contain.Panic("a connection", func() { conn.Close() })
	request, deliver, err := d.receive(conn)
	if errors.Is(err, io.EOF) {
		conn.Close()
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // a caller that has gone wants no more done
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	var reply wire.Reply
	serving := d.beginCall()
	switch {
	case err != nil:
		reply.Result = op.Failure(
			op.Invalid("bad_request", "the call is not JSON of at most %d MB", wire.MaxRequest>>20),
		)
	case !serving:
		reply.Restart = true
	default:
		reply = d.reply(ctx, request)
	}
	serving = d.endCall()
	if !serving {
		defer d.stop()
	}
	if err := deliver(reply); err != nil && ctx.Err() == nil {
		slog.Warn("a reply was not delivered", "op", request.Call.Op, "error", err)
	}
	// The caller of daemon stop waits for this connection to end with the process.
	if request.Call.Op != "daemon stop" || serving {
		conn.Close()
	}
}

// receive reads a request, as JSON or as a command line, and gives the way to answer it.
// The error is io.EOF if there is nothing to answer.
func (d *Daemon) receive(conn net.Conn) (request wire.Request, deliver func(wire.Reply) error, err error) {
	in := bufio.NewReader(io.LimitReader(conn, wire.MaxRequest))
	if first, _ := in.Peek(1); shortcut.IsLine(first) {
		return d.receiveLine(in, conn)
	}
	decoder := json.NewDecoder(in)
	decoder.UseNumber()
	err = decoder.Decode(&request)
	return request, func(reply wire.Reply) error { return json.NewEncoder(conn).Encode(reply) }, err
}

func (d *Daemon) receiveLine(in io.Reader, out io.Writer) (wire.Request, func(wire.Reply) error, error) {
	line, ok := shortcut.ReadLine(in)
	settings := wire.Settings{Build: wire.BuildOf(line.Stamp), Chrome: line.Chrome, CDP: line.CDP}
	if !ok || d.options.ParseLine == nil || settings.Build != d.settings.Build { // another build may parse it otherwise
		return wire.Request{}, nil, io.EOF
	}
	call, end, ok := d.options.ParseLine(line)
	if !ok {
		return wire.Request{}, nil, io.EOF
	}
	// Before anything is done, the caller has what to say if the daemon should die.
	if _, err := out.Write(end(op.Failure(wire.ErrLost(call))).Encode()); err != nil {
		return wire.Request{}, nil, io.EOF
	}
	return wire.Request{Call: call, Token: line.Token, Settings: settings}, func(reply wire.Reply) error {
		verdict := shortcut.Verdict{Exit: shortcut.Declined}
		if !reply.Restart {
			verdict = end(reply.Result)
		}
		_, err := out.Write(verdict.Encode())
		return err
	}, nil
}

func (d *Daemon) reply(ctx context.Context, request wire.Request) (reply wire.Reply) {
	defer contain.Panic(request.Call.Op, func() { reply.Result = panicked(request.Call) })
	who, err := d.identify(ctx, request)
	if err != nil {
		return wire.Reply{Result: op.Failure(err)}
	}
	spec, _ := op.Lookup(request.Call.Op)
	if err := d.checkDatabase(spec, request); err != nil {
		return wire.Reply{Result: op.Failure(err)}
	}
	who.CDP = request.Settings.CDP
	theirs, ours := request.Settings, d.settings
	theirs.Database = ours.Database
	otherBrowser := theirs.Chrome != ours.Chrome || theirs.CDP != ours.CDP
	if spec.Group == op.Running || theirs == ours {
		return wire.Reply{Result: d.do(ctx, who, request.Call)}
	}
	begins := spec.Has(op.BeginsSession)
	if (theirs.Build != ours.Build || begins) && who.Binding == nil && d.stepDown(1, 0) {
		return wire.Reply{Restart: true}
	}
	if begins && otherBrowser && theirs.Chrome+theirs.CDP != "" && !d.hasBrowser(who, request.Call) {
		return wire.Reply{
			Result: op.Failure(
				op.Failed("other_browser", "the daemon has sessions in a browser other than the one that BELAY_CHROME or BELAY_CDP names").
					WithHint("Close them, or run belay daemon stop, or use another BELAY_HOME"),
			),
		}
	}
	reply.Result = d.do(ctx, who, request.Call)
	if theirs.Build != ours.Build {
		reply.Result.Say(
			"note: the daemon is another build of belay, kept because it has open pages. Replace it with: belay daemon stop",
		)
	}
	return reply
}

func (d *Daemon) identify(ctx context.Context, request wire.Request) (who auth.Caller, err error) {
	if token := strings.TrimSpace(request.Token); token != "" {
		who, err = d.tokens.Bearer(ctx, token)
	}
	if err != nil || request.Binding == nil {
		return who, err
	}
	return who.BoundBy(*request.Binding, true)
}

func (d *Daemon) hasBrowser(who auth.Caller, call op.Call) bool {
	call, err := who.Place(call)
	return err == nil && d.pool.Live(call) != nil
}
