// Package session is the one path that every action takes: resolve, decide, act,
// settle, verify, record. It must never report what it has not checked, nor let
// a result out unredacted.
package session

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"belay/internal/browser"
	"belay/internal/browser/snapshot"
	"belay/internal/guard/approval"
	"belay/internal/guard/files"
	"belay/internal/guard/gate"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/home"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/rules/task"
	"belay/internal/session/downloads"
	"belay/internal/session/httpauth"
	"belay/internal/session/live"
	"belay/internal/session/secrets"
	"belay/internal/session/video"
	"belay/internal/state/store"
	"belay/internal/state/trace"
	"belay/internal/state/vault"
)

// Factory makes a daemon's sessions.
type Factory struct {
	Gates *gate.Gates
	Store *store.Store
	Trace *trace.Log
	Vault *vault.Vault
	Home  home.Dir
	// Tripped ends a session that the tripwire has frozen.
	Tripped func(tenant, session, reason string)
	// Refused is told of a download that has failed quarantine.
	Refused func(store.Owner, files.Item)

	passwords httpauth.Attempts
}

// Config says what one session is.
type Config struct {
	Tenant, Name string
	Scope        policy.Scope
	Task         *Task // nil outside a run
	Window       bool
	Emulation    browser.Emulation
	Cookies      browser.Cookies
	Storage      map[string]browser.Storage // by origin
	Accounts     task.Accounts              // the saved logins that Cookies come from
	ForPerson    bool                       // only a person works it, so its writes are not held
	Lease        *store.Lease               // of a queued run
	// ApprovedBeforehand says that no person will be asked about a write that the task foresees.
	ApprovedBeforehand bool
	// Patience, if set, has each action wait for its page to finish. See Unfinished.
	Patience Patience
	// KeyValues are the inputs that make up the key of the run that the site is asked about.
	KeyValues []string
	// Video is a recording to go on with, if it is of a session of this name.
	Video *video.Recording
}

// Task is what a session must know of the run that it carries out.
type Task struct {
	Run, Name, Key string
	Inputs         map[string]string
	Scalars        map[string]string // the inputs that one field of a request can equal
	Secrets        []string          // the only ones that it may type
	Login          *task.Login       // may be nil
	Downloads      *downloads.Terms
	Done           *task.Done // may be nil
	Hooks          RunHooks
}

// KeyValues are the inputs that make up the run's key.
func (t *Task) KeyValues() (values []string) {
	for _, value := range t.Scalars {
		if strings.Contains(t.Key, value) {
			values = append(values, value)
		}
	}
	return values
}

// RunHooks is how a session keeps its run in step.
type RunHooks interface {
	// BeforeOnce and ShowsAbsent are as in gate.Config. They may be called while a step is under way.
	BeforeOnce(context.Context, *Session) error
	ShowsAbsent(ctx context.Context, s *Session, write string) (bool, error)
	// AfterStep is called at the end of each step, still in its turn.
	AfterStep(context.Context, *Session, Progress) error
}

// Session is one isolated browser context with its own policy.
type Session struct {
	approvals   *approval.Approvals
	store       *store.Store
	trace       *trace.Log
	vault       *vault.Vault
	home        home.Dir
	tripped     func(tenant, session, reason string)
	refusedFile func(store.Owner, files.Item)

	config   Config
	context  *browser.Context
	gate     *gate.Gate
	secrets  secrets.Known
	redactor *redact.Redactor // that of secrets
	live     live.View
	httpAuth *httpauth.Answerer
	// subject is the element of the latest action. The gate reads its frame again before a send.
	subject atomic.Pointer[browser.Element]
	visited atomic.Pointer[Visit] // the page last loaded by Visit, until a step records it

	accounts      accounts
	signInStorage atomic.Pointer[map[string]browser.Storage] // as its latest sign-in left it
	handedOver    atomic.Pointer[string]                     // the approval under which a person has it
	hasWindow     bool
	attached      attachments
	refusals      refusals
	unfinished    atomic.Pointer[string]
	signIns       signIns
	ruledLinks    map[string]ruledLink // by address; the turn guards it
	looks         []look               // the turn guards it
	checking      stopwatch            // the checks of the site before once writes
	mocks         mocks
	camera        camera

	// turn is held for a whole step, and guards the rest.
	turn        chan struct{}
	active      *browser.Tab
	shown       map[*browser.Tab]*snapshot.View // what the caller has been told of each tab
	reader      reader
	lastLook    *snapshot.View // the latest whole view, shown or not
	announced   map[int]bool   // the tabs that it knows of
	origin      string         // of the active tab, at its last result
	suspended   *suspension
	since       int // the last request from before the latest action
	edits       edits
	heldActions []*heldAction
	landings    *simplelru.LRU[string, landing] // by the write's URL
	recorded    int                             // the last request that the trace has
	saved       store.Session
	inbox       downloads.Inbox
}

