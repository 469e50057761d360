package testbed

import (
	"context"
	"strconv"
)

// Port is a loopback port that the system gives to nobody else until it is closed. A server that
// names it may listen there, stop and listen again, and meanwhile connections to it are refused.
type Port struct {
	Number  int
	release func() error
}

// ReservePort reserves a port for the length of a test.
func ReservePort(t T) Port {
	t.Helper()
	return Use(t, func(context.Context) (Port, error) { return reservePort() })
}

// Addr is host:port.
func (p Port) Addr() string { return "127.0.0.1:" + p.String() }

func (p Port) String() string { return strconv.Itoa(p.Number) }

// Close gives the port back.
func (p Port) Close() error { return p.release() }
