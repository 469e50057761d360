package files

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"belay/internal/op"
)

// inspection is one walk through a file and all that is packed in it.
type inspection struct {
	ctx       context.Context
	checks    Checks
	name      string
	spool     string // a private folder for inner zips
	bytes     int64  // left to unpack
	entries   int    // likewise
	sensitive []string
}

// inspect returns the kinds of sensitive content in a file.
func (c Checks) inspect(ctx context.Context, content *io.SectionReader, name, spool string) ([]string, *op.Error) {
	in := &inspection{
		ctx:     ctx,
		checks:  c,
		name:    name,
		spool:   spool,
		bytes:   c.maxUnpackedSize(),
		entries: c.maxEntries(),
	}
	err := in.visit(content, 0)
	slices.Sort(in.sensitive)
	if problem, ok := errors.AsType[*op.Error](err); ok || err == nil {
		return in.sensitive, problem
	}
	return in.sensitive, op.Denied("file_unreadable", "what is inside %s cannot be checked: %s", op.Quote(name),
		op.Quote(err.Error())).
		WithHint("Use the files themselves, or a zip or tar with no password")
}

func (c Checks) maxUnpackedSize() int64 { return cmp.Or(c.MaxUnpackedSize, DefaultMaxUnpackedSize) }
func (c Checks) maxEntries() int        { return cmp.Or(c.MaxEntries, DefaultMaxEntries) }

func (in *inspection) overLimit(format string, limit int64) error {
	return op.Denied("archive_limit", "%s %s", op.Quote(in.name), fmt.Sprintf(format, limit)).
		WithHint("Use a smaller archive, or ask the operator to raise the limit")
}

func (in *inspection) tooMuch() error {
	return in.overLimit("unpacks to more than %d bytes", in.checks.maxUnpackedSize())
}

func (in *inspection) visit(content io.Reader, depth int) error {
	reader := bufio.NewReaderSize(&metered{content, in, depth > 0}, headSize)
	head, err := reader.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	kind := detect(head)
	switch limit := cmp.Or(in.checks.MaxDepth, DefaultMaxDepth); {
	case kind.text:
		return in.search(reader, true)
	case kind.is("application/x-7z-compressed", "application/x-rar-compressed", "application/x-xz", "application/zstd",
		"application/lzip", "application/vnd.ms-cab-compressed"):
		return fmt.Errorf("belay cannot unpack %s", kind)
	case !kind.is("application/zip", "application/x-tar", "application/gzip", "application/x-bzip2"):
		return in.search(reader, false)
	case depth >= limit:
		return in.overLimit("holds archives more than %d deep", int64(limit))
	case kind.is("application/x-tar"):
		return in.visitTar(tar.NewReader(reader), depth+1)
	case kind.is("application/x-bzip2"):
		return in.visit(bzip2.NewReader(reader), depth+1)
	case kind.is("application/gzip"):
		unpacked, err := gzip.NewReader(reader)
		if err != nil {
			return err
		}
		return in.visit(unpacked, depth+1)
	}
	if file, ok := content.(*io.SectionReader); ok {
		return in.visitZip(file, file.Size(), depth+1)
	}
	// A zip is read from its end, so one inside another must be laid out first.
	file, err := os.CreateTemp(in.spool, ".inner-*")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	size, err := io.Copy(file, reader)
	if err != nil {
		return err
	}
	return in.visitZip(file, size, depth+1)
}

func (in *inspection) visitZip(content io.ReaderAt, size int64, depth int) error {
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return err
	}
	// The directory alone refuses a bomb. If it understates, reading fails.
	room := uint64(max(in.bytes, 0))
	for _, entry := range archive.File {
		if err := in.admit(entry.Name); err != nil {
			return err
		}
		if entry.UncompressedSize64 > room {
			return in.tooMuch()
		}
		room -= entry.UncompressedSize64
		if entry.Flags&1 != 0 {
			return errors.New("it has a password")
		}
	}
	for _, entry := range archive.File {
		unpacked, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(in.visit(unpacked, depth), unpacked.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspection) visitTar(archive *tar.Reader, depth int) error {
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := in.admit(entry.Name); err != nil {
			return err
		}
		if entry.Size > in.bytes {
			return in.tooMuch()
		}
		if err := in.visit(archive, depth); err != nil {
			return err
		}
	}
}

func (in *inspection) admit(entry string) error {
	in.entries--
	if in.entries < 0 {
		return in.overLimit("holds more than %d files", int64(in.checks.maxEntries()))
	}
	path := strings.ReplaceAll(entry, `\`, "/")
	if strings.HasPrefix(path, "/") || slices.Contains(strings.Split(path, "/"), "..") {
		return op.Denied("unsafe_name", "%s would unpack outside its folder, to %s", op.Quote(in.name),
			op.Quote(entry)).
			WithHint("Do not unpack this file, and tell the operator")
	}
	return nil
}

// metered stops a read when time is up, or too much has been unpacked.
type metered struct {
	reader   io.Reader
	in       *inspection
	unpacked bool
}

func (m *metered) Read(b []byte) (int, error) {
	if err := m.in.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.reader.Read(b)
	if m.unpacked {
		m.in.bytes -= int64(n)
		if m.in.bytes < 0 {
			return 0, m.in.tooMuch()
		}
	}
	return n, err
}
