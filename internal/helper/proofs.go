package helper

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"belay/internal/op"
	"belay/internal/platform/home"
)

// proofFormat is the version of the proofs and the evidence that this build writes.
const proofFormat = 1

// proof records that a helper with these hashes passed. It is kept out of the agent's reach.
type proof struct {
	Format    int               `json:"format"`
	Date      time.Time         `json:"date"`
	Workspace string            `json:"workspace"`
	Signature string            `json:"signature"`
	About     string            `json:"about"`
	Sites     []string          `json:"sites"`
	Hashes    Hashes            `json:"hashes"`
	Sources   map[string]string `json:"sources"` // for the next proof's diff
}

// proofsOf is the folder of a helper's proofs. Each is named by the hash of the
// helper's file, so that it holds in a moved or cloned workspace too.
func (r *Runner) proofsOf(call op.Call, name string) string {
	return r.home.Join("proofs", "t-"+url.QueryEscape(call.Tenant), name)
}

func readProof(path string) (*proof, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &proof{}
	if err := json.Unmarshal(data, p); p.Format > proofFormat {
		return nil, op.Failed(op.CodeNewerFormat, "%s was written by a newer belay", path).WithHint("Upgrade belay")
	} else if err != nil {
		return nil, err
	}
	return p, nil
}

// standing gives the proof that holds for a helper as it is now. If none does,
// edited names what has changed since its last proof in this workspace.
func (r *Runner) standing(call op.Call, name string) (p *proof, edited string) {
	w := workspace{call.Workspace, r.home}
	source, _ := w.read(fileOf(name), maxSource) // what cannot be read has no hash
	if p, err := readProof(filepath.Join(r.proofsOf(call, name), hashOf(source)+".json")); err == nil {
		edited = w.edited(p.Hashes)
		if edited == "" {
			return p, ""
		}
	}
	if last := r.lastProof(call, name); last != nil {
		edited = cmp.Or(edited, w.edited(last.Hashes))
	}
	return nil, edited
}

func (r *Runner) lastProof(call op.Call, name string) (last *proof) {
	folder := r.proofsOf(call, name)
	entries, _ := os.ReadDir(folder) // there is none until a proof passes
	for _, entry := range entries {
		p, err := readProof(filepath.Join(folder, entry.Name()))
		if err == nil && p.Workspace == call.Workspace && (last == nil || p.Date.After(last.Date)) {
			last = p
		}
	}
	return last
}

// keep stores a proof that passed. One that failed removes what an earlier try had stored.
func (r *Runner) keep(call op.Call, name string, p proof, passed bool) error {
	path := filepath.Join(r.proofsOf(call, name), p.Hashes[fileOf(name)]+".json")
	if _, err := readProof(path); op.HasCode(err, op.CodeNewerFormat) {
		return err
	}
	if !passed {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	return home.Replace(path, mustJSON(p, " "))
}
