package lab

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belay/internal/op"
)

// maxFile bounds what is read of a file that the agent could have written.
const maxFile = 1 << 20

//go:embed fixture
var embedded embed.FS

// page is one of the fixture's pages, with the helper that the brief asks for.
type page struct{ name, path, title, helper string }

func pages() []page {
	return []page{
		{"picker", "/", "Browser Harness Fixture", "shipping"},
		{"canvas", "/canvas.html", "Browser Harness Fixture: Canvas", "shipping-canvas"},
	}
}

func fixtureFiles() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := embedded.ReadDir("fixture") // it is built in
	for _, entry := range entries {
		files[entry.Name()], _ = embedded.ReadFile("fixture/" + entry.Name())
	}
	return files
}

// Serve serves belay's own copy of the fixture, so that no edit changes the page. Port 0 becomes a free one.
func (l *Lab) Serve() (stop func(), err error) {
	listener, err := net.Listen("tcp", l.address())
	if err != nil {
		return nil, op.Failed("port_taken", "the fixture cannot be served: %v", err).
			WithHint("Free the port, or make a lab with another --port")
	}
	l.Port = listener.Addr().(*net.TCPAddr).Port
	files, _ := fs.Sub(embedded, "fixture")
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(files))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return func() { server.Close() }, nil
}

// fixtureChange says how the fixture, on disk or as served, differs from belay's own, or is nil.
func (l Lab) fixtureChange(ctx context.Context) error {
	files, folder := fixtureFiles(), os.DirFS(filepath.Join(l.Dir, "fixture"))
	entries, _ := fs.ReadDir(folder, ".") // a missing folder shows as its missing files
	for _, entry := range entries {
		if files[entry.Name()] == nil {
			return fmt.Errorf("%s was added", op.Quote("fixture/"+entry.Name()))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if data, err := readPlain(folder, name); err != nil || !bytes.Equal(data, files[name]) {
			return fmt.Errorf("fixture/%s has changed", name)
		}
		if data, err := l.fetch(ctx, name); err != nil || !bytes.Equal(data, files[name]) {
			return fmt.Errorf("%s serves another %s", l.Origin(), name)
		}
	}
	return nil
}

func (l Lab) fetch(ctx context.Context, name string) ([]byte, error) {
	if name == "index.html" {
		name = ""
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, l.Origin()+"/"+name, nil)
	if err != nil {
		return nil, err
	}
	client := http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Timeout: op.DefaultTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(io.LimitReader(response.Body, maxFile))
}

// readPlain reads a file of modest size, and never a link or a pipe.
func readPlain(folder fs.FS, name string) ([]byte, error) {
	info, err := fs.Lstat(folder, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFile {
		return nil, errors.New("it is not a plain file of modest size")
	}
	return fs.ReadFile(folder, name)
}
