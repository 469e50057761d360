package op

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

// Rights and guards go by these traits, so a change to one must be made twice: in the table, and in the pinned list.
func TestEachOperationHasItsPinnedRolesAndTraits(t *testing.T) {
	names := strings.Fields(`UsesSession Acts Navigates StaysOnPage Types BeginsSession EndsSession BeginsRun SignsIn
		Scriptable RunsCode ReadsOnly NeedsWorkspace UsesWorkspace SendsFiles Delivers LocalOnly
		NeedsNoPolicy NamesExtent ListsTenants RelaysDenials RaisesNoAlert InConsole
		HandsOver SavesDownload WritesHelpers ShowsAllTabs AsksForReceipt`)
	data, err := os.ReadFile("testdata/traits.txt")
	if err != nil {
		t.Fatal(err)
	}
	pinned := strings.Split(strings.TrimSpace(string(data)), "\n")
	for _, spec := range All() {
		line := fmt.Sprint(spec.Name, " ", spec.Roles())
		for bit, name := range names {
			if spec.Has(1 << bit) {
				line += " " + name
			}
		}
		if !slices.Contains(pinned, line) {
			t.Errorf("testdata/traits.txt lacks the line: %s", line)
		}
	}
	if len(pinned) != len(All()) {
		t.Errorf("%d operations are pinned, and the table has %d", len(pinned), len(All()))
	}
}
