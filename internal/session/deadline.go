package session

import (
	"context"
	"errors"
	"sync"
	"time"
)

// maxCheckTime is how far belay's own check of the site before a once write may put a step's deadline back.
const maxCheckTime = 30 * time.Second

// stopwatch adds up the time spent on something that happens one at a time.
type stopwatch struct {
	mu    sync.Mutex
	total time.Duration
	since time.Time // zero while it stands still
}

func (w *stopwatch) start() (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	began := time.Now()
	w.since = began
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.total, w.since = w.total+time.Since(began), time.Time{}
	}
}

func (w *stopwatch) read() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.since.IsZero() {
		return w.total
	}
	return w.total + time.Since(w.since)
}

// pausingContext is a context whose deadline does not come closer while a stopwatch runs.
type pausingContext struct {
	context.Context
	deadline func() time.Time
	done     chan struct{}
	err      error // set before done is closed
}

// pauseFor leaves the time on watch, up to limit, out of parent's deadline. A caller that goes away still cancels it.
func pauseFor(parent context.Context, watch *stopwatch, limit time.Duration) (context.Context, context.CancelFunc) {
	deadline, limited := parent.Deadline()
	if !limited {
		return context.WithCancel(parent)
	}
	cancellable, cancel := context.WithCancel(context.WithoutCancel(parent))
	before := watch.read()
	c := &pausingContext{
		Context:  context.WithoutCancel(parent),
		deadline: func() time.Time { return deadline.Add(min(watch.read()-before, limit)) },
		done:     make(chan struct{}),
	}
	go func() {
		defer close(c.done)
		c.err = c.await(parent, cancellable)
	}()
	return c, cancel
}

func (c *pausingContext) await(parent, cancellable context.Context) error {
	select {
	case <-cancellable.Done():
		return context.Canceled
	case <-parent.Done():
		if !errors.Is(parent.Err(), context.DeadlineExceeded) {
			return parent.Err()
		}
	}
	for left := time.Until(c.deadline()); left > 0; left = time.Until(c.deadline()) {
		select {
		case <-cancellable.Done():
			return context.Canceled
		case <-time.After(left):
		}
	}
	return context.DeadlineExceeded
}

func (c *pausingContext) Deadline() (time.Time, bool) { return c.deadline(), true }
func (c *pausingContext) Done() <-chan struct{}       { return c.done }

func (c *pausingContext) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}
