package daemon

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"belay/internal/op"
	"belay/internal/platform/accept"
	"belay/internal/platform/home"
)

const (
	consoleFormat = 1
	// ConsoleLoginTTL is how long a browser stays signed in to the console.
	ConsoleLoginTTL = 12 * time.Hour
)

// Console is the operator's web page, which the daemon serves and does not know.
type Console interface {
	http.Handler
	// LoginPath gives an address that signs one browser in, with a grant for Operator.As.
	LoginPath(grant string) string
}

// NewConsole makes the console for an address. Its logins are signed with key, which outlasts a restart.
type NewConsole func(operator *Operator, at Address, key []byte) Console

// consoleSettings keep links, and the pages that are open, working across a restart.
type consoleSettings struct {
	Format    int       `json:"format"`
	Port      int       `json:"port"`
	Until     time.Time `json:"until,omitzero"` // when the last login ends
	Dir       string    `json:"dir,omitempty"`  // those of whoever last asked for a link
	Workspace string    `json:"workspace,omitempty"`
}

// consoleServer is the console's listener, which is opened only when it is needed.
type consoleServer struct {
	build    NewConsole
	lifetime context.Context

	mu       sync.Mutex
	settings consoleSettings
	site     Console
	server   *http.Server
	served   Console // the one that belay serve has,
	public   string  // and its origin, if that is known
}

// serveConsole readies alerts, the webhook and the console. stop frees the console's port.
func (d *Daemon) serveConsole(ctx context.Context, build NewConsole, opened time.Time) (stop func()) {
	c := &d.console
	c.build, c.lifetime = build, ctx
	d.alerts.RaiseCutOff(ctx, opened)
	// Someone may still be signed in, or hold a link from the webhook.
	rules := d.policy.Current()
	saved, err := d.consoleSettings()
	linked := saved.Port != 0 && rules != nil && rules.Webhook != nil
	if err == nil && (linked || time.Now().Before(saved.Until)) {
		if _, _, err := d.openConsole(nil); err != nil {
			slog.Warn("the console is not served", "error", err)
		}
	}
	go d.announcer.Run(ctx)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.build = nil
		if c.server != nil {
			_ = c.server.Close() // its pages say that the connection is lost
		}
	}
}

func (d *Daemon) consoleSettings() (saved consoleSettings, err error) {
	path := d.Home.Join("console.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return saved, nil
	}
	if err == nil && (json.Unmarshal(data, &saved) != nil || saved.Format > consoleFormat) {
		err = op.Failed(op.CodeNewerFormat, "%s is damaged or of a newer format", path).
			WithHint("Upgrade belay, or remove that file")
	}
	return saved, err
}

// openConsole listens, on the same port as before if that is free. asked is the call that wants a link, if any.
func (d *Daemon) openConsole(asked *op.Call) (origin string, site Console, err error) {
	c := &d.console
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := asked != nil
	if c.build == nil {
		return "", nil, op.Failed("no_daemon", "the daemon is stopping").WithHint("Try again")
	}
	if c.server == nil {
		if c.settings, err = d.consoleSettings(); err != nil {
			return "", nil, err
		}
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(c.settings.Port))
		if err != nil {
			slog.Warn("the console's port is taken, so earlier links no longer work", "port", c.settings.Port)
			listener, err = net.Listen("tcp", "127.0.0.1:0")
		}
		if err != nil {
			return "", nil, err
		}
		port, key := listener.Addr().(*net.TCPAddr).Port, sha256.Sum256([]byte("console logins "+d.token))
		d.ownPorts.Add(port)
		changed = changed || port != c.settings.Port
		c.settings.Port = port
		c.site = c.build(&Operator{d: d}, Address{Port: port}, key[:])
		c.server = &http.Server{Handler: c.site, ReadHeaderTimeout: 10 * time.Second}
		go c.server.Serve(accept.Retrying(listener)) //nolint:errcheck // it ends when the daemon closes it
	}
	c.settings.Format = consoleFormat
	if asked != nil {
		c.settings.Until = time.Now().Add(ConsoleLoginTTL + time.Hour)
		c.settings.Dir = cmp.Or(asked.Dir, c.settings.Dir)
		c.settings.Workspace = cmp.Or(asked.Workspace, c.settings.Workspace)
	}
	if changed {
		data, _ := json.Marshal(c.settings) // plain values always encode
		err = home.Replace(d.Home.Join("console.json"), data)
	}
	return "http://127.0.0.1:" + strconv.Itoa(c.settings.Port), c.site, err
}
