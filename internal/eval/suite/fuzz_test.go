package suite

import (
	"bytes"
	"testing"
)

func FuzzAJournalIsCutAtAWholeEntry(f *testing.F) {
	f.Add([]byte("{}\n{\"trial\":{}}\n{\"tri"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, whole := readEntries(data)
		again, kept := readEntries(data[:whole])
		if len(again) != len(entries) || kept != whole || bytes.Count(data[:whole], []byte("\n")) != len(entries) {
			t.Fatalf("%d entries in %d bytes became %d in %d", len(entries), whole, len(again), kept)
		}
	})
}
