package gate

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belay/internal/guard/egress"
	"belay/internal/guard/freeze"
	"belay/internal/op"
	"belay/internal/platform/faults"
	"belay/internal/platform/wake"
	"belay/internal/rules/policy"
	"belay/internal/rules/redact"
	"belay/internal/state/store"
)

// Config is what one session's gate needs. Any hook may be nil. Hooks are
// called with no lock held, often while the session's own step is waiting.
type Config struct {
	Session, Tenant string
	Scope           policy.Scope // its Policy and Tenant are set by the gate
	Redactor        *redact.Redactor
	TerminateTLS    bool // the browser trusts Gates.Authority

	// In a task, Run is a run in the store. Attempt 0 means its current one.
	Run, Task, Key string
	Attempt        int
	Inputs         map[string]string // to show the approver what differs from them

	// Lease is set in a queued run. Once it is lost nothing is claimed, and no byte leaves.
	Lease *store.Lease

	// BeforeOnce is called just before a once write is sent, and stops it with an error.
	BeforeOnce func(ctx context.Context) error
	// BeforeGuarded is told of an approved or once write, just before it is claimed.
	BeforeGuarded func(ctx context.Context, w Leaving)
	// ShowsAbsent asks whether the site has had its time to list a write, and proves
	// that it was not committed. It is called when a once write that was answered is tried again.
	ShowsAbsent func(ctx context.Context, write string) (bool, error)
	// ReadPage reads a tab again. It is not ok while a navigation is held.
	ReadPage func(ctx context.Context, tab int) (url string, keyFields []op.Field, ok bool)
	// Misdirected names a stored secret that is in text and may not go to origin, and says where it may.
	Misdirected func(text, origin string) (name string, homes []string)
	// ClientCertificate reads the certificate that the policy names for an origin.
	ClientCertificate func(name, origin string) (*tls.Certificate, error)
	// Tripped is called once, on its own goroutine, after the tripwire has frozen the session.
	Tripped func(reason string)
}

// Leaving is a guarded write that is about to be sent.
type Leaving struct {
	Tab       int      // that of the page or the action which made it; 0 if neither is known
	Navigates bool     // its reply replaces that tab's page
	Values    []string // those of its fields
}

// maxGuardedSent is how many guarded writes are known by their bytes. The ledger knows older ones by their content.
const maxGuardedSent = 1000

// Gate guards one session. It is safe for concurrent use.
type Gate struct {
	gates   *Gates
	config  Config
	owner   store.Owner
	proxy   *egress.Proxy
	ctx     context.Context // ends when the gate closes
	cancel  context.CancelFunc
	scope   atomic.Pointer[policy.Scope]
	tripped atomic.Bool

	heldBytes atomic.Int64 // of the bodies that wait for a person

	opened  time.Time
	traffic traffic
	names   names

	onceTurn chan struct{} // held from a once write's question to the site until its claim
	claiming sync.Mutex    // makes one step of the last checks and the claim

	mu          sync.Mutex
	step        *Step // under way
	lastStep    *Step // the latest that acted
	cover       *cover
	events      []event
	eventsTold  int // how many came before events, and have been reported
	inflight    []*inflightWrite
	redirected  []*inflightWrite           // those answered 307 or 308 and not yet sent on, oldest first
	readers     []<-chan struct{}          // each closed when a read helper ends
	guardedSent *lru.Cache[string, string] // ledger ids, by the exact bytes sent
	unrecorded  []store.Write              // unknown, though the ledger could not be told
	sightings   map[string]int             // of writes outside steps, by shape
	draft       map[string]string          // the value last sent for each field
	robots      *lru.Cache[policy.Origin, robotsFile]
}

