package cli

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/accept"
	"belay/internal/platform/home"
	"belay/internal/platform/telemetry"
)

// startTelemetry is for a command that lasts. From here on the process logs JSON on standard error.
func startTelemetry() (*telemetry.Recorder, error) {
	recorder, err := telemetry.New(os.Getenv, wire.Version(), os.Stderr)
	if err == nil {
		slog.SetDefault(recorder.Logger())
	}
	return recorder, err
}

// monitorPort is where a worker answers for its health and metrics. It may have none.
type monitorPort struct {
	listener net.Listener
	url      string
	loopback bool
	close    func()
}

func listenForMonitors(dir home.Dir, address string) (monitorPort, error) {
	if address == "" {
		return monitorPort{close: func() {}}, nil
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		return monitorPort{}, op.Invalid("bad_argument", "--listen cannot be %s", op.Quote(address)).
			WithHint("Write it as 127.0.0.1:8751")
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return monitorPort{}, op.Failed("no_port", "nothing can be served at %s: %v", op.Quote(address), err).
			WithHint("Choose another with --listen")
	}
	at := listener.Addr().(*net.TCPAddr)
	release := func() {}
	if err = dir.Create(); err == nil {
		release, err = daemon.ReservePort(dir, at.Port)
	}
	if err != nil {
		listener.Close()
		return monitorPort{}, err
	}
	return monitorPort{
		listener,
		"http://" + at.String(),
		at.IP.IsLoopback(),
		func() { listener.Close(); release() },
	}, nil
}

// beside answers for as long as work goes on, so that a drain can be seen.
func (m monitorPort) beside(work daemon.Service) daemon.Service {
	if m.listener == nil {
		return work
	}
	return func(ctx context.Context, d *daemon.Daemon) error {
		server := &http.Server{
			Handler:        d.Monitor(ctx, m.loopback),
			ReadTimeout:    10 * time.Second,
			WriteTimeout:   30 * time.Second,
			IdleTimeout:    2 * time.Minute,
			MaxHeaderBytes: 32 << 10,
			ErrorLog:       slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug),
		}
		defer server.Close()
		go server.Serve(accept.Retrying(m.listener)) //nolint:errcheck // it ends when it is closed
		return work(ctx, d)
	}
}
