package daemon

import (
	"context"

	"belay/internal/browser/chrome"
	"belay/internal/guard/approval"
	"belay/internal/guard/egress"
	"belay/internal/guard/freeze"
	"belay/internal/guard/gate"
	"belay/internal/helper"
	"belay/internal/platform/wake"
	"belay/internal/run"
	"belay/internal/service/alerts"
	"belay/internal/service/auth"
	"belay/internal/service/decisions"
	"belay/internal/service/helperlog"
	"belay/internal/service/lockdown"
	"belay/internal/service/logins"
	"belay/internal/service/pool"
	"belay/internal/service/queue"
	"belay/internal/service/records"
	"belay/internal/service/runner"
	"belay/internal/service/secrets"
	"belay/internal/session"
)

// wire makes each service, and gives it what it uses. The state must be open.
func (d *Daemon) wire(digestKey []byte) error {
	authority, err := egress.NewAuthority()
	if err != nil {
		return err
	}
	d.approvals = approval.New(d.Store)
	d.freezes, err = freeze.Load(context.Background(), d.Store, d.approvals.Notify)
	if err != nil {
		return err
	}
	d.tokens = &auth.Tokens{Store: d.Store, Policy: d.policy, OperatorSecret: d.token}
	d.bindings = &auth.Bindings{Store: d.Store, Approvals: d.approvals}
	d.starters = &auth.Starters{Store: d.Store}
	d.alerts = &alerts.Alerts{Store: d.Store, News: &d.news}
	d.helpers = helper.NewRunner(d.Home)

	factory := &session.Factory{
		Store: d.Store, Trace: d.traces, Vault: d.vault, Home: d.Home, Refused: d.alerts.RaiseRefused,
		Tripped: func(tenant, name, reason string) { d.lockdown.RevokeTripped(tenant, name, reason) },
		Gates: &gate.Gates{
			Store: d.Store, Approvals: d.approvals, Freezes: d.freezes, Policy: d.policy.Current,
			DigestKey: digestKey, Authority: authority, OwnPorts: &d.ownPorts, ExtraRoots: d.policy.Roots,
			Upstream: d.policy.Upstream(egress.FromEnvironment()),
		},
	}
	runs := &run.Runs{Store: d.Store, Vault: d.vault, Approvals: d.approvals, Policy: d.policy.Current}
	launch := chrome.OptionsFor(d.Home, d.settings.Chrome)
	launch.TrustSPKI = authority.SPKIHash()
	d.pool = &pool.Pool{
		Store: d.Store, Policy: d.policy, Narrow: d.narrow,
		Expired: func(s *session.Session) { runs.Forget(s.Run()) },
		Browsers: &pool.Browsers{
			CDP: d.settings.CDP, OwnPorts: &d.ownPorts, Policy: d.policy, Factory: factory,
			Options: launch,
		},
	}
	d.wireHandlers(runs)
	d.routes = d.routeTable()
	return nil
}

// wireHandlers makes the services that stand on the pool and the runs.
func (d *Daemon) wireHandlers(runs *run.Runs) {
	queued := new(wake.Signal)
	d.secrets = &secrets.Secrets{Vault: d.vault, Pool: d.pool}
	d.logins = &logins.Logins{Vault: d.vault, Policy: d.policy, Pool: d.pool}
	d.helperLog = &helperlog.Log{Store: d.Store, Runs: runs, Helpers: d.helpers, Secrets: d.secrets}
	d.runner = &runner.Runner{
		Store: d.Store, Trace: d.traces, Approvals: d.approvals, Policy: d.policy, Pool: d.pool, Runs: runs,
		Helpers: d.helpers, Secrets: d.secrets, Starters: d.starters, Do: d.do,
	}
	runs.AskHelper, runs.Settled = d.runner.AskHelper, d.alerts.Settle
	d.lockdown = &lockdown.Lockdown{
		Store: d.Store, Vault: d.vault, Approvals: d.approvals, Freezes: d.freezes,
		Policy: d.policy, Pool: d.pool, Runs: runs,
		Denials: &lockdown.DenialLog{Path: d.Home.Join("denials.json")},
	}
	d.decisions = &decisions.Decisions{
		Store: d.Store, Trace: d.traces, Approvals: d.approvals, Pool: d.pool, Runs: runs, Runner: d.runner,
		Secrets: d.secrets, Starters: d.starters, Do: d.do, Queued: queued,
	}
	d.records = &records.Records{
		Store: d.Store, Trace: d.traces, Vault: d.vault, Home: d.Home, Policy: d.policy, Pool: d.pool,
		Runs: runs, PruneOthers: d.lockdown.PruneRevocations,
	}
	d.announcer = &alerts.Announcer{
		Store: d.Store, Vault: d.vault, Approvals: d.approvals, Home: d.Home, Policy: d.policy, News: &d.news,
		ConsoleOrigin: d.consoleOrigin, Busy: d.resetIdle,
	}
	d.queue = &queue.Queue{
		Store: d.Store, Vault: d.vault, Approvals: d.approvals, Freezes: d.freezes,
		Home: d.Home, Policy: d.policy, Pool: d.pool, Runs: runs,
		Helpers: d.helpers, Runner: d.runner, Decisions: d.decisions, Alerts: d.alerts,
		Batches: &queue.Batches{Store: d.Store, Freezes: d.freezes, Runs: runs, Helpers: d.helpers, Queued: queued},
		Do:      d.do, Queued: queued, News: &d.news, Stay: d.stay,
	}
}

// narrow applies to a new session the limits of the bound agent that owns it, and of the token that started its run.
func (d *Daemon) narrow(ctx context.Context, config session.Config) (session.Config, error) {
	config, err := d.bindings.Narrow(config)
	if err != nil {
		return config, err
	}
	return d.starters.Narrow(ctx, config)
}
