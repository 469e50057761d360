package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"

	"belay/internal/op"
	"belay/internal/state/store"
)

// Succeeded reports whether the site has taken a write, by its reply or by what it has shown since.
func Succeeded(row store.Write) bool {
	sentOn := row.Status == http.StatusTemporaryRedirect || row.Status == http.StatusPermanentRedirect
	return row.State == store.Committed || row.State == store.Answered && Err(row) == nil && !sentOn
}

// ProgressOf reads a run's writes, oldest first. It leaves Steps empty.
func ProgressOf(rows []store.Write) op.Progress {
	p := op.Progress{Done: []string{}, Kept: map[string]any{}}
	for _, row := range rows {
		if row.Step == "" || !Succeeded(row) {
			continue
		}
		if !p.Has(row.Step) {
			p.Done = append(p.Done, row.Step)
		}
		maps.Copy(p.Kept, KeptBy(row))
	}
	return p
}

// KeptBy is what one write has kept. Values that cannot be read are missing, which fails every check on them.
func KeptBy(row store.Write) map[string]any {
	var kept map[string]any
	decoder := json.NewDecoder(bytes.NewReader(row.Kept))
	decoder.UseNumber()
	if decoder.Decode(&kept) != nil || kept == nil {
		return map[string]any{}
	}
	return kept
}
