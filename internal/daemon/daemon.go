package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/client/wire"
	"belay/internal/guard/approval"
	"belay/internal/guard/egress"
	"belay/internal/guard/files"
	"belay/internal/guard/freeze"
	"belay/internal/guard/gate"
	"belay/internal/helper"
	"belay/internal/platform/home"
	"belay/internal/platform/wake"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// closeFor bounds the closing of a session or of the daemon.
const closeFor = 5 * time.Second

// Daemon serves one home.
type Daemon struct {
	Store   *store.Store
	Trace   *trace.Log
	Vault   *vault.Vault
	Home    home.Dir
	Desk    *approval.Approvals
	Freezes *freeze.Freezes
	// Takeovers counts the jobs that this process has taken from workers that fell silent.
	Takeovers atomic.Int64

	home      home.Dir
	options   Options
	settings  wire.Settings
	token     string
	policy    policyFile
	authority *egress.Authority
	ownPorts  egress.OwnPorts
	runs      run.Runs
	factory   session.Factory
	browsers  browsers
	pruning   sync.Mutex // keeps retention away from a backup
	bindings  sync.Map   // each *binding that has called, by id
	helpers   *helper.Runner
	heldUses  sync.Map // a helperUse for each heldUse
	denials   denialLog
	console   consoleServer
	queued    wake.Signal // the queue has something to do
	tripping  sync.Mutex  // held while a tripped session is revoked
	stop      func()      // ends Serve

	unfollow    func()               // ends followFleet
	revocations map[string]time.Time // those that followFleet has seen

	mu       sync.Mutex
	sessions map[sessionKey]*slot
	calls    int // under way
	lastCall time.Time
	stopping bool
}

// open reads the home's state. Only the holder of its lock may call it.
func open(dir home.Dir, options Options) (d *Daemon, err error) {
	d = &Daemon{
		home:     dir,
		options:  options,
		settings: wire.OwnSettings(),
		sessions: map[sessionKey]*slot{},
		lastCall: time.Now(),
	}
	d.ownPorts.Also = reservedPorts(d.settingsHome())
	d.policy.path, d.browsers.daemon = d.settingsHome().Policy(), d
	if d.token, err = OperatorToken(dir); err != nil {
		return nil, err
	}
	if d.authority, err = egress.NewAuthority(); err != nil {
		return nil, err
	}
	digestKey, err := d.openState(context.Background())
	if err != nil {
		return nil, err
	}
	_ = d.policy.refresh() // a bad file is reported to each call
	d.Desk = approval.New(d.Store)
	d.Freezes, err = freeze.Load(context.Background(), d.Store, d.Desk.Notify)
	if err != nil {
		return nil, errors.Join(err, d.Store.Close())
	}
	d.Home, d.denials.path = dir, dir.Join("denials.json")
	gates := &gate.Gates{
		Store: d.Store, Approvals: d.Desk, Freezes: d.Freezes, Policy: d.policy.current, DigestKey: digestKey,
		Authority: d.authority, OwnPorts: &d.ownPorts, ExtraRoots: d.policy.roots, Upstream: http.ProxyFromEnvironment,
	}
	d.factory = session.Factory{
		Gates: gates, Store: d.Store, Trace: d.Trace, Vault: d.Vault, Home: dir,
		Tripped: d.revokeTripped, Refused: d.raiseRefused,
	}
	d.runs.Store, d.runs.Vault, d.runs.Approvals, d.runs.Policy = d.Store, d.Vault, d.Desk, d.policy.current
	d.helpers, d.runs.AskHelper = helper.NewRunner(dir), d.askHelper
	if d.unfollow = func() {}; d.Store.Shared() {
		d.unfollow = d.followFleet()
	}
	// Whatever a browser that was killed left behind.
	return d, errors.Join(os.RemoveAll(dir.Profiles()), os.RemoveAll(dir.Uploads()),
		files.ClearIncoming(dir.Quarantine()))
}

// OpenVault opens a home's vault. Only the default home keeps its key in the OS keyring:
// one that is named must be whole in itself.
func OpenVault(dir home.Dir) *vault.Vault {
	if dir.IsDefault() {
		return vault.Open(dir.Join("vault"), vault.SystemKeyring{})
	}
	return vault.Open(dir.Join("vault"), nil)
}

// close ends every session. Their records stay, so that the next command can say what was lost.
func (d *Daemon) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeFor)
	defer cancel()
	d.unfollow()
	d.helpers.Close()
	var err error
	for _, s := range d.liveSessions() {
		err = errors.Join(err, s.Close(ctx))
	}
	if err := errors.Join(err, d.browsers.close(), d.Store.Close()); err != nil {
		slog.Error("closing", "error", err)
	}
}
