// Package trace records what each command did, as a hash chain for each run,
// or for each session outside a run. It lists, shows, verifies and exports
// those chains, and keeps their screenshots, snapshots and bodies as files.
//
// It must never write text that has not been redacted, and never repair a
// chain that fails to verify. The chain shows damage and edits; someone who
// can rewrite the whole database can forge one, unless its head was kept elsewhere.
package trace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/state/store"
)

// Log is every tenant's traces. It is safe for concurrent use, and holds
// nothing back: a step can be read as soon as Record returns.
type Log struct {
	store *store.Store
	dir   string
}

// New returns the log whose steps are in db and whose artefacts are under dir, or in db too if that is shared.
func New(db *store.Store, dir string) *Log { return &Log{store: db, dir: dir} }

// ID names one trace.
type ID struct {
	Tenant string `json:"tenant"`
	Name   string `json:"name"` // a run's id, or "session:NAME"
}

// For is the trace of run or, if that is empty, of session.
func For(tenant, session, run string) ID {
	if run != "" {
		return ID{tenant, run}
	}
	return ID{tenant, sessionPrefix + session}
}

const sessionPrefix = "session:"

// SessionOf gives the session that a trace's name stands for. It reports false for a run's trace.
func SessionOf(name string) (session string, ok bool) { return strings.CutPrefix(name, sessionPrefix) }

// Record redacts step and appends it to a trace.
func (l *Log) Record(ctx context.Context, id ID, step Step, redact func(string) string) error {
	step = step.redacted(redact)
	if step.Time.IsZero() {
		step.Time = time.Now()
	}
	step.Time = step.Time.UTC().Truncate(time.Millisecond)
	// The step of a call that timed out matters most.
	ctx = context.WithoutCancel(ctx)
	return l.store.AppendStep(ctx, id.Tenant, id.Name, func(seq int, previous string) (store.Step, error) {
		step.Seq = seq
		body, err := json.Marshal(step)
		return store.Step{Seq: seq, Body: string(body), Hash: linkHash(id, seq, previous, body)}, err
	})
}

// linkHash covers the trace's name too, so that steps cannot move between traces.
func linkHash(id ID, seq int, previous string, body []byte) string {
	return digest(append(fmt.Appendf(nil, "%q %q %d %q\n", id.Tenant, id.Name, seq, previous), body...))
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Summary is one line of a list of traces.
type Summary struct {
	Name    string    `json:"name"`
	Steps   int       `json:"steps"`
	Head    string    `json:"head"`
	Updated time.Time `json:"updated"`
}

// List returns up to limit of a tenant's traces, the most recently extended first.
func (l *Log) List(ctx context.Context, tenant string, limit int) ([]Summary, error) {
	chains, err := l.store.Chains(ctx, tenant, limit)
	summaries := make([]Summary, len(chains))
	for i, c := range chains {
		summaries[i] = Summary{Name: c.Name, Steps: c.Length, Head: c.Head, Updated: c.Updated}
	}
	return summaries, err
}

// Steps returns a trace's steps once its chain has been verified. If the chain
// is broken, it returns the steps before the break, with the error.
func (l *Log) Steps(ctx context.Context, id ID) ([]Step, error) {
	doc, err := l.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return doc.verifyChain()
}

// Verify checks a trace's chain and its artefacts.
func (l *Log) Verify(ctx context.Context, id ID) (Summary, error) {
	doc, err := l.loadWhole(ctx, id)
	return Summary{Name: id.Name, Steps: doc.Length, Head: doc.Head, Updated: doc.Updated}, err
}

// Prune drops the traces last extended before a time, with their artefacts,
// and returns how many. The ledger and receipts stay.
func (l *Log) Prune(ctx context.Context, before time.Time) (int, error) {
	dropped, err := l.store.Prune(ctx, before)
	for _, c := range dropped {
		err = errors.Join(err, l.dropArtefacts(ctx, ID{c.Tenant, c.Name}))
	}
	return len(dropped), err
}

func (l *Log) load(ctx context.Context, id ID) (document, error) {
	chain, steps, err := l.store.Steps(ctx, id.Tenant, id.Name)
	if errors.Is(err, store.ErrNotFound) {
		return document{}, op.Failed("no_trace", "there is no trace %s", op.Quote(id.Name)).
			WithHint("List them with: belay trace")
	}
	doc := document{Format: Format, ID: id, Length: chain.Length, Head: chain.Head, Updated: chain.Updated}
	for _, step := range steps {
		doc.Links = append(doc.Links, link{Hash: step.Hash, Step: json.RawMessage(step.Body)})
	}
	return doc, err
}

// loadWhole loads and verifies a trace with its artefacts.
func (l *Log) loadWhole(ctx context.Context, id ID) (document, error) {
	doc, err := l.load(ctx, id)
	if err != nil {
		return doc, err
	}
	steps, err := doc.verifyChain()
	if err != nil {
		return doc, err
	}
	doc.Artefacts = map[string][]byte{}
	for _, step := range steps {
		for _, a := range step.Artefacts {
			doc.Artefacts[a.Hash], err = l.Artefact(id, a)
			if err != nil {
				return doc, err
			}
		}
	}
	return doc, nil
}

func damaged(id ID, format string, args ...any) error {
	return op.Failed("trace_damaged", "trace %s is damaged or was altered: %s", op.Quote(id.Name),
		fmt.Sprintf(format, args...)).
		WithHint("It has been left as it is. Use a backup or an earlier export; the ledger still says what was sent")
}
