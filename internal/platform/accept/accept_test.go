package accept

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

type faulty struct {
	net.Listener
	faults []error
}

func (l *faulty) Accept() (net.Conn, error) {
	if len(l.faults) == 0 {
		return l.Listener.Accept()
	}
	fault := l.faults[0]
	l.faults = l.faults[1:]
	return nil, &net.OpError{Op: "accept", Err: fault}
}

func TestAcceptFailsOnlyOnceTheListenerIsClosed(t *testing.T) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := Retrying(&faulty{inner, []error{syscall.EMFILE, syscall.ENOBUFS, syscall.ENOMEM}})
	client, err := net.Dial("tcp", inner.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatalf("the connection that waited through the faults was lost: %v", err)
	}
	conn.Close()
	listener.Close()
	if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed listener gave %v", err)
	}
}
