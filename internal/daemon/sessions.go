package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/rules/policy"
	"belay/internal/run"
	"belay/internal/session"
	"belay/internal/state/store"
)

type sessionKey struct{ tenant, name string }

// slot is the place of one named session. Its lock is held while the session is made, replaced or closed.
type slot struct {
	sync.Mutex
	session atomic.Pointer[session.Session]
	closed  atomic.Int64 // how many sessions have been taken from it

	// The daemon's lock guards these.
	calls   int // under way
	used    time.Time
	opening bool // a session is being made for it, which counts against the quota already
	scratch bool // it is belay's own, for one check, and outside the quota
}

func (d *Daemon) slotOf(call op.Call) *slot {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := sessionKey{call.Tenant, call.Session}
	if d.sessions[key] == nil {
		d.sessions[key] = &slot{}
	}
	d.sessions[key].used = time.Now()
	return d.sessions[key]
}

// live is the call's session, or nil if it has no browser.
func (d *Daemon) live(call op.Call) *session.Session {
	d.mu.Lock()
	defer d.mu.Unlock()
	if slot := d.sessions[sessionKey{call.Tenant, call.Session}]; slot != nil {
		if s := slot.session.Load(); s != nil && s.Err() == nil {
			return s
		}
	}
	return nil
}

func (d *Daemon) isLive(who caller, call op.Call) bool {
	call, err := who.place(call)
	return err == nil && d.live(call) != nil
}

func (d *Daemon) liveSessions() (list []*session.Session) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, slot := range d.sessions {
		if s := slot.session.Load(); s != nil && s.Err() == nil {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b *session.Session) int {
		return cmp.Or(cmp.Compare(a.Tenant(), b.Tenant()), cmp.Compare(a.Name(), b.Name()))
	})
	return list
}

// stored is what is left of a session whose browser has gone. It is zero for one that never was, or was closed.
func (d *Daemon) stored(ctx context.Context, call op.Call) (store.Session, error) {
	record, err := d.Store.Session(ctx, call.Tenant, call.Session)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return record, err
}

// needSession gives the call's session, or says that it has none and what was lost.
func (d *Daemon) needSession(ctx context.Context, call op.Call) (*session.Session, error) {
	if s := d.live(call); s != nil {
		return s, nil
	}
	record, err := d.stored(ctx, call)
	switch {
	case err != nil:
		return nil, err
	case record.Run != "":
		return nil, op.Failed("session_lost", "%s", lossOf(record)).
			WithHint("Go on with belay resume %s, or give it up with belay close", record.Run)
	case len(record.Tabs) > 0:
		return nil, op.Failed("session_lost", "%s", lossOf(record)).WithHint("Open the page again")
	}
	return nil, session.ErrNoPage(call.Session)
}

func lossOf(record store.Session) string {
	tabs := make([]string, len(record.Tabs))
	for i, url := range record.Tabs {
		tabs[i] = snapshot.Address(url)
	}
	return fmt.Sprintf(
		"since the last command the daemon or its browser has ended, or sessions.idle has passed, and session %s lost its cookies and %s: %s",
		op.Quote(record.Name), op.Count(len(tabs), "tab"), strings.Join(tabs, ", "))
}