// New makes a session, with no tab yet.
func (f *Factory) New(ctx context.Context, b *browser.Browser, config Config) (*Session, error) {
	s := &Session{
		approvals:   f.Gates.Approvals,
		store:       f.Store,
		trace:       f.Trace,
		vault:       f.Vault,
		home:        f.Home,
		tripped:     f.Tripped,
		refusedFile: f.Refused,
		config:      config,
		turn:        make(chan struct{}, 1),
		shown:       map[*browser.Tab]*snapshot.View{},
		announced:   map[int]bool{},
		ruledLinks:  map[string]ruledLink{},
	}
	s.landings, _ = simplelru.NewLRU[string, landing](maxLandings, nil) // it fails only for a size below 1
	s.redactor = &s.secrets.Redactor
	s.inbox = downloads.Inbox{Quarantine: s.quarantine, Redactor: s.redactor, Source: files.Source(s.Owner())}
	if config.Task != nil {
		s.inbox.Terms = config.Task.Downloads
	}
	if err := s.learnSecrets(); err != nil {
		return nil, err
	}
	s.hasWindow, s.config.Scope.SigningIn = config.Window || b.Attached, false
	s.signInStorage.Store(&config.Storage)
	for _, account := range config.Accounts {
		s.accounts.claimed.Store(account, true)
	}
	quarantine, err := s.quarantine()
	if err != nil {
		return nil, err
	}
	s.gate, err = f.Gates.Open(s.gateConfig(!b.Attached))
	if err != nil {
		return nil, err
	}
	options := browser.ContextOptions{Proxy: s.gate.Proxy().URL(), Intercept: s.intercept, Emulation: config.Emulation}
	options.Downloads = browser.DownloadOptions{Folder: quarantine.Incoming(), MaxSize: quarantine.MaxSize()}
	options.ForPerson = config.ForPerson
	options.Met, options.Challenged = s.secrets.RecordCredential, s.answerChallenge
	s.httpAuth = &httpauth.Answerer{Vault: f.Vault, Tenant: config.Tenant, Attempts: &f.passwords}
	options.SecretsIn, options.SecretsKnown = s.redactor.Pieces, s.redactor.Known
	if faults.Off("proxy") {
		options.Proxy = "direct://"
	}
	options.ProxyUser, options.ProxyPassword = s.gate.Proxy().Credentials()
	s.context, err = b.NewContext(ctx, options)
	if err != nil {
		return nil, errors.Join(err, s.gate.Close())
	}
	s.live = live.View{Session: s.Name(), Browser: s.context, Redactor: s.redactor, Handoff: s.handoffID}
	if err := s.inherit(ctx); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	if config.Video != nil && config.Video.Session == config.Name {
		s.startCamera(config.Video)
	}
	s.config.Video = nil // the camera lets go of it when it is stopped
	return s, nil
}

// Close discards the session's tabs and cookies. Whatever it holds is never sent.
func (s *Session) Close(ctx context.Context) error {
	s.camera.stop()
	err := s.gate.Close()
	s.roll(ctx, nil, false) // a page may have renewed a token since the last step
	return errors.Join(err, s.context.Close(ctx), s.attached.remove())
}

// Name is the session's name.
func (s *Session) Name() string { return s.config.Name }

// Tenant is whose the session is.
func (s *Session) Tenant() string { return s.config.Tenant }

// Run is the id of the run that the session carries out, or "".
func (s *Session) Run() string {
	if s.config.Task == nil {
		return ""
	}
	return s.config.Task.Run
}

// HasWindow reports whether a person may be looking at it.
func (s *Session) HasWindow() bool { return s.hasWindow }

// Scope is what the session may do.
func (s *Session) Scope() policy.Scope { return s.gate.Scope() }

// Redactor knows the secrets that this session may meet.
func (s *Session) Redactor() *redact.Redactor { return s.redactor }

// Err says why the session's browser is gone, or is nil.
func (s *Session) Err() error { return s.context.Err() }

// URLs lists the addresses of the open tabs, redacted.
func (s *Session) URLs() (urls []string) {
	for _, tab := range s.context.Tabs() {
		urls = append(urls, s.redactor.Text(tab.URL()))
	}
	return urls
}

// Successor is the configuration of a session that takes this one's place, with its limits, device and cookies.
func (s *Session) Successor(ctx context.Context) (Config, error) {
	if err := s.CheckUnmocked(); err != nil {
		return Config{}, err
	}
	config := s.config
	config.Scope, config.Emulation, config.Accounts = s.Scope(), s.context.Emulation(), s.Accounts()
	config.Storage = s.carriedStorage()
	config.Video = s.camera.current()
	config.Lease, config.Patience, config.ApprovedBeforehand = nil, Patience{}, false
	var err error
	config.Cookies, err = s.context.Cookies(ctx)
	return config, err
}

// Saved is what a session keeps in the store's scope column.
type Saved struct {
	policy.Scope
	Accounts task.Accounts `json:"account,omitempty"` // the saved logins that it uses, for a revocation to find
}

// save stores the session's limits and tabs when they have changed, so that a
// restart neither widens it nor loses a page in silence.
func (s *Session) save(ctx context.Context) error {
	scope, err := json.Marshal(Saved{Scope: s.Scope(), Accounts: s.Accounts()})
	if err != nil {
		return err
	}
	now := store.Session{Tenant: s.Tenant(), Name: s.Name(), Scope: scope, Tabs: s.URLs(), Run: s.Run()}
	if s.Err() != nil || string(now.Scope) == string(s.saved.Scope) && slices.Equal(now.Tabs, s.saved.Tabs) {
		return nil
	}
	if err := s.store.SaveSession(ctx, now); err != nil {
		return err
	}
	s.saved = now
	return nil
}

func (s *Session) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return op.Failed(op.CodeBusy, "session %s was busy with another command until time ran out",
			op.Quote(s.Name())).
			WithHint("Wait for that one, or use another --session")
	}
}

func (s *Session) endTurn() { <-s.turn }
