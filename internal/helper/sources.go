package helper

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"belay/internal/op"
)

// sources are the files that code has imported, each read once. A nil one was
// looked for and is missing: making it would change what an import means.
type sources struct {
	workspace
	files  map[string][]byte
	pinned bool // no other file may be read
}

func (w workspace) sources() *sources { return &sources{workspace: w, files: map[string][]byte{}} }

// pin limits s to files with these hashes, or names one that has another now.
func (s *sources) pin(hashes Hashes) (edited string) {
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		if data, _ := s.get(name); hashOf(data) != hashes[name] {
			return name
		}
	}
	s.pinned = true
	return ""
}

func (s *sources) get(name string) ([]byte, error) {
	if data := s.files[name]; data != nil {
		return data, nil
	}
	if _, lookedFor := s.files[name]; s.pinned && lookedFor {
		return nil, op.Invalid(op.CodeNoFile, "the workspace has no %s", op.Quote(name))
	} else if s.pinned {
		return nil, op.Denied("not_pinned", "%s is not among the files that were pinned when the run started",
			op.Quote(name)).
			WithHint("Import it, so that it is pinned too")
	}
	if len(s.files) >= maxSources {
		return nil, op.Invalid(op.CodeTooLarge, "the code imports more than %d files", maxSources)
	}
	data, err := s.read(name, maxSource)
	if err == nil || op.HasCode(err, op.CodeNoFile) {
		s.files[name] = data
	}
	return data, err
}

// Hashes are the SHA-256 of a helper and of all that it imports or calls, by path. A missing file has "".
type Hashes map[string]string

func hashOf(data []byte) string {
	if data == nil {
		return ""
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s *sources) hashes() Hashes {
	hashes := Hashes{}
	for name, data := range s.files {
		hashes[name] = hashOf(data)
	}
	return hashes
}

// Sum is one hash for them all.
func (h Hashes) Sum() string {
	all := []byte{}
	for _, name := range slices.Sorted(maps.Keys(h)) {
		all = fmt.Appendf(all, "%s %q\n", h[name], name)
	}
	return hashOf(all)
}

// edited names a file that no longer has its hash, or is "".
func (w workspace) edited(hashes Hashes) string {
	for _, name := range slices.Sorted(maps.Keys(hashes)) {
		data, err := w.read(name, maxSource)
		if err != nil && !op.HasCode(err, op.CodeNoFile) || hashOf(data) != hashes[name] {
			return name
		}
	}
	return ""
}

// texts are the files that exist, by path.
func (s *sources) texts() map[string]string {
	texts := map[string]string{}
	for name, data := range s.files {
		if data != nil {
			texts[name] = string(data)
		}
	}
	return texts
}
