package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"belay/internal/client/wire"
	"belay/internal/guard/approval"
	"belay/internal/guard/egress"
	"belay/internal/guard/files"
	"belay/internal/guard/freeze"
	"belay/internal/helper"
	"belay/internal/platform/home"
	"belay/internal/platform/wake"
	"belay/internal/service/alerts"
	"belay/internal/service/auth"
	"belay/internal/service/decisions"
	"belay/internal/service/helperlog"
	"belay/internal/service/lockdown"
	"belay/internal/service/logins"
	"belay/internal/service/policyfile"
	"belay/internal/service/pool"
	"belay/internal/service/queue"
	"belay/internal/service/records"
	"belay/internal/service/runner"
	"belay/internal/service/secrets"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// closeTimeout bounds the closing of the daemon.
const closeTimeout = 5 * time.Second

// Daemon serves one home.
type Daemon struct {
	// Store is for the HTTP API, which keeps its events and its answers to keyed calls there.
	Store *store.Store
	Home  home.Dir

	options  Options
	settings wire.Settings
	token    string // the operator's
	ownPorts egress.OwnPorts
	console  consoleServer
	news     wake.Signal // something that the console or the webhook shows may have changed
	routes   map[string]route
	stop     func() // ends Serve
	unfollow func() // ends followFleet

	traces    *trace.Log
	vault     *vault.Vault
	approvals *approval.Approvals
	freezes   *freeze.Freezes
	helpers   *helper.Runner

	policy    *policyfile.File
	tokens    *auth.Tokens
	bindings  *auth.Bindings
	starters  *auth.Starters
	pool      *pool.Pool
	secrets   *secrets.Secrets
	logins    *logins.Logins
	runner    *runner.Runner
	lockdown  *lockdown.Lockdown
	decisions *decisions.Decisions
	alerts    *alerts.Alerts
	announcer *alerts.Announcer
	records   *records.Records
	helperLog *helperlog.Log
	queue     *queue.Queue

	mu       sync.Mutex
	calls    int // under way
	lastCall time.Time
	stopping bool
}

// open reads the home's state. Only the holder of its lock may call it.
func open(dir home.Dir, options Options) (d *Daemon, err error) {
	d = &Daemon{Home: dir, options: options, settings: wire.OwnSettings(), lastCall: time.Now(), unfollow: func() {}}
	d.ownPorts.Also = reservedPorts(d.settingsHome())
	d.policy = policyfile.New(d.settingsHome().Policy())
	if d.token, err = auth.OperatorToken(dir); err != nil {
		return nil, err
	}
	digestKey, err := d.openState(context.Background())
	if err != nil {
		return nil, err
	}
	d.policy.Vault = d.vault
	_ = d.policy.Refresh() // a bad file is reported to each call
	if err := d.wire(digestKey); err != nil {
		return nil, errors.Join(err, d.Store.Close())
	}
	if d.Store.Shared() {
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

func (d *Daemon) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	d.unfollow()
	d.helpers.Close()
	if err := errors.Join(d.pool.Close(ctx), d.Store.Close()); err != nil {
		slog.Error("closing", "error", err)
	}
}
