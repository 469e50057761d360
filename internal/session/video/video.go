// Package video keeps a session's pictures, and has ffmpeg make a video of them.
// It must be given only pictures whose secrets are covered, and never touches a page.
package video

import (
	"bytes"
	"sync"
	"time"
)

const (
	// maxBytes bounds a recording's pictures. Those between commands may take only half.
	maxBytes = 64 << 20
	// A command's picture lasts long enough to be seen, and a wait for the agent is cut short.
	shortestStep, longestPause = 500 * time.Millisecond, 2 * time.Second
)

// Recording is a video under way. It is safe for concurrent use.
type Recording struct {
	Session string

	mu     sync.Mutex
	frames []frame
	size   int
	cut    bool
}

type frame struct {
	png    []byte
	at     time.Time
	isStep bool
}

// Add keeps a PNG, from the end of a command or from between two. It reports whether that was a new one.
func (r *Recording) Add(png []byte, at time.Time, isStep bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch last := len(r.frames) - 1; {
	case r.cut, last >= 0 && bytes.Equal(r.frames[last].png, png), !isStep && r.size > maxBytes/2:
		return false
	case r.size+len(png) > maxBytes:
		r.cut = true
		return false
	}
	r.frames, r.size = append(r.frames, frame{png, at, isStep}), r.size+len(png)
	return true
}

// durations says how long each frame is shown.
func durations(frames []frame) []time.Duration {
	list := make([]time.Duration, len(frames))
	for i, f := range frames {
		list[i] = longestPause
		if i+1 < len(frames) {
			list[i] = min(frames[i+1].at.Sub(f.at), longestPause)
		}
		if f.isStep {
			list[i] = max(list[i], shortestStep)
		}
	}
	return list
}
