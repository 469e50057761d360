// Package accept keeps a listener alive through faults that pass, such as a process that is out of file descriptors.
// It must never hide that a listener has been closed.
package accept

import (
	"errors"
	"log/slog"
	"net"
	"time"
)

const (
	firstPause = 5 * time.Millisecond
	maxPause   = 200 * time.Millisecond
)

// Retrying returns a listener whose Accept fails only once it is closed.
func Retrying(listener net.Listener) net.Listener { return retrying{listener} }

type retrying struct{ net.Listener }

func (l retrying) Accept() (net.Conn, error) {
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		conn, err := l.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		if pause == firstPause {
			slog.Warn("a connection cannot be accepted just now", "address", l.Addr(), "error", err)
		}
		time.Sleep(pause)
	}
}
