package mcp

import (
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"belay/internal/op"
	"belay/internal/platform/accept"
)

// Path is where Streamable HTTP is served.
const Path = "/mcp"

// idleTimeout ends the connection of a client that has left without saying so.
const idleTimeout = 30 * time.Minute

// Listen opens a port, or an address and port, of loopback and of nothing else.
func Listen(address string) (net.Listener, error) {
	spelled := address
	if port := strings.TrimPrefix(strings.TrimPrefix(address, "localhost:"), ":"); !strings.Contains(port, ":") {
		spelled = "127.0.0.1:" + port
	}
	parsed, err := netip.ParseAddrPort(spelled)
	if err != nil || !parsed.Addr().IsLoopback() {
		return nil, op.Invalid("bad_argument", "--http %s is not a port of loopback", op.Quote(address)).
			WithHint("Write it as 8931 or 127.0.0.1:8931")
	}
	listener, err := net.Listen("tcp", parsed.String())
	if err != nil {
		return nil, op.Failed("no_port", "%s cannot be served: %v", parsed, err).
			WithHint("Choose another port, or 0 for a free one")
	}
	return listener, nil
}

// ServeHTTP serves the clients that present token, until ctx ends.
func ServeHTTP(ctx context.Context, config Config, listener net.Listener, token string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := newServer(ctx, config)
	streams := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.protocol },
		&sdk.StreamableHTTPOptions{SessionTimeout: idleTimeout})
	address := listener.Addr().(*net.TCPAddr)
	hosts := []string{address.String(), "localhost:" + strconv.Itoa(address.Port)}
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if status, why := refusal(r, hosts, token); status != 0 {
				if status == http.StatusUnauthorized {
					w.Header().Set("WWW-Authenticate", "Bearer")
				}
				http.Error(w, why, status)
				return
			}
			if refuseSessionless(w, r) {
				return
			}
			if r.Method == http.MethodDelete { // the SDK would wait for its calls
				s.interrupt(r.Header.Get("Mcp-Session-Id"))
			}
			streams.ServeHTTP(w, r)
		}),
	}
	context.AfterFunc(ctx, func() { web.Close() })
	err := web.Serve(accept.Retrying(listener))
	cancel()
	for client := range s.protocol.Sessions() {
		client.Close()
	}
	s.closing.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

// refusal keeps out web pages, by a rebound name or from another origin, and whoever lacks the token.
func refusal(r *http.Request, hosts []string, token string) (status int, why string) {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	switch origins := r.Header.Values("Origin"); {
	case !slices.Contains(hosts, strings.ToLower(r.Host)):
		return http.StatusForbidden, "Host must be " + hosts[0]
	case len(origins) > 0 && !slices.Equal(origins, []string{"http://" + r.Host}):
		return http.StatusForbidden, "web pages may not call this server"
	case token == "" || !strings.EqualFold(scheme, "Bearer") ||
		subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
		return http.StatusUnauthorized, "send the token of belay mcp as Authorization: Bearer TOKEN"
	case r.URL.Path != Path:
		return http.StatusNotFound, "MCP is served at " + Path
	}
	return 0, ""
}

func (s *server) interrupt(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connections[id]; c != nil {
		c.end()
	}
}
