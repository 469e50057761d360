package trace

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"belay/internal/op"
	"belay/internal/platform/home"
	"belay/internal/state/store"
)

// Kinds of artefact.
const (
	Screenshot = "screenshot"
	Snapshot   = "snapshot"
	Body       = "body"
)

// Artefact refers to a file that is kept beside a trace.
type Artefact struct {
	Kind string `json:"kind"`
	Hash string `json:"sha256"`
	Size int    `json:"size"`
	Of   string `json:"of,omitempty"` // the address that a body came from, redacted
}

// KeepText redacts and stores a snapshot or a body, for a step to refer to.
func (l *Log) KeepText(id ID, kind, text string, redact func(string) string) (Artefact, error) {
	return l.keep(id, kind, []byte(redact(text)))
}

// KeepScreenshot stores an image, in which secrets must be covered already.
func (l *Log) KeepScreenshot(id ID, image []byte) (Artefact, error) {
	return l.keep(id, Screenshot, image)
}

func (l *Log) keep(id ID, kind string, data []byte) (Artefact, error) {
	a := Artefact{Kind: kind, Hash: digest(data), Size: len(data)}
	if l.store.Shared() {
		return a, l.sharedFolder(id).Put(context.Background(), a.Hash, data)
	}
	return a, home.Replace(filepath.Join(l.folder(id), a.Hash), data)
}

// Artefact returns the content of one of a trace's artefacts, checked against its hash.
func (l *Log) Artefact(id ID, a Artefact) ([]byte, error) {
	if len(a.Hash) != 2*sha256.Size || strings.Trim(a.Hash, "0123456789abcdef") != "" {
		return nil, damaged(id, "%s is not a hash", op.Quote(a.Hash))
	}
	data, err := l.read(id, a.Hash)
	if op.HasCode(err, op.CodeDatabaseUnavailable) {
		return nil, err
	} else if err != nil {
		return nil, damaged(id, "an artefact cannot be read: %v", err)
	}
	if digest(data) != a.Hash {
		return nil, damaged(id, "artefact %s does not match its hash", a.Hash)
	}
	return data, nil
}

func (l *Log) read(id ID, hash string) ([]byte, error) {
	if l.store.Shared() {
		return l.sharedFolder(id).Read(context.Background(), hash)
	}
	return os.ReadFile(filepath.Join(l.folder(id), hash))
}

func (l *Log) dropArtefacts(ctx context.Context, id ID) error {
	if l.store.Shared() {
		return l.sharedFolder(id).Prune(ctx, time.Now().Add(time.Second))
	}
	return os.RemoveAll(l.folder(id))
}

func (l *Log) sharedFolder(id ID) store.Folder {
	return l.store.Folder(fmt.Sprintf("traces/%q/%q", id.Tenant, id.Name))
}

// folder hashes both names, since they come from users and must not steer a
// path or collide where file names ignore case.
func (l *Log) folder(id ID) string {
	return filepath.Join(l.dir, digest([]byte(id.Tenant))[:24], digest([]byte(id.Name))[:24])
}

// Sampled reports whether a trace is among the given share (0 to 1) that keep
// their screenshots and snapshots even when nothing fails. The answer is the
// same every time for one trace.
func Sampled(id ID, share float64) bool {
	sum := sha256.Sum256([]byte(id.Tenant + "\x00" + id.Name))
	return float64(binary.BigEndian.Uint32(sum[:])) < share*(1<<32)
}
