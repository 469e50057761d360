// Package httpapi is the front end that other machines call: the table's operations
// over HTTP, an event stream, and the console. It must never decide what a
// token may do, let a caller name the server's files, or carry out a keyed call twice.
package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"belay/internal/client/wire"
	"belay/internal/daemon"
	"belay/internal/op"
	"belay/internal/platform/telemetry"
)

const (
	// drainTimeout is how long calls under way may go on once the server is told to stop.
	drainTimeout = 25 * time.Second
	// answerTimeout is how long a call that was then cancelled has to say what became of it.
	answerTimeout = 5 * time.Second
	// transferTimeout bounds the reading of a body, and the writing of an answer.
	transferTimeout = 2 * time.Minute
	// recheckEvery is how often the token of a call or a stream under way is looked up again.
	recheckEvery = 500 * time.Millisecond
)

// Config says how to serve.
type Config struct {
	Endpoint *Endpoint
	// Rate is how many requests a second each token may make.
	Rate int
	// Ready is called once requests are answered.
	Ready func()
}

type server struct {
	Config
	daemon   *daemon.Daemon
	console  http.Handler
	places   *places
	limits   *limits
	feed     feed
	underWay sync.Map        // each keyed call that is pending, by name
	serving  context.Context // ends when the server is told to stop
	draining context.Context // ends when calls have had their time after that
}

// Operations are those that have a route.
func Operations() []op.Spec { return slices.Concat(op.Table(), op.Driving()) }

// Serve is a daemon.Service.
func (c Config) Serve(ctx context.Context, d *daemon.Daemon) error {
	places, err := newPlaces(d.Home)
	if err != nil {
		return err
	}
	defer places.close()
	draining, cancelCalls := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCalls()
	s := &server{Config: c, daemon: d, places: places, limits: newLimits(c.Rate), serving: ctx, draining: draining}
	s.console = d.ServeAt(c.Endpoint.Port(), c.Endpoint.secure(), c.Endpoint.public)
	web := &http.Server{
		Handler: s.routes(), BaseContext: func(net.Listener) context.Context { return draining },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelDebug), // strangers must not fill the log
	}
	var chores sync.WaitGroup
	defer chores.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	chores.Go(func() { s.feed.follow(ctx, d) })
	chores.Go(func() { s.sweep(ctx) })
	failed := make(chan error, 1)
	go func() { failed <- c.Endpoint.serve(web) }()
	c.Ready()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	defer time.AfterFunc(drainTimeout, cancelCalls).Stop()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout+answerTimeout)
	defer cancel()
	if web.Shutdown(closing) != nil {
		err = errors.Join(err, web.Close())
	}
	return err
}

// sweep drops, every hour, what is too old to be asked for.
func (s *server) sweep(ctx context.Context) {
	for ctx.Err() == nil {
		err := errors.Join(s.daemon.Store.PruneCalls(ctx, time.Now().Add(-keyTTL)),
			s.daemon.Store.PruneEvents(ctx, time.Now().Add(-eventTTL)), s.places.sweep())
		if err != nil && ctx.Err() == nil {
			slog.Warn("old calls, events or files were not dropped", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Hour):
		}
	}
}

// request is one whose token is good.
type request struct {
	*http.Request
	who   daemon.Principal
	token string
}

func (s *server) routes() http.Handler {
	api := map[string]map[string]func(http.ResponseWriter, request){
		eventsPath:          {http.MethodGet: s.events},
		wire.WorkspacesPath: {http.MethodPut: s.putWorkspace},
	}
	for _, spec := range Operations() {
		api[wire.PathOf(spec.Name)] = map[string]func(http.ResponseWriter, request){
			http.MethodPost: func(w http.ResponseWriter, r request) { s.call(w, r, spec) },
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/v1/", s.authenticated(func(w http.ResponseWriter, r request) {
		path := r.URL.Path
		if strings.HasPrefix(path, wire.WorkspacesPath) {
			path = wire.WorkspacesPath
		}
		if handle := api[path][r.Method]; handle != nil {
			handle(w, r)
			return
		}
		for method := range api[path] {
			w.Header().Set("Allow", method)
			refuse(w, op.Invalid("wrong_method", "%s takes %s", path, method))
			return
		}
		refuse(
			w,
			op.Invalid("unknown_operation", "the server has nothing at %s", op.Quote(op.Clip(path, 200))).
				WithHint("See %s", documentPath),
		)
	}))
	document := sync.OnceValue(Document)
	mux.HandleFunc("GET "+documentPath, s.anonymous(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Write(document())
	}))
	mux.HandleFunc("/", s.anonymous(s.serveConsole))
	monitor := s.daemon.Monitor(s.serving, false)
	for _, path := range telemetry.Paths() {
		mux.HandleFunc(path, s.anonymous(monitor.ServeHTTP))
	}
	return telemetry.Continue(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.ContentLength != 0 { // a body that nobody reads is waited for too
			// It fails only where there are no deadlines.
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
		}
		mux.ServeHTTP(w, r)
	}))
}

func (s *server) serveConsole(w http.ResponseWriter, r *http.Request) {
	if !s.Endpoint.answersTo(r.Host) {
		http.Error(w, "The console answers only to its own address.", http.StatusForbidden)
		return
	}
	if r.Method == http.MethodGet { // its streams must not hold up a stop
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.serving, cancel)()
		r = r.WithContext(ctx)
	}
	s.console.ServeHTTP(w, r)
}
