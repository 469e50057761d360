package gate

import (
	"cmp"
	"slices"
	"time"

	"belay/internal/op"
	"belay/internal/state/trace"
)

// maxEvents bounds what a busy page can make us keep between two reports.
const maxEvents = 2000

// event is something that the next report must tell.
type event struct {
	step       *Step // the step whose status it bears on, if any
	decision   *trace.Decision
	held       *hold
	denial     *op.Error
	denied     *write
	blocked    string // an origin; denial says why
	outcome    *inflightWrite
	siteChange string
	note       string
}

// Step is one command's view of the gate. A session has one at a time.
type Step struct {
	gate    *Gate
	action  Action
	changed chan struct{}

	// The gate's lock guards these.
	approval  string   // the approval of its control, which covers its writes
	navigated []string // the origins to which it let a tab go
	reported  int      // how many events the gate had ever had at its last report
	outer     *Step    // the step that was under way when it began
	ended     bool
	endedAt   time.Time
	wrote     bool // it has caused a write
	deciding  int  // its writes that are not yet sent, held or refused

	guardedWrites []*inflightWrite // those that left from its beginning until the next action
}

// Begin starts a step. Requests from now until End count as caused by it.
func (g *Gate) Begin(action Action) *Step {
	s := &Step{gate: g, action: action, changed: make(chan struct{}, 1)}
	g.mu.Lock()
	defer g.mu.Unlock()
	s.outer, g.step = g.step, s
	if g.cover != nil && g.cover.covers(action) {
		s.approval, g.cover = g.cover.approval, nil
	}
	if last := g.lastStep; last != nil && action.Verb == "dialog" {
		// Answering a confirm finishes the action that raised it.
		s.action.Control, s.action.KeyFields, s.approval = last.action.Control, last.action.KeyFields, last.approval
		s.action.Risk = cmp.Or(action.Risk, last.action.Risk)
	}
	if last := g.lastStep; last != nil && len(action.Selection) == 0 && last.action.PageURL == action.PageURL &&
		hasWord(last.action.Control.Name, deletes) {
		s.action.Selection = last.action.Selection // it confirms the deletion that the last one asked for
	}
	if !action.looks() && !action.Aside && !s.nested() {
		g.lastStep = s
	}
	return s
}

// Changed receives after something has happened that Report would tell.
func (s *Step) Changed() <-chan struct{} { return s.changed }

// End finishes the step. Its writes that are still in flight become unknown
// until their replies come. What its last Report did not tell goes to the next.
func (s *Step) End() {
	g := s.gate
	g.mu.Lock()
	if s.ended {
		g.mu.Unlock()
		return
	}
	s.ended, s.endedAt = true, time.Now()
	for g.step != nil && g.step.ended {
		g.step = g.step.outer
	}
	if !s.nested() {
		told := max(0, s.reported-g.eventsTold)
		g.events, g.eventsTold = slices.Delete(g.events, 0, told), g.eventsTold+told
	}
	inflight := slices.Clone(g.inflight)
	g.mu.Unlock()
	for _, f := range inflight {
		if f.step == s {
			f.markUnknown("no reply came before the step ended")
		}
	}
}

// nested reports whether s runs inside another step, as a check of the site
// before a once write does. It then leaves the other's news alone.
func (s *Step) nested() bool { return s.outer != nil && !s.outer.ended }

// tell keeps an event for the next report.
func (g *Gate) tell(e event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tellLocked(e)
}

func (g *Gate) tellLocked(e event) {
	sameHold := func(told event) bool { return told.held == e.held }
	if len(g.events) < maxEvents || e.step != nil || e.held != nil && !slices.ContainsFunc(g.events, sameHold) {
		g.events = append(g.events, e)
	}
	g.wakeLocked()
}

func (g *Gate) wakeLocked() {
	for s := g.step; s != nil; s = s.outer {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	}
}

func (g *Gate) lastActed() *Step {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lastStep
}

// acting returns the step that answers for a request, unless there is none or it only looks.
// A check that belay makes meanwhile answers only for its own tab's.
func (g *Gate) acting(r *Request) *Step {
	g.mu.Lock()
	defer g.mu.Unlock()
	step := g.step
	for step != nil && (step.ended || step.action.Aside && !r.Aside) {
		step = step.outer
	}
	if step == nil || step.action.looks() {
		return nil
	}
	return step
}
