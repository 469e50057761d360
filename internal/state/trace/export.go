package trace

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"time"

	"belay/internal/op"
)

// Format is the version of the exports that this build writes.
const Format = 1

// MaxExport is the size of the largest export that Import reads.
const MaxExport = 256 << 20

// document is a trace as it is exported: one JSON object.
type document struct {
	Format int `json:"format"`
	ID
	Length    int               `json:"length"`
	Head      string            `json:"head"`
	Updated   time.Time         `json:"updated"`
	Links     []link            `json:"steps"`
	Artefacts map[string][]byte `json:"artefacts,omitempty"` // by hash
}

type link struct {
	Hash string          `json:"hash"`
	Step json.RawMessage `json:"step"`
}

// UnmarshalJSON stops at a link with no hash, since a list of empty ones takes thirty times its size in memory.
func (l *link) UnmarshalJSON(data []byte) error {
	if len(data) < 2*sha256.Size {
		return errors.New("a step has no hash")
	}
	type plain link
	return json.Unmarshal(data, (*plain)(l))
}

// follows checks a link's hash. A tool that reformats JSON may sort its keys and change its
// escapes, so a step also counts if it gives the recorded bytes once it is written as Record writes it.
func (l link) follows(id ID, seq int, previous string) bool {
	var compact bytes.Buffer
	if json.Compact(&compact, l.Step) == nil && linkHash(id, seq, previous, compact.Bytes()) == l.Hash {
		return true
	}
	var step Step
	decoder := json.NewDecoder(bytes.NewReader(l.Step))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&step) != nil {
		return false
	}
	body, err := json.Marshal(step)
	return err == nil && linkHash(id, seq, previous, body) == l.Hash
}

// verifyChain returns the steps up to the first break.
func (d document) verifyChain() ([]Step, error) {
	var steps []Step
	previous := ""
	for i, l := range d.Links {
		var step Step
		if !l.follows(d.ID, i+1, previous) || json.Unmarshal(l.Step, &step) != nil {
			return steps, damaged(d.ID, "step %d does not follow from those before it", i+1)
		}
		if step.Error != nil {
			step.Error.Status = step.Status
		}
		steps, previous = append(steps, step), l.Hash
	}
	if len(steps) != d.Length || previous != d.Head || len(steps) == 0 {
		return steps, damaged(d.ID, "it has %s, which do not end at its recorded head (step %d)",
			op.Count(len(steps), "step"), d.Length)
	}
	return steps, nil
}

// Export verifies a trace and writes it, with its artefacts, as one JSON object.
func (l *Log) Export(ctx context.Context, id ID, w io.Writer) error {
	doc, err := l.loadWhole(ctx, id)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(doc)
}

// Exported is a verified export.
type Exported struct {
	ID
	Head      string
	Steps     []Step
	Artefacts map[string][]byte // by hash

	first   string    // the hash of its first step
	updated time.Time // when the trace had last grown
}

// Summary names the export's length and head.
func (e Exported) Summary() Summary {
	summary := Summary{Name: e.Name, Steps: len(e.Steps), Head: e.Head}
	if len(e.Steps) > 0 {
		summary.Updated = e.Steps[len(e.Steps)-1].Time
	}
	return summary
}

// Import reads an export and verifies its chain and artefacts. It stores nothing.
func Import(r io.Reader) (Exported, error) {
	notExport := func(cause string) (Exported, error) {
		return Exported{}, op.Invalid("bad_export", "this is not a belay trace export: %s", cause).
			WithHint("Export the trace again")
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxExport+1))
	if err != nil {
		return Exported{}, err
	}
	if len(data) > MaxExport {
		return notExport("it is larger than 256 MB")
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	var version struct{ Format int } // read alone, since a newer format may have another shape
	if err := json.Unmarshal(data, &version); err != nil {
		return notExport(op.Quote(err.Error()))
	}
	switch {
	case version.Format > Format:
		return Exported{}, op.Invalid(op.CodeNewerFormat, "the export has format %d, and this belay reads up to %d",
			version.Format, Format).
			WithHint("Upgrade belay")
	case version.Format < 1:
		return notExport("it names no format")
	}
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		return notExport(op.Quote(err.Error()))
	}
	steps, err := doc.verifyChain()
	if err != nil {
		return Exported{}, err
	}
	artefacts := map[string][]byte{} // only those that the chain vouches for
	for _, step := range steps {
		for _, a := range step.Artefacts {
			artefacts[a.Hash] = doc.Artefacts[a.Hash]
			if digest(artefacts[a.Hash]) != a.Hash {
				return Exported{}, damaged(doc.ID, "an artefact of step %d is missing or does not match its hash",
					step.Seq)
			}
		}
	}
	return Exported{doc.ID, doc.Head, steps, artefacts, doc.Links[0].Hash, doc.Updated}, nil
}
