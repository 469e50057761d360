package trace

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestAnExportIsWholeOnlyIfItMatchesTheStoredTrace(t *testing.T) {
	log, _ := newLog(t)
	id := For("default", "", "r1")
	for _, text := range []string{"<b>é & \u2028", "second", "third"} {
		check(t, log.Record(t.Context(), id, stepSaying(text), redact))
	}
	var whole bytes.Buffer
	check(t, log.Export(t.Context(), id, &whole))
	cut := func(doc map[string]any) {
		kept := doc["steps"].([]any)[:2]
		doc["steps"], doc["length"], doc["head"] = kept, 2, kept[1].(map[string]any)["hash"]
	}
	firstStep := func(doc map[string]any) map[string]any {
		return doc["steps"].([]any)[0].(map[string]any)["step"].(map[string]any)
	}
	elsewhere, _ := newLog(t)
	another, _ := newLog(t)
	check(t, another.Record(t.Context(), id, stepSaying("other"), redact))

	for name, c := range map[string]struct {
		stored *Log
		edit   func(doc map[string]any)
		want   string
	}{
		"reformatted": {log, func(map[string]any) {}, "is whole"},
		"cut":         {log, cut, "only the first 2 of the stored trace's 3"},
		"cut, backdated": {log, func(doc map[string]any) {
			cut(doc)
			doc["updated"] = time.Unix(0, 0)
		}, "only the start"},
		"edited":        {log, func(doc map[string]any) { firstStep(doc)["verb"] = "fill" }, "altered"},
		"added to":      {log, func(doc map[string]any) { firstStep(doc)["note"] = "paid" }, "altered"},
		"not stored":    {elsewhere, cut, "has an unbroken chain"},
		"another store": {another, cut, "not the one stored here"},
	} {
		var doc map[string]any
		check(t, json.Unmarshal(whole.Bytes(), &doc))
		c.edit(doc)
		var rewritten bytes.Buffer
		encoder := json.NewEncoder(&rewritten) // it sorts the keys
		encoder.SetEscapeHTML(false)
		check(t, encoder.Encode(doc))
		var got Comparison
		exported, err := Import(&rewritten)
		if err == nil {
			got, err = c.stored.Compare(t.Context(), exported)
		}
		if err != nil {
			got.Finding = err.Error()
		}
		if !strings.Contains(got.Finding, c.want) || got.Whole != (c.want == "is whole") {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
