package miniwob

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"belay/internal/op"
)

// pageTimeout bounds each wait for the page: to load and start, or to give its result.
const pageTimeout = time.Minute

// Episode is one attempt at one problem.
type Episode struct {
	Task      string  `json:"task"`
	Seed      int     `json:"seed"`
	Repeat    int     `json:"repeat"`
	Utterance string  `json:"utterance"`
	Done      bool    `json:"done"`   // the page ended the episode
	Reward    float64 `json:"reward"` // with no discount for time
	MS        int64   `json:"ms"`     // the driver's
	// Driver is how the driver failed, if it did. The page alone decides the reward.
	Driver string `json:"driver_error,omitempty"`
	// Error is why the episode could not be run or judged. It is then neither a pass nor a failure.
	Error string `json:"error,omitempty"`
}

// message is what the referee's script says.
type message struct {
	Utterance string  `json:"utterance"`
	Done      bool    `json:"done"`
	Reward    float64 `json:"reward"`
	Error     string  `json:"error"`
}

// play runs an episode in a session of its own, and fills in its result.
func (b *bench) play(ctx context.Context, session string, e *Episode) error {
	defer b.do(context.WithoutCancel(ctx), session, "close", nil, 0)
	page, err := b.begin(ctx, session, e)
	if page != nil {
		defer page.CloseNow() //nolint:errcheck // the page may have gone
	}
	if err != nil {
		return fmt.Errorf("the episode did not start: %w", err)
	}

	began := time.Now()
	err = b.drive(ctx, session, e)
	e.MS = time.Since(began).Milliseconds()
	if err != nil {
		e.Driver = op.Clip(err.Error(), 400)
	}

	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	// A page that ended its episode has said so already, and may have been closed since.
	_ = wsjson.Write(ctx, page, map[string]bool{"stop": true})
	var result message
	if err := wsjson.Read(ctx, page, &result); ctx.Err() != nil {
		return errors.New("the page gave no result")
	} else if err != nil { // the driver left the page, and so gave up
		return nil
	}
	e.Done = result.Done
	if e.Done {
		e.Reward = result.Reward
	}
	return nil
}

// begin opens the task's page, has it make the seed's problem, and takes the utterance.
func (b *bench) begin(ctx context.Context, session string, e *Episode) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	address, await := b.site.expect(e.Task)
	err := b.do(ctx, session, "open", op.Args{"url": address, "allow": []string{b.site.origin}}, pageTimeout).Err()
	if err != nil {
		return nil, err
	}
	page, err := await(ctx)
	if err != nil {
		return nil, err
	}
	if err := wsjson.Write(ctx, page, map[string]any{"seed": e.Seed, "limit_ms": b.Limit.Milliseconds()}); err != nil {
		return page, err
	}
	var said message
	if err := wsjson.Read(ctx, page, &said); err != nil {
		return page, err
	}
	e.Utterance = said.Utterance
	if e.Utterance == "" {
		return page, fmt.Errorf("the page gave no utterance: %s", op.Quote(said.Error))
	}
	// Otherwise the driver's first action would report the start of the episode as a change.
	return page, b.do(ctx, session, "snapshot", nil, pageTimeout).Err()
}
