package browser

import (
	"encoding/json"
	"testing"

	"belay/internal/browser/cdp"
)

// commandLog is a transport that only notes the methods sent to it.
type commandLog chan string

func (commandLog) Read() ([]byte, error) { return nil, cdp.ErrClosed }
func (commandLog) Close() error          { return nil }
func (l commandLog) Write(message []byte) error {
	var command struct{ Method string }
	err := json.Unmarshal(message, &command)
	l <- command.Method
	return err
}

func TestFramesAreMadeOnlyWhileSomeoneWatches(t *testing.T) {
	sent := make(commandLog, 10)
	c := &Context{browser: &Browser{conn: cdp.New(sent)}}
	defer c.browser.conn.Close()
	tab := &Tab{context: c, link: &link{context: c}}
	first, stopFirst := tab.Frames()
	tab.onScreencastFrame(&screencastFrame{Data: "old"})
	tab.onScreencastFrame(&screencastFrame{Data: "new"})
	second, stopSecond := tab.Frames()
	if a, b := <-first, <-second; a.JPEG != "new" || b.JPEG != "new" {
		t.Errorf("the viewers got %v and %v", a, b)
	}
	stopFirst()
	tab.Activate()
	stopSecond()
	for _, want := range []string{
		"startScreencast", "screencastFrameAck", "screencastFrameAck", "bringToFront", "stopScreencast",
	} {
		if got := <-sent; got != "Page."+want {
			t.Fatalf("sent %s, want %s", got, want)
		}
	}
}