// inSession carries out a looking or acting call.
func (d *Daemon) inSession(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	s, err := d.needSession(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	if s.Run() != "" {
		spec, _ := op.Lookup(call.Op)
		r, err := d.runs.Load(ctx, call.Tenant, s.Run())
		if err == nil {
			err = d.runs.Admit(ctx, r, spec)
		}
		if err != nil {
			return s.Step(ctx, call, func(context.Context) op.Result { return op.Failure(err) }), nil
		}
	}
	return s.Do(ctx, call), nil
}

// open makes the session if need be. One whose browser was lost comes back with the limits that it had.
func (d *Daemon) open(ctx context.Context, who caller, call op.Call) (op.Result, error) {
	loss, err := d.ensureSession(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	result, err := d.inSession(ctx, who, call)
	result.Say(loss)
	return result, err
}

func (d *Daemon) ensureSession(ctx context.Context, call op.Call) (loss string, err error) {
	slot := d.slotOf(call)
	slot.Lock()
	defer slot.Unlock()
	if d.live(call) != nil {
		return "", nil
	}
	config, record, err := d.restoredConfig(ctx, call)
	if err != nil {
		return "", err
	}
	// A call that will be refused starts no browser.
	narrowing, err := session.NarrowingOf(call.Args)
	if err == nil {
		_, err = session.EmulationOf(call.Args, config.Emulation)
	}
	if err == nil {
		err = narrowing.Permits(config.Scope, session.Address(call.Args.String("url")))
	}
	if err == nil {
		_, err = d.fill(ctx, slot, config)
	}
	if len(record.Tabs) > 0 {
		loss = "note: " + lossOf(record)
	}
	return loss, err
}

// restoredConfig is the configuration of a session that has no browser: what was stored of it, or the defaults.
func (d *Daemon) restoredConfig(
	ctx context.Context, call op.Call,
) (config session.Config, record store.Session, err error) {
	config = session.Config{Tenant: call.Tenant, Name: call.Session, Window: call.Args.Bool("headed")}
	if record, err = d.stored(ctx, call); err == nil && len(record.Scope) > 0 {
		err = json.Unmarshal(record.Scope, &config.Scope)
	}
	if err == nil && record.Run != "" {
		var r *run.Run
		if r, err = d.runs.Load(ctx, call.Tenant, record.Run); err == nil {
			config.Task, err = d.runs.Terms(r), d.runs.Restore(r, &config)
		}
	}
	config.Scope.Policy, config.Scope.Tenant = d.policy.current(), call.Tenant
	return config, record, err
}

// successorConfig is the configuration of a session that takes the place of the call's, with its limits, and its
// cookies if it is live.
func (d *Daemon) successorConfig(ctx context.Context, call op.Call) (config session.Config, live bool, err error) {
	config, _, err = d.restoredConfig(ctx, call)
	s := d.live(call)
	if s != nil && err == nil {
		config, err = s.Successor(ctx)
		config.Window = config.Window || call.Args.Bool("headed")
	}
	return config, s != nil, err
}

// fill puts a new session in a locked slot, in place of any that is there.
func (d *Daemon) fill(ctx context.Context, slot *slot, config session.Config) (*session.Session, error) {
	config, err := d.boundConfig(config)
	if err == nil {
		config, err = d.hostedConfig(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	release, err := d.reserve(slot, config, cmp.Or(d.policy.current(), policy.Default()))
	if err != nil {
		return nil, err
	}
	defer release()
	if config.Window &&
		slot.session.Load() != nil { // a window that cannot be had must not cost the session that is there
		if err := d.browsers.check(ctx, true); err != nil {
			return nil, err
		}
	}
	if err := slot.empty(ctx); err != nil {
		return nil, err
	}
	s, err := d.browsers.newSession(ctx, config)
	if err == nil {
		slot.session.Store(s)
	}
	return s, err
}

func (s *slot) empty(ctx context.Context) error {
	if old := s.session.Swap(nil); old != nil {
		s.closed.Add(1)
		return old.Close(ctx)
	}
	return nil
}

func (d *Daemon) closeSession(ctx context.Context, _ caller, call op.Call) (op.Result, error) {
	slot := d.slotOf(call)
	slot.Lock()
	defer slot.Unlock()
	record, err := d.stored(ctx, call)
	if err != nil {
		return op.Result{}, err
	}
	result := op.OK("closed session " + op.Quote(call.Session))
	if slot.session.Load() == nil && record.Name == "" {
		return op.OK("session " + op.Quote(call.Session) + " was not open"), nil
	}
	if record.Run != "" { // first, so that a run that is cut short can keep its last page
		var r *run.Run
		if r, err = d.runs.Load(ctx, call.Tenant, record.Run); err == nil {
			err = d.runs.Release(ctx, r)
			result.Run, result.State = r.ID, r.State()
			result.Say("run " + r.ID + " is " + r.State())
		}
	}
	if err = errors.Join(err, slot.empty(ctx), d.Desk.Forget(ctx, call.Tenant, call.Session)); err != nil {
		return result, err
	}
	return result, d.Store.ForgetStarters(ctx, call.Tenant, call.Session)
}

func (d *Daemon) listSessions(_ context.Context, who caller, _ op.Call) (op.Result, error) {
	type entry struct {
		Name   string   `json:"name"`
		Tenant string   `json:"tenant"`
		Run    string   `json:"run,omitempty"`
		Tabs   []string `json:"tabs"`
	}
	result, list := op.OK(""), []entry{}
	for _, s := range d.sessionsOf(who) {
		list = append(list, entry{s.Name(), s.Tenant(), s.Run(), s.URLs()})
		line := s.Name() + " tenant " + s.Tenant()
		if s.Run() != "" {
			line += " run " + s.Run()
		}
		result.Say(line + " " + snapshot.QuoteAll(s.URLs()))
	}
	result.Value, result.Text = list, cmp.Or(result.Text, "no sessions")
	return result, nil
}

// blameClosing names the cause of an unexplained failure of a call whose session was closed or replaced under it.
func blameClosing(call op.Call, result *op.Result) {
	if result.Status != op.StatusFailed || !op.HasCode(result.Err(), "internal") {
		return
	}
	err := op.Failed("closed", "another command closed or resumed session %s during this one", op.Quote(call.Session)).
		WithHint("See how it stands with belay status before you repeat anything")
	result.Fail(err)
}
