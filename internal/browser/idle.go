package browser

import "time"

const (
	// crowd is how many contexts a browser has before their memory matters more than a warm compile cache.
	crowd = 8
	// idleDelay is how long a tab is left alone before it is taken to be waiting for its agent.
	idleDelay = time.Second
)

// Rest says that a step on the tab is over. In a crowded browser, a tab that then
// stays idle gives back the memory of the pages that it has left.
func (t *Tab) Rest() {
	t.link.flush()
	b := t.context.browser
	b.mu.Lock()
	defer b.mu.Unlock()
	t.steps++
	if len(b.contexts) < crowd || t.collectedAt == t.main.loads {
		return
	}
	steps := t.steps
	time.AfterFunc(idleDelay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if t.steps == steps && t.obstacle() == nil && t.main.phase == idle {
			t.collectedAt = t.main.loads
			t.link.send("HeapProfiler.collectGarbage", nil)
		}
	})
}
