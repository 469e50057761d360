package harness

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// printed has all that each home's commands have printed, by the home's path.
var printed sync.Map

type transcript struct {
	sync.Mutex
	strings.Builder
}

func (b *Belay) transcript() *transcript {
	kept, _ := printed.LoadOrStore(b.Home, &transcript{})
	return kept.(*transcript)
}

func (t *transcript) add(text string) {
	t.Lock()
	defer t.Unlock()
	t.WriteString(text)
}

// WantNowhere requires that no command has printed any of the values, and that
// no file in the home, with its traces, or in the working folder has one.
func (b *Belay) WantNowhere(values ...string) {
	b.T.Helper()
	search := func(place string, content []byte) {
		for _, value := range values {
			if bytes.Contains(content, []byte(value)) {
				b.T.Errorf("%s has %q", place, value)
			}
		}
	}
	outputs := b.transcript()
	outputs.Lock()
	search("a command's output", []byte(outputs.String()))
	outputs.Unlock()
	for _, root := range []string{b.Home, b.Dir} {
		_ = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, _ := os.ReadFile(path) // Chrome's own come and go
				search(path, content)
			}
			return nil
		})
	}
}
