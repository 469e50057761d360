package testbed

import (
	"net"
	"net/http"
	"net/http/httptest"
)

// Closable is httptest.NewUnstartedServer for a site that a test takes down:
// no other test's site can then answer for it.
func Closable(t T, handler http.Handler) *httptest.Server {
	t.Helper()
	listener, err := net.Listen("tcp", ReservePort(t).Addr())
	if err != nil {
		t.Fatal(err)
	}
	return &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: startLimit}}
}

// HangUp closes a site that a browser may still be using. It stops listening before it ends
// the connections, or a request that is never answered could get in between and hold it open.
func HangUp(site *httptest.Server) {
	_ = site.Config.Close() // it fails only if the listener is closed already
	site.Close()
}
