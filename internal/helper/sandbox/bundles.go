package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"belay/internal/op"
)

const (
	maxBundles    = 32
	maxBundleSize = 256 << 10
)

// Bundles remembers what modules compiled to, for as long as their files are unchanged. It is safe for concurrent use.
type Bundles struct {
	byModule *lru.Cache[fileState, bundle]
}

// bundle is a module with its imports, as JavaScript. The parent only keeps it.
type bundle struct {
	code  string
	files []fileState // in the order in which they were asked for
}

// fileState is what reading a file gave.
type fileState struct {
	path    string
	sum     [sha256.Size]byte
	missing bool // making it would change what an import means
}

// NewBundles returns an empty cache.
func NewBundles() *Bundles {
	cache, _ := lru.New[fileState, bundle](maxBundles) // it fails only for a size below 1
	return &Bundles{cache}
}

// Load runs a module of the workspace in a process that has run nothing, and gives its default export as JSON,
// with true for each function. The host is asked for the same files whether or not they are compiled again.
func (b *Bundles) Load(ctx context.Context, p *Process, host Host, path string) (json.RawMessage, error) {
	read := host.Read
	source, err := read(path)
	module := stateOf(path, source, err)
	if known, ok := b.byModule.Get(module); ok && known.isCurrent(read) {
		return p.exchange(ctx, host, order{Kind: orderLoad, Name: path, Source: known.code})
	}
	var files []fileState
	host.Read = func(path string) ([]byte, error) {
		source, err := read(path)
		files = append(files, stateOf(path, source, err))
		return source, err
	}
	// Only the first word counts, which comes before any of the module's own code has run.
	told := false
	host.bundled = func(code string) {
		if !told && code != "" && len(code) <= maxBundleSize {
			b.byModule.Add(module, bundle{code, slices.Clone(files)})
		}
		told = true
	}
	return p.exchange(ctx, host, order{Kind: orderLoad, Name: path})
}

func stateOf(path string, source []byte, err error) fileState {
	return fileState{path, sha256.Sum256(source), op.HasCode(err, op.CodeNoFile)}
}

// isCurrent stops at the first file that differs, so that it reads none which the module no longer imports.
func (b bundle) isCurrent(read func(path string) ([]byte, error)) bool {
	for _, was := range b.files {
		source, err := read(was.path)
		if now := stateOf(was.path, source, err); now != was || err != nil && !now.missing {
			return false
		}
	}
	return true
}
