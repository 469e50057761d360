package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
)

// The folders of Debian's manuals, which have very large real pages.
const (
	PythonDocs   = "/usr/share/doc/python3.11/html"
	PostgresDocs = "/usr/share/doc/postgresql-doc-15/html"
)

// The largest pages, as paths under Pages.URL.
const (
	PythonContents = "/python/contents.html"
	PythonOS       = "/python/library/os.html"
	PostgresIndex  = "/postgres/bookindex.html"
)

// Pages serves PythonDocs under /python/ and PostgresDocs under /postgres/.
type Pages struct{ *site }

// StartPages serves the manuals.
func StartPages(context.Context) (*Pages, error) {
	mux := http.NewServeMux()
	for prefix, dir := range map[string]string{"/python/": PythonDocs, "/postgres/": PostgresDocs} {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("%w; run scripts/install-testbeds pages", err)
		}
		mux.Handle(prefix, http.StripPrefix(prefix, http.FileServer(http.Dir(dir))))
	}
	s, err := serveSite(mux)
	if err != nil {
		return nil, err
	}
	return &Pages{s}, nil
}

// site is a server inside this process.
type site struct {
	URL string // the origin, with no slash at its end

	server *http.Server
	ended  chan error
}

func serveSite(handler http.Handler) (*site, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &site{
		URL:    "http://" + listener.Addr().String(),
		server: &http.Server{Handler: handler},
		ended:  make(chan error, 1),
	}
	go func() {
		defer close(s.ended)
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.ended <- err
		}
	}()
	return s, nil
}

// Close stops serving.
func (s *site) Close() error { return errors.Join(s.server.Close(), <-s.ended) }
