package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/op"
)

const (
	pdf        = "%PDF-1.7\n1 0 obj\n<<>>\nendobj\n"
	program    = "\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x3e\x00"
	privateKey = "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n"
	// badMark is what the fake scanner takes for malware.
	badMark = "pretend-malware"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantCode takes "" for no error.
func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if code == "" && err != nil || code != "" && !op.HasCode(err, code) {
		t.Errorf("got %v, want %q", err, code)
	}
}

func write(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func wantContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

// zipOf takes pairs of name and content.
func zipOf(entries ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for entry := range slices.Chunk(entries, 2) {
		f, _ := w.Create(entry[0])
		io.WriteString(f, entry[1])
	}
	w.Close()
	return out.String()
}

func tarOf(name, content string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content)), Mode: 0o600})
	io.WriteString(w, content)
	w.Close()
	return out.String()
}

func gzipOf(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	io.WriteString(w, content)
	w.Close()
	return out.String()
}

func verdictOn(content string) string {
	if strings.Contains(content, badMark) {
		return "stream: Pretend.Sample FOUND\x00"
	}
	return "stream: OK\x00"
}

// fakeClamd answers only a well-formed zPING or zINSTREAM.
func fakeClamd(t *testing.T, answer func(content string) string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	serve := func(conn net.Conn) {
		defer conn.Close()
		var command, content bytes.Buffer
		for !strings.HasSuffix(command.String(), "\x00") {
			if _, err := io.CopyN(&command, conn, 1); err != nil {
				return
			}
		}
		if command.String() == "zPING\x00" {
			io.WriteString(conn, "PONG\x00")
		}
		for command.String() == "zINSTREAM\x00" {
			var length uint32
			if binary.Read(conn, binary.BigEndian, &length) != nil {
				return
			}
			if length == 0 {
				io.WriteString(conn, answer(content.String()))
				return
			}
			io.CopyN(&content, conn, int64(length))
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
	return listener.Addr().String()
}
