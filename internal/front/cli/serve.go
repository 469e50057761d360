package cli

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"belay/internal/daemon"
	"belay/internal/front/console"
	"belay/internal/front/httpapi"
	"belay/internal/op"
	"belay/internal/platform/home"
)

// serveFlags are those of belay serve.
type serveFlags struct {
	httpapi.Listening
	database string
	rate     int
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use: "serve", Short: "Serve the HTTP API and the console, for other machines", Args: cobra.NoArgs,
		Long: "Serve the HTTP API and the console, as this home's daemon, until SIGTERM or Ctrl-C.\n\n" +
			"  belay token create dana --role approver --tenant acme\n  belay serve --listen :8750 --tls-cert cert.pem --tls-key key.pem\n\n" +
			"Callers set BELAY_SERVER and BELAY_TOKEN, and BELAY_SERVER_CA for a private authority.",
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, stop := untilSignal(command.Context())
			defer stop()
			signal.Ignore(syscall.SIGPIPE)
			if err := a.serve(ctx, f); err != nil {
				return op.AsError(err)
			}
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.Address, "listen", "127.0.0.1:8750", "the `ADDRESS` to listen on; port 0 takes a free one")
	flags.StringVar(&f.Cert, "tls-cert", "", "the certificate chain, a PEM `FILE`")
	flags.StringVar(&f.Key, "tls-key", "", "its private key, a PEM `FILE`")
	flags.BoolVar(&f.Proxied, "behind-proxy", false, "a proxy at --url ends TLS, keeps Host and sets X-Forwarded-For")
	flags.StringVar(&f.URL, "url", "", "the https `ORIGIN` that callers use, for the console and the webhook's links")
	flags.StringVar(&f.database, "database-url", "",
		"the `URL` of a PostgreSQL database to share with workers (default: BELAY_DATABASE_URL)")
	flags.IntVar(&f.rate, "rate", httpapi.DefaultRate, "`N` requests a second for each token")
	return command
}

func (a *app) serve(ctx context.Context, f serveFlags) error {
	if f.rate < 1 || f.rate > 1e6 {
		return op.Invalid("usage", "--rate must be from 1 to 1000000").WithHint("Give a number of requests a second")
	}
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	recorder, err := startTelemetry()
	if err != nil {
		return err
	}
	defer recorder.Close()
	endpoint, err := httpapi.Listen(f.Listening)
	if err != nil {
		return err
	}
	defer endpoint.Close()
	api := httpapi.Config{Endpoint: endpoint, Rate: f.rate, Ready: func() {
		a.print(
			op.Result{
				Status: op.StatusOK,
				Text:   "serving at " + endpoint.URL() + " until Ctrl-C",
				URL:    endpoint.URL(),
				PID:    os.Getpid(),
			},
		)
	}}
	return daemon.Serve(ctx, dir, daemon.Options{
		Console:   console.New,
		Ready:     func() {},
		Lasting:   true,
		Database:  cmp.Or(f.database, os.Getenv(home.DatabaseVariable)),
		Services:  []daemon.Service{api.Serve, daemon.WorkOwnQueue},
		ParseLine: parseLine,
		Telemetry: recorder,
	})
}
