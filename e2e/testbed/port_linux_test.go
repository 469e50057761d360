package testbed

import (
	"errors"
	"net"
	"net/http"
	"syscall"
	"testing"
)

// Unreserved, about 50 of these listeners would get a closed site's port.
func TestAClosedSitesPortGoesToNobodyElse(t *testing.T) {
	closed := map[string]bool{}
	for range 200 {
		site := Closable(t, http.NotFoundHandler())
		site.Start()
		site.Close()
		closed[site.Listener.Addr().String()] = true
	}
	for range 2000 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
		if closed[listener.Addr().String()] {
			t.Fatalf("%s was given out again", listener.Addr())
		}
	}
	for address := range closed {
		if _, err := net.Dial("tcp", address); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("connecting to %s gave %v", address, err)
		}
	}
}
