// Package wake has the ways in which one goroutine waits for another, or for the clock.
// It must never start a goroutine, nor carry a value: whoever wakes looks again.
package wake

import (
	"context"
	"iter"
	"sync"
	"time"
)

// Signal wakes all who wait for it. The zero Signal is ready for use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Next is closed by the next Notify. Take it before looking at what it guards, or a change can be missed.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify never blocks.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

// Closed reports whether a channel that is only ever closed has been.
func Closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Every yields after each period until ctx ends. Periods that pass during a slow turn count as one.
func Every(ctx context.Context, period time.Duration) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case now := <-ticker.C:
				if !yield(now) {
					return
				}
			}
		}
	}
}
