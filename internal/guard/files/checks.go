// Package files guards what goes between the disk and a site. An upload is
// checked as a private copy, and that copy is what is sent. A download stays in
// its tenant's quarantine until it has passed the same checks.
//
// It must never pass a file that it could not check, read from or deliver into
// belay's home, or replace a file unasked.
package files

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"

	"belay/internal/op"
)

// The limits that apply where Checks names none.
const (
	DefaultMaxSize         = 100 << 20
	DefaultMaxUnpackedSize = 256 << 20
	DefaultMaxEntries      = 10_000
	DefaultMaxDepth        = 3
)

// Checks is what every file must pass.
type Checks struct {
	// Home is belay's own folder, which holds the operator's token and policy.
	Home string
	// Clamd is the scanner's socket path or host:port; empty means none.
	Clamd string
	// FindSecret, if set, names a known secret that text holds.
	FindSecret func(text string) (name string, found bool)

	MaxSize         int64
	MaxUnpackedSize int64 // of an archive, over all its layers
	MaxEntries      int   // likewise
	MaxDepth        int   // of archives in archives; a .tar.gz is two deep
}

// Scan is what the malware scanner said.
type Scan string

// The results of a scan.
const (
	ScanClean    Scan = "clean"
	ScanNone     Scan = "not scanned: no scanner is configured"
	ScanInfected Scan = "infected"
	ScanFailed   Scan = "not scanned: the scanner gave no verdict"
	ScanSkipped  Scan = "not scanned: too large"
)

// Report describes a file that was checked.
type Report struct {
	Name   string `json:"name"` // for a download, the site's own text
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	Type   string `json:"type"` // as its bytes say
	Scan   Scan   `json:"scan"`
	// Sensitive names the kinds of sensitive content in it, never the content.
	Sensitive []string `json:"sensitive,omitempty"`
}

func (c Checks) maxSize() int64 { return cmp.Or(c.MaxSize, DefaultMaxSize) }

func (c Checks) tooLarge(name string) *op.Error {
	return op.Denied("file_too_large", "%s is larger than the limit of %d bytes", op.Quote(name), c.maxSize()).
		WithHint("Use a smaller file, or ask the operator to raise the limit")
}

// examine checks the private file at path, and returns its first problem.
// Malware comes first, so that no lesser reason hides it.
func (c Checks) examine(ctx context.Context, path, name string) (Report, realType, *op.Error) {
	report := Report{Name: name, Scan: ScanFailed}
	file, err := os.Open(path)
	if err != nil {
		return report, realType{}, diskError(err)
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	report.Size, err = io.Copy(hash, file)
	if err != nil {
		return report, realType{}, diskError(err)
	}
	report.SHA256 = hex.EncodeToString(hash.Sum(nil))
	whole := func() *io.SectionReader { return io.NewSectionReader(file, 0, report.Size) }
	head, err := io.ReadAll(io.LimitReader(whole(), headSize))
	if err != nil {
		return report, realType{}, diskError(err)
	}
	kind := detect(head)
	report.Type = kind.String()
	if report.Size > c.maxSize() {
		report.Scan = ScanSkipped
		return report, kind, c.tooLarge(name)
	}
	var problem *op.Error
	report.Scan, problem = c.scan(ctx, whole(), name)
	if problem != nil {
		return report, kind, problem
	}
	if !kind.fits(name) {
		return report, kind, op.Denied("wrong_type", "%s is really %s", op.Quote(name), kind).
			WithHint("Check that it is the file that was meant: its name does not match its content")
	}
	report.Sensitive, problem = c.inspect(ctx, whole(), name, filepath.Dir(path))
	return report, kind, problem
}

func diskError(err error) *op.Error {
	return op.Failed("file_error", "%v", err).WithHint("Check the path, its permissions and the free space")
}
