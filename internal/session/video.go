package session

import (
	"context"
	"fmt"
	"sync"
	"time"

	"belay/internal/op"
	"belay/internal/platform/contain"
	"belay/internal/session/video"
)

// Between commands, a page is pictured often while it changes, and seldom while it does not.
const quickestFrame, slowestFrame = 200 * time.Millisecond, 2 * time.Second

// camera adds a session's pictures to a recording. It is safe for concurrent use.
type camera struct {
	mu        sync.Mutex
	recording *video.Recording // nil while it is off
	cancel    context.CancelFunc
}

func (c *camera) current() *video.Recording {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recording
}

func (c *camera) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recording != nil {
		c.recording = nil
		c.cancel()
	}
}

func (st *step) video(ctx context.Context) error {
	recording := st.camera.current()
	if st.args.String("which") == "stop" {
		return st.saveVideo(ctx, recording)
	}
	if st.args.Has("out") {
		return op.Invalid("bad_argument", "the file is named when the video is stopped").
			WithHint("Run belay video start, and later belay video stop --out FILE")
	}
	if recording != nil {
		return op.Failed("recording", "this session is being recorded already").WithHint("Run belay video stop")
	}
	if _, err := video.FindEncoder(); err != nil {
		return err
	}
	st.startCamera(&video.Recording{Session: st.Name()})
	st.result.Say("ok recording. Before belay close, save it with: belay video stop --out FILE.webm")
	return nil
}

func (st *step) saveVideo(ctx context.Context, recording *video.Recording) error {
	if recording == nil {
		return op.Failed("not_recording", "this session is not being recorded").WithHint("Run belay video start")
	}
	st.takeFrame(ctx, true)
	made, err := recording.Encode(ctx, st.args.Out())
	if err != nil {
		return err
	}
	st.camera.stop()
	st.result.File = &op.File{Path: st.args.Out(), Name: made.Name, Type: made.Type, Data: made.Data}
	st.result.Say(fmt.Sprintf("ok recorded %.1f s", made.Length.Seconds()))
	if made.Cut {
		st.result.Say("cut: the recording was full, so the video lacks its end")
	}
	return nil
}

// startCamera pictures the page between commands, until the camera is stopped.
func (s *Session) startCamera(recording *video.Recording) {
	ctx, cancel := context.WithCancel(context.Background())
	s.camera.mu.Lock()
	defer s.camera.mu.Unlock()
	s.camera.recording, s.camera.cancel = recording, cancel
	go contain.Run("recording a video", func() {
		for pause := quickestFrame; ; pause = min(2*pause, slowestFrame) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if s.takeFrameInTurn(ctx) {
				pause = quickestFrame / 2
			}
		}
	})
}

func (s *Session) takeFrameInTurn(ctx context.Context) bool {
	if s.takeTurn(ctx) != nil {
		return false
	}
	defer s.endTurn()
	return s.takeFrame(ctx, false)
}

// takeFrame needs the turn, and reports whether the picture was new. A page whose secrets cannot
// be found is left out, and so is one that a person has: what they type is no agent's to see.
func (s *Session) takeFrame(ctx context.Context, isStep bool) bool {
	recording := s.camera.current()
	if recording == nil || s.active == nil || s.tabIsBlocked(s.active.ID) || s.HandedOver(ctx) != nil {
		return false
	}
	png, err := s.active.SteadyScreenshot(ctx)
	return err == nil && recording.Add(png, time.Now(), isStep)
}
