package httpapi

import (
	"crypto/sha256"
	"maps"
	"sync"

	"golang.org/x/time/rate"

	"belay/internal/op"
)

const (
	// DefaultRate is how many requests a second a token may make.
	DefaultRate = 50
	// burstSeconds is how many seconds' worth of requests may come at once.
	burstSeconds = 4

	callsPerToken   = 256
	streamsPerToken = 16
	maxStreams      = 1024
	// A body over smallBody counts against these until its call ends, as it is held several times over.
	smallBody     = 64 << 10
	bytesPerToken = 64 << 20
	maxBytes      = 256 << 20
	// maxTracked bounds the memory that strangers can take.
	maxTracked = 20_000
)

type limits struct {
	tokens   *limiter
	streams  *limiter // by token
	bytes    *limiter // by token
	visitors *limiter // by address: the console and the document
	guesses  *limiter // by address: bad tokens
}

func newLimits(perSecond int) *limits {
	return &limits{
		tokens: &limiter{
			rate:  rate.Limit(perSecond),
			burst: burstSeconds * perSecond,
			each:  callsPerToken,
			what:  "requests have come with this token",
		},
		streams: &limiter{rate: rate.Inf, each: streamsPerToken, all: maxStreams, what: "streams are open"},
		bytes:   &limiter{rate: rate.Inf, each: bytesPerToken, all: maxBytes, what: "large requests are under way"},
		visitors: &limiter{
			rate:  rate.Limit(perSecond),
			burst: 2 * burstSeconds * perSecond,
			each:  64,
			all:   maxStreams,
			what:  "requests have come from this address",
		},
		guesses: &limiter{rate: rate.Limit(perSecond) / 5, burst: perSecond},
	}
}

// limiter bounds how often, and how many at once. It keeps only hashes, as a key may be a token.
type limiter struct {
	rate      rate.Limit
	burst     int
	each, all int // at once; all is no bound if it is 0
	what      string

	mu       sync.Mutex
	accounts map[[sha256.Size]byte]*account
	open     int
}

type account struct {
	*rate.Limiter
	open int
}

func errFlood(what string) error {
	return op.Failed("too_many_requests", "too many %s, so nothing was done", what).
		WithHint("Wait a moment, and try again")
}

func (l *limiter) accountOf(key string) *account {
	hash := sha256.Sum256([]byte(key))
	if l.accounts == nil {
		l.accounts = map[[sha256.Size]byte]*account{}
	}
	if l.accounts[hash] == nil {
		if len(l.accounts) >= maxTracked {
			maps.DeleteFunc(l.accounts, func(_ [sha256.Size]byte, a *account) bool { return a.open == 0 })
		}
		l.accounts[hash] = &account{Limiter: rate.NewLimiter(l.rate, l.burst)}
	}
	return l.accounts[hash]
}

// enter admits one request, which calls done when it ends.
func (l *limiter) enter(key string) (done func(), err error) { return l.take(key, 1) }

func (l *limiter) take(key string, amount int) (done func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accountOf(key)
	if a.open+amount > l.each || l.all > 0 && l.open+amount > l.all || !a.Allow() {
		return nil, errFlood(l.what)
	}
	a.open, l.open = a.open+amount, l.open+amount
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		a.open, l.open = a.open-amount, l.open-amount
	}, nil
}

func (l *limiter) charge(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accountOf(key).Allow()
}

func (l *limiter) find(key string) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.accounts[sha256.Sum256([]byte(key))]
}

func (l *limiter) knows(key string) bool { return l.find(key) != nil }

func (l *limiter) spent(key string) bool {
	a := l.find(key)
	return a != nil && a.Tokens() < 1
}

func (l *limiter) forget(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.accounts, sha256.Sum256([]byte(key)))
}
