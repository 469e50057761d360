//go:build unix && apps

package docs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/e2e/testbed"
)

func TestTrytonGuide(t *testing.T) {
	followOnTryton(t, slices.Concat(readPages(t)[trytonGuide].transcripts()...), 2)
}

func TestTrytonOrderInTheReadme(t *testing.T) {
	pages := readPages(t)
	setUp := pages[trytonGuide].transcripts()[0]
	followOnTryton(t, append(setUp, slices.Concat(pages["README.md"].transcripts()...)...), 1)
}

// followOnTryton types steps beside a fresh Tryton, which must then have so many confirmed orders and no other.
func followOnTryton(t *testing.T, steps []step, confirmed int) {
	tryton := testbed.Use(t, testbed.StartTryton)
	r := newReader(t)
	r.ports["127.0.0.1:8000"] = strings.TrimPrefix(tryton.URL, "http://")
	for _, pattern := range []string{"*.yaml", "workspace/helpers/*.ts"} {
		paths, _ := filepath.Glob(filepath.Join(r.belay.Dir, "examples/tryton", pattern))
		for _, path := range paths {
			content, _ := os.ReadFile(path)
			r.belay.Write(path, r.onFreePorts(string(content)))
		}
	}
	for _, s := range steps {
		r.follow(s)
	}
	orders, err := tryton.Purchases()
	isUnconfirmed := func(order testbed.Purchase) bool { return order.State != "processing" }
	if err != nil || len(orders) != confirmed || slices.ContainsFunc(orders, isUnconfirmed) {
		t.Errorf("Tryton has the orders %+v (%v), want %d that are confirmed", orders, err, confirmed)
	}
}