// Open starts a session's gate and its proxy.
func (gs *Gates) Open(config Config) (*Gate, error) {
	if config.Run != "" && config.Attempt == 0 {
		run, err := gs.Store.Run(context.Background(), config.Tenant, config.Run)
		if err != nil {
			return nil, err
		}
		config.Attempt = run.Attempt
	}
	g := &Gate{
		gates:     gs,
		config:    config,
		opened:    time.Now(),
		owner:     store.Owner{Tenant: config.Tenant, Session: config.Session, Run: config.Run},
		sightings: map[string]int{},
		draft:     map[string]string{},
		onceTurn:  make(chan struct{}, 1),
	}
	g.guardedSent, _ = lru.New[string, string](maxGuardedSent) // it fails only for a size below 1
	g.robots, _ = lru.New[policy.Origin, robotsFile](maxRobotsFiles)
	config.Scope.Tenant = config.Tenant
	g.scope.Store(&config.Scope)
	proxy := egress.Config{
		Judge: g.judgeDestination, JudgeSender: g.judgeSender, JudgeAddress: g.judgeAddress, Blocked: g.proxyBlocked,
		OwnPorts: gs.OwnPorts, ExtraRoots: gs.extraRoots(), Upstream: gs.Upstream, Fence: config.Lease.Err,
		TLS: g.tlsTerms,
	}
	if config.TerminateTLS {
		proxy.Authority = gs.Authority
	}
	g.ctx, g.cancel = context.WithCancel(store.Under(context.Background(), config.Lease))
	var err error
	g.proxy, err = egress.Start(proxy)
	if err != nil {
		g.cancel()
		return nil, err
	}
	return g, nil
}

// Proxy is the session's proxy: its address, its credentials and its faults.
func (g *Gate) Proxy() *egress.Proxy { return g.proxy }

// Close aborts what is held and ends every connection. Writes in flight are in
// the ledger as unknown when it returns. Approvals stay, as grants for the same
// content; Approvals.Forget and Approvals.WithdrawAll end them.
func (g *Gate) Close() error {
	g.cancel()
	g.dropHolds()
	g.claiming.Lock() // no claim is half made after this
	g.mu.Lock()
	inflight := slices.Clone(g.inflight)
	g.mu.Unlock()
	g.claiming.Unlock()
	err := g.proxy.Close()
	for _, f := range inflight {
		if f.ticket != nil && wake.Closed(f.ticket.Done()) {
			f.recordTicket()
		} else {
			f.recordOutcome(store.Outcome{State: store.Unknown, Detail: "the session ended before the reply"})
		}
	}
	return err
}

// Scope is what the session may do now, under the policy in force.
func (g *Gate) Scope() policy.Scope {
	scope := *g.scope.Load()
	scope.Policy = g.gates.Policy()
	return scope
}

func (g *Gate) changeScope(change func(policy.Scope) policy.Scope) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.scope.Store(new(change(g.Scope())))
}

// Narrow adds limits, and cuts the connections that they rule out. Nothing widens them again.
func (g *Gate) Narrow(allow, assets policy.Patterns, readOnly bool) {
	g.changeScope(func(s policy.Scope) policy.Scope { return s.Narrow(allow, assets, readOnly) })
	g.proxy.Rejudge()
}

// Opened records that the session was told to open a URL or origin, if it may.
func (g *Gate) Opened(url string) {
	g.changeScope(func(s policy.Scope) policy.Scope {
		s, _ = s.Open(url)
		return s
	})
}

// SigningIn opens or shuts the task's login origins.
func (g *Gate) SigningIn(open bool) {
	g.changeScope(func(s policy.Scope) policy.Scope {
		s.SigningIn = open
		return s
	})
	if !open {
		g.proxy.Rejudge()
	}
}

// CheckOpen says why a URL may not be opened, or records it as Opened.
func (g *Gate) CheckOpen(url string) error {
	d := g.Scope().Reach(policy.Hop{URL: url, Via: policy.ByOpen})
	if d.Allowed {
		if err := g.checkSecrets(&Request{URL: url}); err != nil {
			return err
		}
		g.Opened(url)
	}
	if d.Allowed && d.Robots {
		d = g.askRobots(url, d)
	}
	if d.Allowed || faults.Off("reach") {
		return nil
	}
	g.tell(event{decision: g.reachDecision("open", url, d)})
	return g.redactError(op.AsError(d.Err()))
}

func (g *Gate) checkFrozen(origin policy.Origin) error {
	freezes, err := g.gates.Freezes.Binding(context.Background())
	if err != nil {
		return ledgerUnavailable("the write", err)
	}
	return freeze.Check(freezes, g.owner, origin)
}

func (g *Gate) redact(text string) string { return g.config.Redactor.Text(text) }

func (g *Gate) redactError(e *op.Error) *op.Error {
	return &op.Error{Status: e.Status, Code: e.Code, Message: g.redact(e.Message), Hint: g.redact(e.Hint)}
}
