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
	for _, s := range slices.Concat(readPages(t)[trytonGuide].transcripts()...) {
		r.follow(s)
	}
	orders, err := tryton.Purchases()
	if err != nil || len(orders) != 2 || orders[0].State != "processing" || orders[1].State != "processing" {
		t.Errorf("Tryton has the orders %+v (%v), want two that are confirmed", orders, err)
	}
}
