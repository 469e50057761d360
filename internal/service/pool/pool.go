package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belay/internal/browser/snapshot"
	"belay/internal/op"
	"belay/internal/service/auth"
	"belay/internal/service/policyfile"
	"belay/internal/session"
	"belay/internal/state/store"
)

// Pool is a process's named sessions.
type Pool struct {
	Store    *store.Store
	Policy   *policyfile.File
	Browsers *Browsers
	// Narrow applies the limits of whoever owns a session that is about to be made, or refuses it.
	Narrow func(context.Context, session.Config) (session.Config, error)
	// Expired is told of a session that was closed for being idle.
	Expired func(*session.Session)

	mu       sync.Mutex
	sessions map[sessionKey]*Slot
}

type sessionKey struct{ tenant, name string }

// Slot is the place of one named session. Its lock is held while the session is made, replaced or closed.
type Slot struct {
	sync.Mutex
	session atomic.Pointer[session.Session]
	closed  atomic.Int64 // how many sessions have been taken from it

	// The pool's lock guards these.
	calls   int // under way
	used    time.Time
	opening bool // a session is being made for it, which counts against the quota already
	scratch bool // it is belay's own, for one check, and outside the quota
}

// live is the slot's session, or nil if it has none or its browser has gone.
func (s *Slot) live() *session.Session {
	if current := s.session.Load(); current != nil && current.Err() == nil {
		return current
	}
	return nil
}

// Slot is the place of the call's session, which it makes if need be.
func (p *Pool) Slot(call op.Call) *Slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := sessionKey{call.Tenant, call.Session}
	if p.sessions == nil {
		p.sessions = map[sessionKey]*Slot{}
	}
	if p.sessions[key] == nil {
		p.sessions[key] = &Slot{}
	}
	p.sessions[key].used = time.Now()
	return p.sessions[key]
}

// Live is the call's session, or nil if it has no browser.
func (p *Pool) Live(call op.Call) *session.Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slot := p.sessions[sessionKey{call.Tenant, call.Session}]; slot != nil {
		return slot.live()
	}
	return nil
}

// All lists the sessions that have a browser, by tenant and name.
func (p *Pool) All() (list []*session.Session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, slot := range p.sessions {
		if s := slot.live(); s != nil {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b *session.Session) int {
		return cmp.Or(cmp.Compare(a.Tenant(), b.Tenant()), cmp.Compare(a.Name(), b.Name()))
	})
	return list
}

// Stored is what is left of a session whose browser has gone. It is zero for one that never was, or was closed.
func (p *Pool) Stored(ctx context.Context, call op.Call) (store.Session, error) {
	record, err := p.Store.Session(ctx, call.Tenant, call.Session)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return record, err
}

// Need gives the call's session, or says that it has none and what was lost.
func (p *Pool) Need(ctx context.Context, call op.Call) (*session.Session, error) {
	if s := p.Live(call); s != nil {
		return s, nil
	}
	record, err := p.Stored(ctx, call)
	switch {
	case err != nil:
		return nil, err
	case record.Run != "":
		return nil, op.Failed(op.CodeSessionLost, "%s", LossOf(record)).
			WithHint("Go on with belay resume %s, or give it up with belay close", record.Run)
	case len(record.Tabs) > 0:
		return nil, op.Failed(op.CodeSessionLost, "%s", LossOf(record)).WithHint("Open the page again")
	}
	return nil, session.ErrNoPage(call.Session)
}

// LossOf says what a session lost with its browser.
func LossOf(record store.Session) string {
	tabs := make([]string, len(record.Tabs))
	for i, url := range record.Tabs {
		tabs[i] = snapshot.Address(url)
	}
	return fmt.Sprintf(
		"since the last command the daemon or its browser has ended, or sessions.idle has passed, and session %s lost its cookies and %s: %s",
		op.Quote(record.Name), op.Count(len(tabs), "tab"), strings.Join(tabs, ", "))
}

