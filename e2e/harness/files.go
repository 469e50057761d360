package harness

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

//go:embed testdata/files
var filePages embed.FS

// PDF is the document that a FileSite serves.
const PDF = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n"

// FileSite serves downloads, and keeps what is uploaded.
type FileSite struct {
	*httptest.Server
	mu       sync.Mutex
	asked    map[string]int
	received map[string]string // by field/name
}

// NewFileSite serves until the test ends.
func NewFileSite(t *testing.T) *FileSite {
	site := &FileSite{asked: map[string]int{}, received: map[string]string{}}
	mux := http.NewServeMux()
	pages, _ := fs.Sub(filePages, "testdata/files") // the name is valid
	mux.Handle("/", http.FileServerFS(pages))
	mux.HandleFunc("/file/{name}", site.serveFile)
	mux.HandleFunc("POST /receive", func(w http.ResponseWriter, r *http.Request) {
		parts, _ := r.MultipartReader()
		site.mu.Lock()
		defer site.mu.Unlock()
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			if content, _ := io.ReadAll(part); part.FileName() != "" {
				site.received[part.FormName()+"/"+part.FileName()] = string(content)
			}
		}
		fmt.Fprint(w, "Received")
	})
	site.Server = httptest.NewServer(mux)
	t.Cleanup(site.Close)
	return site
}

func (s *FileSite) serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	s.mu.Lock()
	s.asked[name]++
	s.mu.Unlock()
	program := "\x7fELF\x02\x01\x01" + strings.Repeat("\x00", 9) + "\x02\x00" + strings.Repeat("\x00", 200)
	file, known := map[string][3]string{
		"attachment": {"application/pdf", `attachment; filename="statement.pdf"`, PDF},
		"inline":     {"application/pdf", `inline; filename="inline.pdf"`, PDF},
		"plain.csv":  {"text/csv", "", "x,y\n3,4\n"},
		"climbs":     {"text/plain", `attachment; filename="../../x"`, "text"},
		"program":    {"application/pdf", `attachment; filename="invoice.pdf"`, program},
		"cards":      {"text/csv", `attachment; filename="cards.csv"`, "name,card\nAda,4242 4242 4242 4242\n"},
		"large":      {"text/plain", `attachment; filename="large.txt"`, strings.Repeat("large ", 1<<18)},
		"broken":     {"text/plain", `attachment; filename="broken.txt"`, "half"},
	}[name]
	if !known {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", file[0])
	w.Header().Set("Cache-Control", "no-store")
	if file[1] != "" {
		w.Header().Set("Content-Disposition", file[1])
	}
	if name == "broken" {
		w.Header().Set("Content-Length", "1000")
	}
	fmt.Fprint(w, file[2])
}

// WantAsked requires a file to have been asked for so many times.
func (s *FileSite) WantAsked(t *testing.T, name string, want int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.asked[name] != want {
		t.Fatalf("%s was asked for %d times, want %d", name, s.asked[name], want)
	}
}

// WantReceived requires exactly these uploads, by field/name.
func (s *FileSite) WantReceived(t *testing.T, want map[string]string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if fmt.Sprint(s.received) != fmt.Sprint(want) {
		t.Fatalf("the server has %q, want %q", s.received, want)
	}
}

// Received is the content of the upload field/name.
func (s *FileSite) Received(upload string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.received[upload]
}
