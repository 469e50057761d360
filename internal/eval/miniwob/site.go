package miniwob

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"belay/internal/op"
)

//go:embed page/referee.js
var refereeScript string

// pagesFolder holds one page for each task kind. They load core and common from beside it.
const pagesFolder = "miniwob"

// openFolder finds the benchmark's html folder, in a checkout or as it is named.
func openFolder(folder string) (*os.Root, error) {
	for _, below := range []string{".", "html", "miniwob/html"} {
		html := filepath.Join(folder, below)
		if _, err := os.Stat(filepath.Join(html, "core", "core.js")); err == nil {
			return os.OpenRoot(html)
		}
	}
	return nil, op.Invalid("no_benchmark", "%s has no core/core.js, so it is not MiniWoB++", op.Quote(folder)).
		WithHint("Name a checkout of Farama-Foundation/miniwob-plusplus, or its miniwob/html")
}

// kindsIn lists the task kinds that have a page.
func kindsIn(files fs.FS) []string {
	pages, _ := fs.Glob(files, pagesFolder+"/*.html") // the pattern is well formed
	for i, page := range pages {
		pages[i] = strings.TrimSuffix(path.Base(page), ".html")
	}
	slices.Sort(pages)
	return pages
}

// site serves the benchmark, with the referee's script added to each task's page.
type site struct {
	origin string
	files  fs.FS
	server *http.Server
	// expected has a channel for each episode whose page has not called yet.
	expected sync.Map
}

func serve(files fs.FS) (*site, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &site{origin: "http://" + listener.Addr().String(), files: files}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /"+pagesFolder+"/{page}", s.page)
	mux.HandleFunc("GET /referee", s.admit)
	s.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go s.server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return s, nil
}

func (s *site) page(w http.ResponseWriter, r *http.Request) {
	name := path.Join(pagesFolder, r.PathValue("page"))
	page, err := fs.ReadFile(s.files, name)
	if err != nil || path.Ext(name) != ".html" {
		http.ServeFileFS(w, r, s.files, name)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(append(page, "<script>"+refereeScript+"</script>"...))
}

// admit takes one call for each episode, so loading its page again gives no second try.
// No command of belay's opens a WebSocket or reads one, so a driver can neither forge a reward nor hear it.
func (s *site) admit(w http.ResponseWriter, r *http.Request) {
	waiting, ok := s.expected.LoadAndDelete(r.FormValue("episode"))
	calls, _ := waiting.(chan *websocket.Conn)
	if !ok {
		http.Error(w, "no such episode", http.StatusGone)
		return
	}
	if conn, err := websocket.Accept(w, r, nil); err == nil {
		calls <- conn
	}
}

// expect gives the address of a new episode, and a function that waits for its page to call.
func (s *site) expect(kind string) (address string, await func(context.Context) (*websocket.Conn, error)) {
	id, calls := rand.Text(), make(chan *websocket.Conn, 1)
	s.expected.Store(id, calls)
	address = s.origin + "/" + pagesFolder + "/" + url.PathEscape(kind) + ".html?episode=" + id
	return address, func(ctx context.Context) (*websocket.Conn, error) {
		select {
		case conn := <-calls:
			return conn, nil
		case <-ctx.Done():
			return nil, errors.New("the page never called the referee")
		}
	}
}