// CreateSession puts a new session in a locked slot, in place of any that is there.
func (p *Pool) CreateSession(ctx context.Context, slot *Slot, config session.Config) (*session.Session, error) {
	config, err := p.Narrow(ctx, config)
	if err != nil {
		return nil, err
	}
	release, err := p.reserve(slot, config, p.Policy.CurrentOrDefault())
	if err != nil {
		return nil, err
	}
	defer release()
	// A window that cannot be had must not cost the session that is there.
	if config.Window && slot.session.Load() != nil {
		if err := p.Browsers.Check(ctx, true); err != nil {
			return nil, err
		}
	}
	if err := slot.Empty(ctx); err != nil {
		return nil, err
	}
	s, err := p.Browsers.NewSession(ctx, config)
	if err == nil {
		slot.session.Store(s)
	}
	return s, err
}

// Empty closes the session that is in a locked slot, if there is one.
func (s *Slot) Empty(ctx context.Context) error {
	if old := s.session.Swap(nil); old != nil {
		s.closed.Add(1)
		return old.Close(ctx)
	}
	return nil
}

func (p *Pool) List(_ context.Context, who auth.Caller, _ op.Call) (op.Result, error) {
	type entry struct {
		Name   string   `json:"name"`
		Tenant string   `json:"tenant"`
		Run    string   `json:"run,omitempty"`
		Tabs   []string `json:"tabs"`
	}
	result, list := op.OK(""), []entry{}
	for _, s := range p.Of(who) {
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

// IsEmpty reports whether the slot has no session, not even one whose browser has gone.
func (s *Slot) IsEmpty() bool { return s.session.Load() == nil }

// Remove takes a session from its slot without waiting for whoever has that locked. The caller must close it.
// It reports false if the session had been replaced already.
func (p *Pool) Remove(s *session.Session) bool {
	slot := p.Slot(op.Call{Tenant: s.Tenant(), Session: s.Name()})
	removed := slot.session.CompareAndSwap(s, nil)
	if removed {
		slot.closed.Add(1)
	}
	return removed
}

// CreateScratch makes a session for one check of belay's own. It is outside its tenant's quota.
func (p *Pool) CreateScratch(ctx context.Context, config session.Config) (*session.Session, error) {
	slot := p.Slot(op.Call{Tenant: config.Tenant, Session: config.Name})
	p.mu.Lock()
	slot.scratch = true
	p.mu.Unlock()
	slot.Lock()
	defer slot.Unlock()
	return p.CreateSession(ctx, slot, config)
}

// Close ends every session. Their records stay, so that the next command can say what was lost.
func (p *Pool) Close(ctx context.Context) (err error) {
	for _, s := range p.All() {
		err = errors.Join(err, s.Close(ctx))
	}
	return errors.Join(err, p.Browsers.close())
}

// RunNamed is the run that a call names, or else its session's, or "".
func (p *Pool) RunNamed(ctx context.Context, call op.Call) (string, error) {
	if id := call.Args.String("run"); id != "" {
		return id, nil
	}
	return p.RunOf(ctx, call)
}

// RunOf is the run of the call's session, or "". The store may still name an earlier one, if it could not be written.
func (p *Pool) RunOf(ctx context.Context, call op.Call) (string, error) {
	if s := p.Live(call); s != nil && s.Run() != "" {
		return s.Run(), nil
	}
	record, err := p.Stored(ctx, call)
	return record.Run, err
}

// IsOpening reports whether the call's session has a browser, or is about to.
func (p *Pool) IsOpening(call op.Call) bool {
	slot := p.Slot(call)
	if !slot.TryLock() {
		return true
	}
	defer slot.Unlock()
	return p.Live(call) != nil
}

// Of is All, within the caller's tenant.
func (p *Pool) Of(who auth.Caller) []*session.Session {
	return slices.DeleteFunc(p.All(), func(s *session.Session) bool { return !who.Reaches(s.Tenant()) })
}
