package gate

import (
	"fmt"
	"slices"
	"sync"

	"belay/internal/op"
	"belay/internal/rules/operation"
	"belay/internal/rules/policy"
)

const (
	// maxNames is how many ids a session remembers the names of. Any later one stays unknown.
	maxNames = 100_000
	// maxNameBytes bounds an id with its kind and name.
	maxNameBytes = 500
)

// names is what the site has called its ids, in its own replies to this session.
type names struct {
	mu    sync.Mutex
	known map[kindAndID][]string // the first two that differ
}

type kindAndID struct{ kind, id string }

func (n *names) add(kind string, named []policy.Named) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.known == nil {
		n.known = map[kindAndID][]string{}
	}
	for _, item := range named {
		key, name := kindAndID{kind, item.ID}, op.Clip(item.Name, maxNameBytes)
		known := n.known[key]
		fits := len(known) == 1 || len(known) == 0 && len(n.known) < maxNames && len(kind+item.ID) <= maxNameBytes
		if fits && !slices.Contains(known, name) {
			n.known[key] = append(known, name)
		}
	}
}

// lookUp is an expr.Namer.
func (n *names) lookUp(kind, id string) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	known, what := n.known[kindAndID{kind, id}], op.Token(kind)+" "+op.Token(op.Clip(id, 80))
	switch len(known) {
	case 0:
		return "", fmt.Errorf("the site has not told this run the name of %s", what)
	case 1:
		return known[0], nil
	}
	return "", fmt.Errorf("the site has called %s both %s and %s", what, brief(known[0]), brief(known[1]))
}

// LearnNames notes the options of a select that the site has served, under that select's name.
func (g *Gate) LearnNames(kind string, options []policy.Named) { g.names.add(kind, options) }

func (g *Gate) nameSources() policy.NameSources {
	if task := g.scope.Load().Task; task != nil {
		return task.Names
	}
	return nil
}

// givesNames reports whether the task's names need a request's reply.
func (g *Gate) givesNames(r *Request, ruling policy.Ruling) bool {
	for _, source := range g.nameSources() {
		for _, o := range ruling.Call.Operations {
			if source.Matches(r.Method, r.URL, o) {
				return true
			}
		}
	}
	return false
}

// learnFromReply notes the names in a reply, which has an outcome for each operation.
func (g *Gate) learnFromReply(r *Request, ruling policy.Ruling, outcomes []operation.Outcome) {
	for _, source := range g.nameSources() {
		for i, o := range ruling.Call.Operations {
			if source.Matches(r.Method, r.URL, o) {
				g.names.add(source.Kind, source.Read(outcomes[i].JSON))
			}
		}
	}
}
